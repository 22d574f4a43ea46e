//! Chunks: reading them, and making them from held text or a buffered answer.

use baluster_chat::api::{
    Contents, EventNotes, Facts, Frame, ModelCall, NamedCall, Scope, TextId, words,
};
use baluster_chat::json::Json;
use baluster_chat::{Error, object};

use super::answer::{calls, finish, index_of, invocations, read_common};
use super::tables;

/// The members of a delta that clients append to.
pub(super) const TEXTS: [&str; 4] = ["reasoning", "reasoning_content", "content", "refusal"];
/// What every chunk of an answer repeats.
pub(super) const HEADING: [&str; 5] =
    ["id", "created", "model", "system_fingerprint", "service_tier"];

pub(super) fn tally(chunk: &Json, facts: &mut Facts) -> Result<(), Error> {
    read_common(chunk, facts)?;
    let choices = chunk["choices"].items();
    for (place, choice) in choices.iter().enumerate() {
        let (index, delta) = (index_of(choice, place), &choice["delta"]);
        if let Some(finish) = finish(choice) {
            // OpenRouter repeats the finish reason beside the usage.
            if facts.open_choices.remove(&index) || facts.finishes.len() as u64 <= index {
                facts.finishes.push(finish);
            }
        } else if facts.finishes.is_empty() || says_more(delta) {
            facts.open_choices.insert(index);
        }
    }
    facts.complete = !facts.finishes.is_empty() && facts.open_choices.is_empty();
    facts.usage_is_final |= chunk["usage"].is_object() && (facts.complete || choices.is_empty());
    Ok(())
}

fn says_more(delta: &Json) -> bool {
    let has = |key: &str| !delta[key].text().is_empty() || !delta[key].items().is_empty();
    TEXTS.into_iter().any(has) || invocations(delta).next().is_some()
}

pub(super) fn read(chunk: &Json) -> EventNotes {
    let mut notes = EventNotes::new(Contents::of_event(chunk, 0, 0, tables::answer));
    for (place, choice) in chunk["choices"].items().iter().enumerate() {
        let block = index_of(choice, place);
        for call in invocations(&choice["delta"]) {
            let channel = TextId { block, field: call.field, part: call.index };
            // A string is a fragment of the arguments. Anything else is all of them.
            let whole = if call.arguments.is_string() { &Json::Null } else { call.arguments };
            let call = ModelCall::for_client(call.id, call.name, whole);
            notes.named.push(NamedCall { channel, call, repeated: false });
        }
        notes.calls.extend(calls(&choice["message"]));
        notes.ends.extend(finish(choice).map(|_| Scope::Block(block)));
    }
    notes
}

fn chunk_like(like: &Json, choices: Vec<Json>) -> Frame {
    let mut chunk = object! {"id": &like["id"], "object": "chat.completion.chunk"};
    for key in HEADING {
        chunk.set_some(key, Some(&like[key]).filter(|value| !value.is_null()));
    }
    chunk.set("choices", choices);
    Frame::unnamed(chunk)
}

fn delta_chunk(like: &Json, block: u64, delta: Json) -> Frame {
    chunk_like(like, vec![object! {"index": block, "delta": delta, "finish_reason": Json::Null}])
}

/// Gives none for a text that is not one of the API's own.
pub(super) fn added_chunk(id: TextId, text: &str, like: &Json) -> Option<Frame> {
    let TextId { block, field, part } = id;
    let call =
        |invocation: Json| object! {"tool_calls": vec![object! {"index": part, field: invocation}]};
    let delta = match field {
        "function" => call(object! {"arguments": text}),
        "custom" => call(object! {"input": text}),
        "function_call" => object! {field: object! {"arguments": text}},
        _ if TEXTS.contains(&field) => object! {field: text},
        _ => return None,
    };
    Some(delta_chunk(like, block, delta))
}

pub(super) fn replay(answer: &Json) -> Vec<Frame> {
    let mut frames = Vec::new();
    for (position, choice) in answer["choices"].items().iter().enumerate() {
        let (block, mut rest) = (index_of(choice, position), choice["message"].clone());
        rest.remove("role");
        frames.push(delta_chunk(answer, block, object! {"role": "assistant"}));
        for field in TEXTS {
            match rest.remove(field) {
                Json::Null => {}
                Json::String(text) if !text.is_empty() => {
                    frames.extend(
                        words(&text).map(|word| delta_chunk(answer, block, object! {field: word})),
                    );
                }
                other => frames.push(delta_chunk(answer, block, object! {field: other})),
            }
        }
        rest.items_at("tool_calls")
            .iter_mut()
            .enumerate()
            .for_each(|(at, call)| call.set("index", at));
        if rest.members().any(|(_, value)| !value.is_null()) {
            frames.push(delta_chunk(answer, block, rest));
        }
        // The last chunk of a choice has whatever else the choice and the answer hold.
        let mut ending = choice.clone();
        ending.remove("message");
        ending.set("index", block);
        ending.set("delta", object! {});
        ending.set("finish_reason", choice["finish_reason"].as_str().unwrap_or("stop"));
        let others = answer.members().filter(|(key, _)| !matches!(*key, "choices" | "usage"));
        let mut last =
            Json::Object(others.map(|(key, value)| (key.into(), value.clone())).collect());
        last.set("object", "chat.completion.chunk");
        last.set("choices", vec![ending]);
        frames.push(Frame::unnamed(last));
    }
    if answer["usage"].is_object() {
        let mut last = chunk_like(answer, Vec::new());
        last.data.set("usage", &answer["usage"]);
        frames.push(last);
    }
    frames
}

/// Keeps the heading, and for each open choice whether it has any text yet.
pub(super) fn note_sent(sent: &mut Json, chunk: &Json) {
    for key in HEADING {
        sent.set_some(key, Some(&chunk[key]).filter(|value| !value.is_null()));
    }
    for (place, choice) in chunk["choices"].items().iter().enumerate() {
        let (open, index) = (sent.entry("open"), index_of(choice, place).to_string());
        let has_text = open[&*index].is_true() || !choice["delta"]["content"].text().is_empty();
        match finish(choice) {
            Some(_) => _ = open.remove(&index),
            None => open.set(&index, has_text),
        }
    }
}

/// Every open choice gets the answer's text, as a new paragraph, and its finish reason.
pub(super) fn end_with(sent: &Json, answer: &Json) -> Vec<Frame> {
    let (reply, mut frames) = (&answer["choices"][0], Vec::new());
    let open =
        sent["open"].members().filter_map(|(index, it)| Some((index.parse().ok()?, it.is_true())));
    let open: Vec<(u64, bool)> = open.collect();
    for &(index, has_text) in if open.is_empty() { &[(0, false)] } else { &open[..] } {
        let text =
            [if has_text { "\n\n" } else { "" }, reply["message"]["content"].text()].concat();
        frames.push(delta_chunk(sent, index, object! {"content": text}));
        let ending =
            object! {"index": index, "delta": object! {}, "finish_reason": &reply["finish_reason"]};
        frames.push(chunk_like(sent, vec![ending]));
    }
    frames
}
