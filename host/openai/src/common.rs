//! What Chat Completions and Responses share.

use std::collections::HashSet;
use std::time::SystemTime;

use baluster_chat::hooks::Kind;
use baluster_chat::json::Json;
use baluster_chat::wire::{OutputCap, Place, Slots};
use baluster_chat::{Adjustment, Error, Usage, object};

/// Compatible servers read these in preference to the standard fields.
const CAP_ALIASES: [&str; 3] = ["n_predict", "num_predict", "max_new_tokens"];
const CHOICE_COUNTS: [&str; 3] = ["n", "n_cmpl", "best_of"];

/// The keys that a server which ignores letter case must not find respelled.
pub(crate) const GOVERNED: &[&str] = &[
    "max_tokens",
    "max_completion_tokens",
    "max_output_tokens",
    "n",
    "n_predict",
    "n_cmpl",
    "input",
    "instructions",
    "tool_choice",
    "web_search_options",
    "prediction",
    "user",
    "metadata",
    "stop",
    "previous_response_id",
    "conversation",
    "prompt",
    "background",
];

pub(crate) fn refuse_background(request: &Json) -> Result<(), Error> {
    if matches!(request["background"], Json::Null | Json::Bool(false)) {
        return Ok(());
    }
    let problem = "background mode delivers the answer around the guardrails; leave background out";
    Err(Error::InvalidRequest(problem.into()))
}

/// Shares the ceiling among the choices, and lowers `fields` and their aliases to one share.
/// Returns the number of choices and the cap for each.
pub(crate) fn share_ceiling(
    request: &mut Json,
    fields: &[&'static str],
    ceiling: u64,
    adjusted: &mut Vec<Adjustment>,
) -> Result<(u64, u64), Error> {
    let mut choices = 1;
    for field in CHOICE_COUNTS.into_iter().filter(|field| !request[*field].is_null()) {
        let count = request[field].as_u64().filter(|count| (1..=ceiling).contains(count));
        choices = choices.max(count.ok_or_else(|| {
            Error::InvalidRequest(format!(
                "{field} must be from 1 to the model's max_output_tokens, {ceiling}"
            ))
        })?);
    }
    let share = ceiling / choices;
    let asked = OutputCap::clamp(request, fields, share, adjusted)?;
    let aliased = OutputCap::clamp(request, &CAP_ALIASES, asked.unwrap_or(share), adjusted)?;
    Ok((choices, asked.or(aliased).unwrap_or(share)))
}

/// A message's content: a string, or a list of parts.
pub(crate) fn walk_content<'a>(place: Place, content: &'a mut Json, slots: &mut Slots<'a>) {
    match content {
        Json::Array(parts) => parts.iter_mut().for_each(|part| walk_content(place, part, slots)),
        Json::Object(_) => walk_part(place, content, slots),
        _ => slots.all(place, content),
    }
}

fn walk_part<'a>(place: Place, part: &'a mut Json, slots: &mut Slots<'a>) {
    let known = matches!(
        part["type"].text(),
        "" | "text" | "input_text" | "output_text" | "refusal" | "summary_text" | "reasoning_text"
    );
    // A lenient server reads `text` whatever the type says.
    if !known && part["text"].is_null() {
        return slots.media(place, part);
    }
    slots.opaque += usize::from(!known);
    for (key, value) in part.members_mut() {
        match key {
            "text" | "refusal" => slots.all(place, value),
            "annotations" => slots.fields(place.of(Kind::Document), value),
            "logprobs" => slots.copies.push(value),
            _ => {}
        }
    }
}

/// A top-level field of a request, other than its conversation and tools.
pub(crate) fn walk_setting<'a>(key: &str, value: &'a mut Json, slots: &mut Slots<'a>) {
    match key {
        "user" | "safety_identifier" | "prompt_cache_key" | "metadata" | "stop" => {
            slots.all(Place::METADATA, value)
        }
        "response_format" | "text" => slots.all(Place::DEFINITION, value),
        "web_search_options" => slots.fields(Place::METADATA, value),
        "documents" => slots.all(Place::METADATA.of(Kind::Document), value),
        "chat_template" | "chat_template_kwargs" => slots.all(Place::METADATA, value),
        _ => {}
    }
}

pub(crate) fn walk_tools<'a>(place: Place, tools: &'a mut Json, slots: &mut Slots<'a>) {
    for (key, value) in tools.items_mut().iter_mut().flat_map(Json::members_mut) {
        match key {
            "user_location" => {
                slots.fields(Place { message: place.message, ..Place::METADATA }, value)
            }
            // Credentials for a remote tool are meant to reach the provider, not the model.
            "type" | "authorization" | "headers" => {}
            _ => slots.all(place, value),
        }
    }
}

/// A tool's name in a definition or a choice, nested under its type or not; or else its type.
pub(crate) fn tool_name(tool: &Json) -> &str {
    let kind = tool["type"].as_str().unwrap_or("function");
    tool[kind]["name"].as_str().or(tool["name"].as_str()).unwrap_or(kind)
}

/// Narrows a choice to the tools that are left, and says whether it can still be honoured.
pub(crate) fn narrow_choice(choice: &mut Json, left: &HashSet<String>) -> bool {
    if choice["type"].text() != "allowed_tools" {
        return !left.is_empty() && (!choice.is_object() || left.contains(tool_name(choice)));
    }
    let holder =
        if choice["allowed_tools"].is_object() { choice.entry("allowed_tools") } else { choice };
    holder.retain_at("tools", |tool| left.contains(tool_name(tool)));
    !holder["tools"].items().is_empty()
}

/// Reads counts that are named `INPUT_tokens` and `OUTPUT_tokens`.
pub(crate) fn read_usage(counts: &Json, input: &str, output: &str) -> Usage {
    let details = |side: &str| &counts[format!("{side}_tokens_details").as_str()];
    let mut usage = Usage::default();
    usage.input_tokens = counts[format!("{input}_tokens").as_str()].as_u64();
    usage.output_tokens = counts[format!("{output}_tokens").as_str()].as_u64();
    usage.cache_read_tokens = details(input)["cached_tokens"].as_u64();
    usage.cache_write_tokens = details(input)["cache_write_tokens"].as_u64();
    usage.reasoning_tokens = details(output)["reasoning_tokens"].as_u64();
    usage
}

pub(crate) fn error_body(error: &Error) -> Json {
    let mut message = error.to_string();
    if let Error::Provider(provider) = error {
        match &provider.body {
            Some(body) if body["error"].is_object() => return body.clone(),
            _ => message.extend(provider.explanation().map(|said| format!(": {said}"))),
        }
    }
    let kind = match error.status().as_u16() {
        401 => "authentication_error",
        429 => "rate_limit_error",
        400..500 => "invalid_request_error",
        _ => "server_error",
    };
    object! {"error": object! {"message": message, "type": kind, "param": Json::Null, "code": error.code()}}
}

pub(crate) fn now() -> u64 {
    SystemTime::UNIX_EPOCH.elapsed().map_or(0, |elapsed| elapsed.as_secs())
}
