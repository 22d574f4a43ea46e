//! Makes the provider call, inside a span and metrics that follow the GenAI conventions.

use std::sync::{Arc, Mutex, PoisonError};

use async_trait::async_trait;
use baluster_chat::json::Json;
use baluster_chat::object;
use baluster_chat::wire::{Body, Call, Provider, Reply, Slots};
use futures_util::{StreamExt, TryStreamExt};
use opentelemetry::global::BoxedSpan;
use opentelemetry::trace::{Span, SpanKind, Status, Tracer};
use opentelemetry::{Array, KeyValue, Value};

use super::Stage;
use super::ending::{Ending, Watch};
use crate::{Error, Record};

pub(super) struct Telemetry {
    pub(super) provider: Arc<dyn Provider>,
}

#[async_trait]
impl Stage for Telemetry {
    async fn send(&self, mut call: Call, record: &Record) -> Result<Reply, Error> {
        if call.counts_tokens {
            return self.provider.send(call).await;
        }
        let (shared, codec, common) = (record.shared(), call.codec, self.common_attributes(&call));
        let name = format!("chat {}", call.info.model.as_deref().unwrap_or_default());
        let mut span =
            shared.tracer.span_builder(name).with_kind(SpanKind::Client).start(&shared.tracer);
        let mut shown = None;
        if span.is_recording() {
            span.set_attributes(common.iter().cloned().chain(request_attributes(&call, record)));
            if shared.settings.development {
                let mut slots = Slots::default();
                codec.request_text(&mut call.body, &mut slots);
                span.set_attribute(KeyValue::new("gen_ai.input.messages", messages(&slots)));
                shown = Some(Arc::new(Mutex::new(Json::Null)));
            }
        }

        let (recorded, answer) = (record.clone(), shown.clone());
        let watch = Watch::new(&call, move |ending| {
            if let Some(answer) = answer {
                let (mut answer, mut slots) =
                    (answer.lock().unwrap_or_else(PoisonError::into_inner), Slots::default());
                codec.answer_text(&mut answer, &mut slots);
                span.set_attribute(KeyValue::new("gen_ai.output.messages", messages(&slots)));
            }
            finish(&recorded, span, common, &ending);
        });
        let mut sent = self.provider.send(call).await;
        if let (Some(shown), Ok(reply)) = (shown, &mut sent) {
            match &mut reply.body {
                Body::Whole(answer) => {
                    *shown.lock().unwrap_or_else(PoisonError::into_inner) = answer.clone()
                }
                Body::Stream(frames) => {
                    let original = std::mem::replace(frames, futures_util::stream::empty().boxed());
                    *frames = Box::pin(original.inspect_ok(move |batch| {
                        let mut answer = shown.lock().unwrap_or_else(PoisonError::into_inner);
                        batch.iter().for_each(|frame| _ = codec.assemble(&mut answer, frame));
                    }));
                }
            }
        }
        watch.over(sent)
    }
}

impl Telemetry {
    /// What the span and the metrics share.
    fn common_attributes(&self, call: &Call) -> Vec<KeyValue> {
        let mut attributes = Vec::with_capacity(8);
        attributes.push(KeyValue::new("gen_ai.operation.name", "chat"));
        attributes.extend(
            call.info.provider.clone().map(|name| KeyValue::new("gen_ai.provider.name", name)),
        );
        attributes.extend(
            call.info.model.clone().map(|name| KeyValue::new("gen_ai.request.model", name)),
        );
        if let Some(endpoint) = self.provider.endpoint() {
            attributes.extend(
                endpoint.host_str().map(|host| KeyValue::new("server.address", host.to_owned())),
            );
            attributes.extend(
                endpoint
                    .port_or_known_default()
                    .map(|port| KeyValue::new("server.port", i64::from(port))),
            );
        }
        attributes
    }
}

