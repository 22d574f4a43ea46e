//! The stages of a call. [`Pipeline::open`] runs them in their order.

mod account;
mod bounds;
mod cache;
mod outcome;
mod relay;
mod spend;
mod telemetry;
mod usage;

use std::sync::Arc;

use baluster_chat::Error;
use baluster_chat::wire::{Body, Call, Provider, Reply};

use self::account::Account;
pub(crate) use self::bounds::{Bounds, Estimator, estimate_tokens};
pub(crate) use self::cache::Cache;
use self::relay::Relay;
pub(crate) use self::spend::Spend;
pub(crate) use self::telemetry::Telemetry;
use self::usage::Usage;
use crate::deadline::Deadline;
use crate::guard::stream::StreamGuard;
use crate::guard::{Guard, Guardrails};
use crate::metrics::Metrics;
use crate::record::Record;
use crate::settings::ModelSettings;

/// The stages of one model.
pub(crate) struct Pipeline {
    pub(crate) model: Arc<ModelSettings>,
    pub(crate) bounds: Bounds,
    pub(crate) guardrails: Arc<Guardrails>,
    pub(crate) metrics: Arc<Metrics>,
    /// Absent if this model's answers are not cached.
    pub(crate) cache: Option<Arc<Cache>>,
    pub(crate) spend: Arc<Spend>,
    pub(crate) telemetry: Telemetry,
    pub(crate) provider: Arc<dyn Provider>,
}

impl Pipeline {
    /// Runs a call, and ends it. A stream is ended by its [`Relay`] instead.
    pub(crate) async fn send(&self, mut call: Call, record: &Record) -> Result<Reply, Error> {
        call.read_facts();
        let (api, lease, mut account) = (call.api(), call.lease.clone(), Account::new(record));
        let deadline = Arc::new(Deadline::after(self.model.timeout));

        let opened = deadline.bound(self.open(call, record, &deadline, &mut account)).await;
        match opened.flatten() {
            Ok(Opened { mut reply, guard, hides_usage }) => {
                match reply.body {
                    Body::Whole(_) => account.end(Ok(())),
                    Body::Stream(frames) => {
                        let guard = StreamGuard::new(guard, api);
                        let relay = Relay { api, guard, account, hides_usage, deadline, lease };
                        reply.body = Body::Stream(relay.spawn(frames));
                    }
                }
                Ok(reply)
            }
            Err(error) => {
                account.end(Err(&error));
                Err(error)
            }
        }
    }

    /// Everything up to a whole answer, or to the start of a stream.
    async fn open(
        &self,
        mut call: Call,
        record: &Record,
        deadline: &Arc<Deadline>,
        account: &mut Account,
    ) -> Result<Opened, Error> {
        let (api, operation) = (call.api(), call.operation);

        // First, so that a forbidden call is never inspected.
        record.admit()?;
        self.bounds.apply(&mut call, record)?;
        let hides_usage = call.target.stream && api.ask_for_usage(&mut call.body);

        // Next, so that a blocked request costs nothing, and no later stage sees unredacted text.
        let mut guard = Guard::new(&self.guardrails, record, call.info.clone());
        (guard.reads_unknown, guard.deadline) =
            (self.model.reads_unknown, Some(Arc::clone(deadline)));
        guard.inspect_call(&mut call, self.model.allow_tools).await?;

        call.deadline = Some(deadline.at().into_std());
        let answered = self.ask(call, record, account).await;
        let mut reply = match account.note_reply(&*api, answered).await {
            Ok(reply) => reply,
            Err(error) => return Err(guard.inspect_error(&*api, error).await),
        };

        // Last, so that a blocked answer is still metered, and a cached one is inspected again.
        if let Body::Whole(answer) = &mut reply.body {
            guard.inspect_answer(&*api, answer, operation.writes_an_answer()).await?;
        }
        Ok(Opened { reply, guard, hides_usage })
    }

    /// The stages between the guardrails and the provider. Each leaves in `account` what the end of
    /// the call must finish.
    async fn ask(
        &self,
        call: Call,
        record: &Record,
        account: &mut Account,
    ) -> Result<Reply, Error> {
        if !call.operation.runs_the_model() {
            return self.provider.send(call).await;
        }
        account.usage = Some(Usage::start(&self.metrics));

        // Before the budget, so that a hit is free.
        if let Some(cache) = self.cache.as_ref().filter(|_| call.operation.writes_an_answer()) {
            match cache.look_up(&call).await {
                cache::Found::Answer(answer) => {
                    record.report().cached = true;
                    return Ok(Reply::finished(&call, answer));
                }
                cache::Found::Nothing(entry) => account.cache_entry = entry,
            }
        }
        account.reservation = self.spend.reserve(&call, self.model.cached_input_weight).await?;

        // Next to the provider, so that a span stands for one call to it.
        account.trace = Some(self.telemetry.start(&call, record.id()));
        self.provider.send(call).await
    }
}

struct Opened {
    reply: Reply,
    guard: Guard,
    /// The pipeline asked for a stream's usage, and the caller did not.
    hides_usage: bool,
}
