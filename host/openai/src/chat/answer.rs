//! The text, tool calls and facts of a buffered answer.

use baluster_chat::json::Json;
use baluster_chat::wire::{Facts, ModelCall, Place, Slots};
use baluster_chat::{Error, Finish, ProviderError};

use super::request::walk_message;
use crate::common::read_usage;

/// Whether a member of an answer or a choice repeats text as tokens or debugging output.
pub(super) fn is_copy(key: &str) -> bool {
    matches!(
        key,
        "logprobs"
            | "token_ids"
            | "prompt_token_ids"
            | "prompt_text"
            | "prompt_logprobs"
            | "__verbose"
    )
}

pub(super) fn walk<'a>(answer: &'a mut Json, slots: &mut Slots<'a>) {
    for (key, value) in answer.members_mut() {
        match key {
            "choices" => value.items_mut().iter_mut().for_each(|choice| walk(choice, slots)),
            "message" => walk_message(Place::ANSWER, value, slots),
            _ if is_copy(key) => slots.copies.push(value),
            _ => {}
        }
    }
}

pub(super) fn calls(message: &Json) -> impl Iterator<Item = ModelCall> {
    let listed = message["tool_calls"].items().iter().map(|call| {
        let (invocation, arguments) = if call["custom"].is_object() {
            ("custom", "input")
        } else {
            ("function", "arguments")
        };
        ModelCall::for_client(
            call["id"].text(),
            call[invocation]["name"].text(),
            &call[invocation][arguments],
        )
    });
    let legacy = Some(&message["function_call"]).filter(|call| call.is_object());
    listed.chain(
        legacy.map(|call| ModelCall::for_client("", call["name"].text(), &call["arguments"])),
    )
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
    if !object["error"].is_null() {
        return Err(ProviderError::reported(object));
    }
    facts.identify(object);
    if object["usage"].is_object() {
        facts.usage = read_usage(&object["usage"], "prompt", "completion");
    }
    Ok(())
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
