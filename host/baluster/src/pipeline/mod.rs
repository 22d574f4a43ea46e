//! The stages of a call. [`Pipeline::open`] runs them in their order.

mod account;
mod bounds;
mod cache;
mod deadline;
mod desk;
mod headers;
mod metering;
mod observer;
mod progress;
mod relay;
mod reply;
mod spend;
mod telemetry;

use std::pin::pin;
use std::sync::{Arc, Once};

use arc_swap::ArcSwap;
use baluster_chat::wire::{Body, Call, Errand, Provider, Reply};
use baluster_chat::{Adjustment, Error};
use baluster_guard::{Options, Policy, Session, Stream};
use futures_util::future::BoxFuture;
use sha2::{Digest, Sha256};

use self::account::Account;
pub(crate) use self::bounds::{Bounds, Estimator, estimate_tokens};
pub(crate) use self::cache::Cache;
use self::deadline::Deadline;
pub(crate) use self::desk::CallDesk;
use self::metering::Metering;
pub(crate) use self::observer::CallObserver;
use self::relay::Relay;
use self::reply::Replier;
pub use self::spend::BudgetUse;
pub(crate) use self::spend::Spend;
pub(crate) use self::telemetry::Telemetry;
use crate::approvals::Waiting;
use crate::audit::Record;
use crate::metrics::Metrics;
use crate::settings::ModelSettings;

/// The stages of one model.
pub(crate) struct Pipeline {
    pub(crate) model: Arc<ModelSettings>,
    pub(crate) bounds: Bounds,
    pub(crate) policy: Arc<ArcSwap<Policy>>,
    pub(crate) metrics: Arc<Metrics>,
    /// Absent if this model's answers are not cached.
    pub(crate) cache: Option<Arc<Cache>>,
    pub(crate) spend: Arc<Spend>,
    pub(crate) telemetry: Telemetry,
    pub(crate) provider: Arc<dyn Provider>,
    pub(crate) provider_name: Arc<str>,
    /// Present if there is an approver.
    pub(crate) waiting: Option<Arc<Waiting>>,
    /// Each login that is passed on gets placeholders of its own.
    pub(crate) masks_by_login: bool,
    pub(crate) tools_warning: Once,
}

impl Pipeline {
    /// Whether its provider takes this call's API and operation.
    pub(crate) fn takes(&self, call: &Call) -> bool {
        self.provider.speaks(call.api) && self.provider.performs(call.operation)
    }

    /// An errand passes no stage, since it reaches no model and carries no text.
    pub(crate) async fn run_errand(
        &self,
        mut errand: Errand,
    ) -> Result<http::Response<Vec<u8>>, Error> {
        headers::apply(&self.model, &mut errand.client, &mut errand.headers);
        self.provider.run_errand(errand).await
    }

    /// Says, in a call and its record, that this model has it under this name.
    pub(crate) fn claim(&self, call: &mut Call, name: &Arc<str>, record: &Record) {
        call.info.model = Some(Arc::clone(name));
        call.info.provider = Some(Arc::clone(&self.provider_name));
        let mut report = record.report();
        report.info = call.info.clone();
        report.entry = Some(Arc::clone(&self.model.name));
    }

