//! Builds the buffered answer that a stream stands for. Each function returns false if it lost
//! something, and still adds the rest, since a host reads the result even if the cache does not.

use baluster_chat::json::Json;
use baluster_chat::object;

use super::answer::{finish, index_of};
use super::stream::{HEADING, TEXTS};

/// The most choices, tool calls of a choice, or members of an object.
const MOST: usize = 1024;

pub(super) fn add_chunk(answer: &mut Json, chunk: &Json) -> bool {
    let mut whole = true;
    for (key, value) in filled(chunk) {
        match key {
            "object" | "obfuscation" | "p" => {}
            "choices" => {
                for (place, choice) in value.items().iter().enumerate() {
                    whole &=
                        add_choice(answer.entry(key).make_array(), index_of(choice, place), choice);
                }
            }
            _ if key == "usage" || HEADING.contains(&key) => answer.set(key, value),
            _ => whole &= keep(answer, key, value),
        }
    }
    answer.set("object", "chat.completion");
    whole
}

fn filled(object: &Json) -> impl Iterator<Item = (&str, &Json)> {
    object.members().filter(|(_, value)| !value.is_null() && value.as_str() != Some(""))
}

/// Keeps a member whose meaning is unknown. If two events differ in it, one is lost.
fn keep(holder: &mut Json, key: &str, value: &Json) -> bool {
    if holder[key].is_null() && holder.members().count() < MOST {
        holder.set(key, value);
    }
    holder[key] == *value
}

fn add_choice(choices: &mut Vec<Json>, index: u64, streamed: &Json) -> bool {
    let Some(index) = usize::try_from(index).ok().filter(|index| *index < MOST) else {
        return false;
    };
    for index in choices.len()..=index {
        let message = object! {"role": "assistant", "content": Json::Null};
        choices.push(object! {"index": index, "message": message});
    }
    let (choice, mut whole) = (&mut choices[index], true);
    for (key, value) in filled(streamed) {
        match key {
            "index" => {}
            "delta" => whole &= add_delta(choice.entry("message"), value),
            "message" | "text" | "logprobs" => whole = false,
            _ => whole &= keep(choice, key, value),
        }
    }
    if finish(streamed).is_some() {
        let calls = choice.entry("message").items_at("tool_calls");
        calls.iter_mut().for_each(|call| _ = call.remove("index"));
    }
    whole
}

fn add_delta(message: &mut Json, delta: &Json) -> bool {
    let mut whole = true;
    for (key, value) in filled(delta) {
        match (key, value) {
            ("role", _) => message.set(key, value),
            (_, Json::String(_)) if TEXTS.contains(&key) => message.entry(key).append(value),
            (_, Json::Array(items)) if items.is_empty() => {}
            ("annotations", Json::Array(items)) => {
                message.entry(key).make_array().extend_from_slice(items);
            }
            ("tool_calls", Json::Array(calls)) => {
                for (place, call) in calls.iter().enumerate() {
                    whole &= add_call(message.entry(key).make_array(), index_of(call, place), call);
                }
            }
            ("function_call", _) if filled(value).next().is_none() => {}
            ("function_call", _) => whole &= add_invocation(message.entry(key), value),
            ("content", Json::Array(parts)) => {
                parts.iter().for_each(|part| add_part(message, "content", part));
                whole = false;
            }
            // It may be a label that each event repeats, or a text in pieces.
            _ => whole = false,
        }
    }
    whole
}

/// Mistral sends lists of parts, with its thinking among them.
fn add_part(message: &mut Json, field: &str, part: &Json) {
    if part["text"].is_string() {
        message.entry(field).append(&part["text"]);
    }
    part["thinking"].items().iter().for_each(|part| add_part(message, "reasoning", part));
}

fn add_call(calls: &mut Vec<Json>, index: u64, piece: &Json) -> bool {
    let known = calls.iter().rposition(|call| call["index"].as_u64() == Some(index));
    let known = known.filter(|at| !starts_another(&calls[*at], piece));
    if known.is_none() && calls.len() < MOST {
        calls.push(object! {"index": index});
    } else if known.is_none() {
        return false;
    }
    let last = calls.len() - 1;
    let (call, mut whole) = (&mut calls[known.unwrap_or(last)], true);
    for (key, value) in filled(piece) {
        match key {
            "function" | "custom" => whole &= add_invocation(call.entry(key), value),
            _ => whole &= keep(call, key, value),
        }
    }
    whole
}

/// Some servers give every call the same index, so a name after whole arguments starts the next.
fn starts_another(call: &Json, piece: &Json) -> bool {
    let (had, has) = (&call["function"], &piece["function"]);
    let differs = |had: &Json, has: &Json| !has.text().is_empty() && had != has;
    let is_new = !has["arguments"].text().trim().is_empty()
        || differs(&had["name"], &has["name"])
        || differs(&call["id"], &piece["id"]);
    let arguments = had["arguments"].text().trim_end();
    !has["name"].text().is_empty()
        && is_new
        && arguments.ends_with('}')
        && Json::parse(arguments).is_ok()
}

fn add_invocation(invocation: &mut Json, piece: &Json) -> bool {
    let mut whole = true;
    for (key, value) in piece.members().filter(|(_, value)| !value.is_null()) {
        match key {
            "name" if invocation[key] == *value => {}
            "name" | "arguments" | "input" => invocation.entry(key).append(value),
            _ => whole &= keep(invocation, key, value),
        }
    }
    whole
}
