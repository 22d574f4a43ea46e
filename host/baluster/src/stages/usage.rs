//! Meters a call's tokens and duration.

use async_trait::async_trait;
use baluster_chat::wire::{Call, Reply};
use opentelemetry::KeyValue;

use super::Stage;
use super::ending::{Ending, Watch};
use crate::{Error, Record};

pub(super) struct Usage<S> {
    pub(super) inner: S,
}

#[async_trait]
impl<S: Stage> Stage for Usage<S> {
    async fn send(&self, call: Call, record: &Record) -> Result<Reply, Error> {
        if call.counts_tokens {
            return self.inner.send(call, record).await;
        }
        let metered = record.clone();
        let watch = Watch::new(&call, move |ending| meter(&metered, &ending));
        watch.over(self.inner.send(call, record).await)
    }
}

fn meter(record: &Record, ending: &Ending) {
    let (usage, outcome) = (ending.facts.usage, ending.outcome());
    let (info, cached) = {
        let mut report = record.report();
        report.usage = usage;
        (report.info.clone(), report.cached)
    };
    let model = ending.facts.model.as_deref().or(info.model.as_deref());
    let (caller, provider, prompt) =
        (info.caller_name(), info.provider.as_deref(), info.prompt.as_deref());
    let (prompt_name, prompt_version) =
        prompt.map(|prompt| (&*prompt.name, &*prompt.version)).unzip();
    let label = |key, value: Option<&str>| {
        value.map_or(KeyValue::new(key, "unknown"), |value| KeyValue::new(key, value.to_owned()))
    };
    let attributes = [
        KeyValue::new("cached", cached),
        label("caller", caller),
        label("model", model),
        label("prompt_name", prompt_name),
        label("prompt_version", prompt_version),
        label("provider", provider),
        KeyValue::new("outcome", outcome),
    ];
    let metrics = &record.shared().metrics;
    metrics.call_duration.record(ending.elapsed.as_secs_f64(), &attributes);
    for (counter, count) in
        [(&metrics.input_tokens, usage.input_tokens), (&metrics.output_tokens, usage.output_tokens)]
    {
        count.into_iter().for_each(|count| counter.add(count, &attributes[..attributes.len() - 1]));
    }
    tracing::info!(
        target: "baluster::call",
        request_id = record.id(),
        caller,
        model,
        provider,
        prompt_name,
        prompt_version,
        input_tokens = usage.input_tokens,
        output_tokens = usage.output_tokens,
        cached,
        duration_ms = ending.elapsed.as_millis() as u64,
        outcome,
        "model call"
    );
}