    /// Runs a call, and ends it. A stream is ended by its [`Relay`] instead.
    ///
    /// Boxed, since the body of an `async fn` is compiled again in each crate that awaits it.
    pub(crate) fn send<'a>(
        &'a self,
        call: Call,
        name: &'a Arc<str>,
        record: &'a Record,
    ) -> BoxFuture<'a, Result<Reply, Error>> {
        Box::pin(self.run(call, name, record))
    }

    async fn run(&self, mut call: Call, name: &Arc<str>, record: &Record) -> Result<Reply, Error> {
        self.claim(&mut call, name, record);
        let api = call.api;
        let lease = call.prepared.lease.clone();
        let mut account = Account::new(record);
        let deadline = Arc::new(Deadline::after(self.model.timeout));
        let streams = call.target.stream;
        let hides_usage = streams && api.ask_for_usage(&mut call.body);
        let replier = call.operation.writes_an_answer().then(|| Replier {
            api,
            model: Arc::clone(name),
            record: record.clone(),
            streams,
            hides_usage,
            sent: None,
        });

        let opened = deadline.bound(pin!(self.open(call, record, &deadline, &mut account))).await;
        match opened.flatten() {
            Ok((mut reply, session)) => {
                match reply.body {
                    Body::Whole(_) => account.end(Ok(())),
                    Body::Stream(frames) => {
                        let replier = replier.filter(|_| session.may_reply());
                        let guard = Stream::new(session, api);
                        let relay =
                            Relay { api, guard, account, replier, hides_usage, deadline, lease };
                        reply.body = Body::Stream(relay.spawn(frames));
                    }
                }
                Ok(reply)
            }
            Err(error) => {
                account.end(Err(&error));
                replier.and_then(|replier| replier.reply(&error)).ok_or(error)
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
    ) -> Result<(Reply, Session), Error> {
        let (api, operation) = (call.api, call.operation);

        // First, so that a forbidden call is never inspected.
        record.admit()?;
        self.bounds.apply(&mut call, &mut record.report().adjustments)?;
        headers::apply(&self.model, &mut call.client, &mut call.prepared.headers);

        // Next, so that a blocked request costs nothing, and no later stage sees unredacted text.
        let mut session = self.open_session(&call, record, deadline)?;
        session.request(&mut call).await?;
        self.warn_of_removed_tools(&session);

        call.prepared.deadline = Some(deadline.at().into_std());
        let answered = self.ask(call, record, account).await;
        let mut reply = match account.note_reply(api, answered).await {
            Ok(reply) => reply,
            Err(error) => return Err(Box::pin(session.error(api, error)).await),
        };

        // Last, so that a blocked answer is still metered, and a cached one is inspected again.
        if let Body::Whole(answer) = &mut reply.body {
            if api.is_in_pieces(answer) {
                session = Box::pin(Stream::new(session, api).inspect_as_event(answer)).await?;
            } else {
                session.answer(api, answer, operation.writes_an_answer()).await?;
            }
        }
        Ok((reply, session))
    }

    fn open_session(
        &self,
        call: &Call,
        record: &Record,
        deadline: &Arc<Deadline>,
    ) -> Result<Session, Error> {
        let observer =
            CallObserver { record: record.clone(), deadline: Some(Arc::clone(deadline)) };
        let login = if self.masks_by_login { headers::login_hash(call) } else { Vec::new() };
        let hash = |_| {
            Sha256::new().chain_update(&login).chain_update(call.body.encode()).finalize().into()
        };
        let desk = CallDesk {
            waiting: self.waiting.clone(),
            record: record.clone(),
            deadline: Some(Arc::clone(deadline)),
            request: self.waiting.as_ref().map(hash).unwrap_or_default(),
        };
        let session = self.policy.load_full().open(Options {
            info: call.info.clone(),
            login,
            desk: Some(Box::new(desk)),
            remembers: true,
            observer: Some(Box::new(observer)),
            ..self.model.session_options()
        })?;
        record.follow(&session);
        Ok(session)
    }

    /// An agent that has lost its tools seems to work, so the operator is told once.
    fn warn_of_removed_tools(&self, session: &Session) {
        let is_tool = |it: &Adjustment| matches!(it, Adjustment::ToolRemoved { .. });
        if !self.model.allow_tools && session.outcome().lock().adjustments.iter().any(is_tool) {
            let model = &*self.model.name;
            self.tools_warning.call_once(|| {
                tracing::warn!(model, "a request's tools were removed; to offer them, set allow_tools = true on this model");
            });
        }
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
        account.metering = Some(Metering::start(&self.metrics, self.telemetry.family.clone()));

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
        account.charge = self.spend.reserve(&call, self.model.cached_input_weight).await?;

        // Next to the provider, so that a span stands for one call to it.
        account.trace = Some(self.telemetry.start(&call, record));
        self.provider.send(call).await
    }
}