fn request_attributes(call: &Call, record: &Record) -> Vec<KeyValue> {
    let mut attributes = vec![
        KeyValue::new("gen_ai.request.max_tokens", call.output_limit as i64),
        KeyValue::new("gen_ai.request.stream", call.streams()),
        KeyValue::new("baluster.api", call.codec.name()),
        KeyValue::new("baluster.request_id", record.id().to_owned()),
    ];
    for (key, field) in
        [("gen_ai.request.temperature", "temperature"), ("gen_ai.request.top_p", "top_p")]
    {
        attributes.extend(call.body[field].as_f64().map(|value| KeyValue::new(key, value)));
    }
    attributes.extend(
        call.body["n"].as_u64().map(|n| KeyValue::new("gen_ai.request.choice.count", n as i64)),
    );
    if let Some(prompt) = &call.info.prompt {
        let stamp = [
            ("baluster.prompt.name", &prompt.name),
            ("baluster.prompt.version", &prompt.version),
            ("baluster.prompt.hash", &prompt.hash),
        ];
        attributes.extend(stamp.map(|(key, value)| KeyValue::new(key, value.clone())));
    }
    attributes
}

fn messages(slots: &Slots<'_>) -> String {
    let messages = slots.texts.iter().map(|slot| {
        object! {"role": slot.place.role.as_str(), "parts": vec![object! {"type": "text", "content": slot.text.as_str()}]}
    });
    messages.collect::<Json>().encode()
}

fn finish(record: &Record, mut span: BoxedSpan, mut attributes: Vec<KeyValue>, ending: &Ending) {
    let (metrics, facts) = (&record.shared().metrics, &ending.facts);
    let known = attributes.len();
    attributes
        .extend(facts.model.clone().map(|model| KeyValue::new("gen_ai.response.model", model)));
    for (kind, count) in
        [("input", facts.usage.input_tokens), ("output", facts.usage.output_tokens)]
    {
        attributes.push(KeyValue::new("gen_ai.token.type", kind));
        count.into_iter().for_each(|count| metrics.token_usage.record(count, &attributes));
        attributes.pop();
    }
    if let Some(wait) = ending.first_event {
        metrics.time_to_first_chunk.record(wait.as_secs_f64(), &attributes);
    }
    let failure = match &ending.result {
        Some(Ok(())) => None,
        Some(Err(error)) => Some(error.code()),
        None => Some("canceled"),
    };
    attributes.extend(failure.map(|code| KeyValue::new("error.type", code)));
    metrics.operation_duration.record(ending.elapsed.as_secs_f64(), &attributes);

    if span.is_recording() {
        let usage = facts.usage;
        let counts = [
            ("gen_ai.usage.input_tokens", usage.input_tokens),
            ("gen_ai.usage.output_tokens", usage.output_tokens),
            ("gen_ai.usage.cache_read.input_tokens", usage.cache_read_tokens),
            ("gen_ai.usage.cache_write.input_tokens", usage.cache_write_tokens),
            ("gen_ai.usage.reasoning.output_tokens", usage.reasoning_tokens),
        ];
        let reasons =
            facts.finishes.iter().map(|finish| finish.as_str().to_owned().into()).collect();
        span.set_attributes(attributes.drain(known..));
        span.set_attributes(
            counts.into_iter().filter_map(|(key, count)| Some(KeyValue::new(key, count? as i64))),
        );
        span.set_attributes(facts.id.clone().map(|id| KeyValue::new("gen_ai.response.id", id)));
        span.set_attributes(
            ending.first_event.map(|wait| {
                KeyValue::new("gen_ai.response.time_to_first_chunk", wait.as_secs_f64())
            }),
        );
        span.set_attribute(KeyValue::new(
            "gen_ai.response.finish_reasons",
            Value::Array(Array::String(reasons)),
        ));
        if let Some(Err(error)) = &ending.result {
            span.set_status(Status::error(error.to_string()));
        }
    }
    span.end();
}
