//! The tool calls and facts of a buffered answer.

use baluster_chat::api::{Facts, ModelCall};
use baluster_chat::json::Json;
use baluster_chat::{Error, Finish, ProviderError};

use crate::common::read_usage;

/// A tool call, or on a stream a piece of one.
pub(super) struct Invocation<'a> {
    /// The member that holds it.
    pub(super) field: &'static str,
    pub(super) index: u64,
    pub(super) id: &'a str,
    pub(super) name: &'a str,
    pub(super) arguments: &'a Json,
}

pub(super) fn index_of(item: &Json, place: usize) -> u64 {
    item["index"].as_u64().unwrap_or(place as u64)
}

pub(super) fn invocations(message: &Json) -> impl Iterator<Item = Invocation<'_>> {
    let listed = message["tool_calls"].items().iter().enumerate().flat_map(|(place, call)| {
        ["function", "custom"].map(|field| (field, index_of(call, place), call))
    });
    listed.chain([("function_call", 0, message)]).filter_map(|(field, index, call)| {
        let invocation = Some(&call[field]).filter(|it| it.is_object())?;
        let name = invocation["name"].text();
        let arguments =
            &invocation[if invocation["input"].is_null() { "arguments" } else { "input" }];
        // Snowflake sends an empty call with every answer.
        let is_empty = name.is_empty() && (arguments.is_null() || arguments.as_str() == Some(""));
        (!is_empty).then(|| Invocation { field, index, id: call["id"].text(), name, arguments })
    })
}

pub(super) fn calls(message: &Json) -> impl Iterator<Item = ModelCall> {
    invocations(message).map(|call| ModelCall::for_client(call.id, call.name, call.arguments))
}

pub(super) fn facts(answer: &Json) -> Result<Facts, Error> {
    let mut facts = Facts::default();
    read_common(answer, &mut facts)?;
    let choices = answer["choices"].items();
    if choices.is_empty() || !choices.iter().all(|choice| choice["message"].is_object()) {
        return Err(Error::provider("sent an answer with no message"));
    }
    facts.finishes.extend(choices.iter().filter_map(finish));
    (facts.complete, facts.usage_is_final) = (true, true);
    Ok(facts)
}

/// What an answer and a chunk both hold.
pub(super) fn read_common(object: &Json, facts: &mut Facts) -> Result<(), Error> {
    facts.identify(object);
    if object["usage"].is_object() {
        facts.usage = read_usage(&object["usage"], "prompt", "completion");
    }
    if object["error"].is_null() { Ok(()) } else { Err(ProviderError::reported(object)) }
}

pub(super) fn finish(choice: &Json) -> Option<Finish> {
    Some(match choice["finish_reason"].text() {
        "" => return None,
        "stop" => Finish::Stop,
        "length" => Finish::Length,
        "tool_calls" | "function_call" => Finish::ToolCalls,
        "content_filter" => Finish::Refusal,
        other => Finish::Other(other.into()),
    })
}
