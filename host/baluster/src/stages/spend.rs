//! Holds each caller to its token budget: reserves before the call, and settles after it.

use std::time::Duration;

use async_trait::async_trait;
use baluster_chat::json::Json;
use baluster_chat::wire::{Call, Reply};
use futures_util::FutureExt;
use opentelemetry::KeyValue;

use super::Stage;
use super::ending::{Ending, Watch};
use crate::store::{KEY_PREFIX, Reservation, StoreError};
use crate::{Error, Record};

/// Encoded media counts as this many bytes of text at most: about 2,000 tokens.
const MEDIA_BYTES: usize = 8000;

pub(super) struct Spend<S> {
    pub(super) inner: S,
    pub(super) cached_input_weight: f64,
}

#[async_trait]
impl<S: Stage> Stage for Spend<S> {
    async fn send(&self, call: Call, record: &Record) -> Result<Reply, Error> {
        let shared = record.shared();
        let caller = call.info.caller_name().filter(|_| !call.counts_tokens);
        let Some((caller, budget)) =
            caller.and_then(|name| Some((name, shared.callers.load().budget(name)?)))
        else {
            return self.inner.send(call, record).await;
        };
        let key = format!("{KEY_PREFIX}budget:{caller}");
        let estimate =
            Estimate { input: weigh("", &call.body).div_ceil(4) as u64, output: call.output_limit };
        let needed = estimate.input + estimate.output;
        let gauge = |share: f64| {
            shared.metrics.budget_used.record(share, &[KeyValue::new("caller", caller.to_owned())])
        };
        let slot = match shared.budgets.reserve(&key, needed, budget).await {
            Ok(Reservation::Granted { slot, used }) => {
                gauge(used as f64 / budget.tokens as f64);
                slot
            }
            Ok(Reservation::Refused { retry_after }) => {
                gauge(1.0);
                let retry_after =
                    Duration::from_secs(retry_after.as_secs_f64().ceil().max(1.0) as u64);
                return Err(Error::BudgetExhausted { needed, budget: budget.tokens, retry_after });
            }
            Err(error) => {
                note_failure(record, &error);
                if !shared.settings.allow_without_store {
                    return Err(Error::StoreUnavailable("token budgets cannot be checked; restore it, or set on_store_error = \"allow\"".into()));
                }
                return self.inner.send(call, record).await;
            }
        };

        let (settled, weight) = (record.clone(), self.cached_input_weight);
        let watch = Watch::new(&call, move |ending| {
            let change = estimate.cost(&ending, weight).min(1 << 50) as i64 - needed as i64;
            finish_in_background(async move {
                if let Err(error) = settled.shared().budgets.settle(&key, slot, change).await {
                    note_failure(&settled, &error);
                }
            });
        });
        watch.over(self.inner.send(call, record).await)
    }
}

struct Estimate {
    input: u64,
    output: u64,
}

impl Estimate {
    /// What the provider did not count to the end stays as it was reserved.
    fn cost(&self, ending: &Ending, cached_weight: f64) -> u64 {
        if matches!(&ending.result, Some(Err(Error::Provider(error))) if error.unserved) {
            return 0;
        }
        let usage = ending.facts.usage;
        let input = usage.input_tokens.unwrap_or(self.input);
        let discount =
            usage.cache_read_tokens.unwrap_or(0).min(input) as f64 * (1.0 - cached_weight);
        let output =
            usage.output_tokens.filter(|_| ending.facts.usage_is_final).unwrap_or(self.output);
        input.saturating_sub(discount.round() as u64).saturating_add(output)
    }
}

/// The bytes of a request, with its media counted lightly.
fn weigh(key: &str, value: &Json) -> usize {
    match value {
        Json::String(text)
            if matches!(key, "data" | "url" | "image_url" | "file_data") && !text.contains(' ') =>
        {
            text.len().min(MEDIA_BYTES)
        }
        Json::Array(items) => items.iter().map(|item| weigh(key, item)).sum(),
        Json::Object(_) => value.members().map(|(key, value)| key.len() + weigh(key, value)).sum(),
        Json::String(text) => text.len(),
        other => other.encoded_len(),
    }
}

/// Starts at once, so that the caller's next call finds the charge settled.
fn finish_in_background(work: impl Future<Output = ()> + Send + 'static) {
    let mut work = Box::pin(work);
    if let Ok(runtime) = tokio::runtime::Handle::try_current()
        && work.as_mut().now_or_never().is_none()
    {
        runtime.spawn(work);
    }
}

fn note_failure(record: &Record, error: &StoreError) {
    record.shared().metrics.store_failures.add(1, &[]);
    tracing::error!(%error, "the store is unavailable; token budgets cannot be kept");
}
