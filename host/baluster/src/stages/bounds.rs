//! Pins the model, caps the output, checks the input and sets the deadline.

use std::sync::Arc;

use async_trait::async_trait;
use baluster_chat::hooks::Kind;
use baluster_chat::wire::{Body, Call, Reply, Slots};
use futures_util::TryStreamExt;
use tokio::time::{Instant, timeout_at};

use super::Stage;
use crate::settings::ModelSettings;
use crate::{Error, Record};

pub(crate) type Estimator = Box<dyn Fn(&[&str]) -> u64 + Send + Sync>;

/// Four characters a token, rounded up.
pub(crate) fn estimate_tokens(texts: &[&str]) -> u64 {
    texts.iter().map(|text| text.chars().count() as u64).sum::<u64>().div_ceil(4)
}

pub(super) struct Bounds<S> {
    pub(super) inner: S,
    pub(super) model: Arc<ModelSettings>,
}

#[async_trait]
impl<S: Stage> Stage for Bounds<S> {
    async fn send(&self, mut call: Call, record: &Record) -> Result<Reply, Error> {
        let (codec, timeout) = (call.codec, self.model.timeout);
        let deadline = Instant::now() + timeout;
        call.deadline = Some(deadline.into_std());
        self.pin(&mut call)?;
        codec.admit(&call.body, self.model.allow_server_state)?;
        self.check_input(&mut call, record)?;
        if !call.counts_tokens {
            call.output_limit = codec.cap_output(
                &mut call.body,
                &self.model.cap,
                &mut record.report().adjustments,
            )?;
        }
        let hide_usage = call.streams() && codec.ask_for_usage(&mut call.body);

        let mut reply = timeout_at(deadline, self.inner.send(call, record))
            .await
            .map_err(|_| Error::Timeout(timeout))??;
        if let Body::Stream(mut frames) = reply.body {
            reply.body = Body::Stream(Box::pin(async_stream::try_stream! {
                loop {
                    // A provider that always has more would never let the timer be polled.
                    let next = timeout_at(deadline, frames.try_next()).await.ok().filter(|_| Instant::now() < deadline);
                    let Some(mut batch) = next.ok_or(Error::Timeout(timeout))?? else { break };
                    let was_empty = batch.is_empty();
                    batch.retain_mut(|frame| !hide_usage || codec.hide_usage(frame));
                    if was_empty || !batch.is_empty() {
                        yield batch;
                    }
                }
            }));
        }
        Ok(reply)
    }
}

impl<S> Bounds<S> {
    fn pin(&self, call: &mut Call) -> Result<(), Error> {
        let pinned = &*self.model.name;
        match &call.body["model"] {
            named if named.as_str() == Some(pinned) => {}
            named if named.is_null() => {
                call.body.set_some("model", call.body.is_object().then_some(pinned))
            }
            _ => {
                return Err(Error::ModelNotAllowed(format!(
                    "the request names another model than the pinned one, {pinned}"
                )));
            }
        }
        Ok(())
    }

    fn check_input(&self, call: &mut Call, record: &Record) -> Result<(), Error> {
        let budget = self.model.input_token_budget.filter(|_| !call.counts_tokens);
        if budget.is_none() && !self.model.refuse_opaque {
            return Ok(());
        }
        let mut slots = Slots::default();
        call.codec.request_text(&mut call.body, &mut slots);
        if self.model.refuse_opaque && slots.opaque > 0 {
            let problem = "the request holds media or unknown blocks, which guardrails cannot read, and the model has opaque = \"refuse\"; send text alone";
            return Err(Error::InvalidRequest(problem.into()));
        }
        let Some(budget) = budget else { return Ok(()) };
        let spoken = slots
            .texts
            .iter()
            .filter(|slot| !matches!(slot.place.kind, Kind::ToolDefinition | Kind::Metadata));
        let texts: Vec<&str> = call
            .instructions
            .as_deref()
            .into_iter()
            .chain(spoken.map(|slot| slot.text.as_str()))
            .collect();
        let estimate = (record.shared().estimator)(&texts);
        if estimate > budget {
            Err(Error::InputBudgetExceeded { estimate, budget })
        } else {
            Ok(())
        }
    }
}
