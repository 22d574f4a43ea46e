//! Chunks: reading them, and converting between them and a buffered answer.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use baluster_chat::hooks::Kind;
use baluster_chat::json::Json;
use baluster_chat::wire::{
    Channel, Facts, Frame, FrameNotes, ModelCall, NamedCall, Place, Scope, words,
};
use baluster_chat::{Error, object};

use super::answer::{finish, is_copy, read_common};
use super::request::walk_message;

const TEXTS: [(&str, Kind); 4] = [
    ("reasoning", Kind::Reasoning),
    ("reasoning_content", Kind::Reasoning),
    ("content", Kind::Text),
    ("refusal", Kind::Text),
];

fn index_of(item: &Json, position: usize) -> u64 {
    item["index"].as_u64().unwrap_or(position as u64)
}

/// Some servers send each call whole, with no index.
fn stands_alone(call: &Json) -> bool {
    call["index"].is_null()
        && !call["id"].is_null()
        && Json::parse(call["function"]["arguments"].text()).is_ok()
}

pub(super) fn tally(chunk: &Json, facts: &mut Facts) -> Result<(), Error> {
    read_common(chunk, facts)?;
    for (position, choice) in chunk["choices"].items().iter().enumerate() {
        let index = index_of(choice, position);
        if let Some(finish) = finish(choice) {
            facts.open_choices.remove(&index);
            facts.finishes.push(finish);
        } else if choice["delta"]
            .members()
            .any(|(_, value)| !value.is_null() && value.as_str() != Some(""))
        {
            facts.open_choices.insert(index);
        }
    }
    facts.complete = !facts.finishes.is_empty() && facts.open_choices.is_empty();
    facts.usage_is_final |= facts.complete && chunk["usage"].is_object();
    Ok(())
}

pub(super) fn read<'a>(chunk: &'a mut Json, notes: &mut FrameNotes<'a>) {
    for (key, value) in chunk.members_mut() {
        if is_copy(key) {
            notes.whole.copies.push(value);
        } else if key == "choices" {
            for (position, choice) in value.items_mut().iter_mut().enumerate() {
                read_choice(index_of(choice, position), choice, notes);
            }
        }
    }
}

fn read_choice<'a>(block: u64, choice: &'a mut Json, notes: &mut FrameNotes<'a>) {
    notes.ends.extend(finish(choice).map(|_| Scope::Block(block)));
    for (key, value) in choice.members_mut() {
        match key {
            "delta" => {
                value.members_mut().for_each(|(key, value)| read_delta(block, key, value, notes))
            }
            "message" => {
                notes.calls.extend(super::answer::calls(value));
                walk_message(Place::ANSWER, value, &mut notes.whole);
            }
            _ if is_copy(key) => notes.whole.copies.push(value),
            _ => {}
        }
    }
}

fn read_delta<'a>(block: u64, key: &str, value: &'a mut Json, notes: &mut FrameNotes<'a>) {
    let channel = |field, part| Channel { block, field, part };
    if let Some((field, kind)) = TEXTS.into_iter().find(|(field, _)| *field == key) {
        return notes.delta(channel(field, 0), kind, value);
    }
    match key {
        "annotations" => notes.whole.fields(Place::ANSWER.of(Kind::Document), value),
        "function_call" => read_call(channel("function_call", 0), "", value, notes),
        "tool_calls" => {
            for (position, call) in value.items_mut().iter_mut().enumerate() {
                let id = call["id"].text().to_owned();
                let own = || BuildHasherDefault::<DefaultHasher>::default().hash_one(&id);
                let part = if stands_alone(call) { own() } else { index_of(call, position) };
                for (key, invocation) in call.members_mut() {
                    if let Some(field) =
                        ["function", "custom"].into_iter().find(|field| *field == key)
                    {
                        read_call(channel(field, part), &id, invocation, notes);
                    }
                }
            }
        }
        "audio" => {
            for (key, value) in value.members_mut() {
                match key {
                    "transcript" => notes.delta(channel("audio", 0), Kind::Text, value),
                    "data" => notes.whole.copies.push(value),
                    _ => {}
                }
            }
        }
        _ => {}
    }
}

fn read_call<'a>(channel: Channel, id: &str, invocation: &'a mut Json, notes: &mut FrameNotes<'a>) {
    if !invocation.is_object() {
        return;
    }
    let given = Some(&invocation["arguments"]).filter(|arguments| arguments.is_object());
    let call = ModelCall::for_client(id, invocation["name"].text(), given.unwrap_or(&Json::Null));
    notes.named.push(NamedCall { channel, call, repeated: false });
    for (_, value) in
        invocation.members_mut().filter(|(key, _)| matches!(*key, "arguments" | "input"))
    {
        notes.delta(channel, Kind::ToolArguments, value);
    }
}

fn chunk_like(like: &Json, choices: Vec<Json>) -> Frame {
    let mut chunk = object! {"id": &like["id"], "object": "chat.completion.chunk"};
    for key in ["created", "model", "system_fingerprint", "service_tier"] {
        chunk.set_some(key, Some(&like[key]).filter(|value| !value.is_null()));
    }
    chunk.set("choices", choices);
    Frame::unnamed(chunk)
}

fn delta_chunk(like: &Json, block: u64, delta: Json) -> Frame {
    chunk_like(like, vec![object! {"index": block, "delta": delta, "finish_reason": Json::Null}])
}

pub(super) fn delta_frame(
    Channel { block, field, part }: Channel,
    text: &str,
    like: &Json,
) -> Frame {
    let call =
        |invocation: Json| object! {"tool_calls": vec![object! {"index": part, field: invocation}]};
    let delta = match field {
        "function" => call(object! {"arguments": text}),
        "custom" => call(object! {"input": text}),
        "function_call" => object! {field: object! {"arguments": text}},
        "audio" => object! {field: object! {"transcript": text}},
        _ => object! {field: text},
    };
    delta_chunk(like, block, delta)
}

/// The most choices, or tool calls of a choice, in an answer that is assembled.
const MAX_INDEX: u64 = 1024;

pub(super) fn assemble(answer: &mut Json, chunk: &Json) -> bool {
    for key in ["id", "created", "model", "system_fingerprint", "service_tier", "usage"] {
        answer.set_some(
            key,
            Some(&chunk[key]).filter(|value| !value.is_null() && value.as_str() != Some("")),
        );
    }
    answer.set("object", "chat.completion");
    chunk["choices"].items().iter().enumerate().all(|(position, streamed)| {
        let index = index_of(streamed, position);
        let Some(choice) = item_at(answer.entry("choices"), index) else { return false };
        if choice.is_null() {
            *choice = object! {"index": index, "message": object! {"role": "assistant", "content": Json::Null}};
        }
        choice.set_some("finish_reason", finish(streamed).map(|_| &streamed["finish_reason"]));
        streamed["logprobs"].is_null() && merge(choice.entry("message"), &streamed["delta"])
    })
}

fn item_at(list: &mut Json, index: u64) -> Option<&mut Json> {
    let (list, index) = (list.make_array(), (index < MAX_INDEX).then_some(index as usize)?);
    list.resize(list.len().max(index + 1), Json::Null);
    list.get_mut(index)
}

fn merge(into: &mut Json, delta: &Json) -> bool {
    delta.members().filter(|(key, value)| *key != "index" && !value.is_null()).all(
        |(key, value)| {
            let merged = into.entry(key);
            match (key, value) {
                ("tool_calls", Json::Array(calls)) => {
                    let mut calls = calls.iter().enumerate();
                    return calls.all(|(at, call)| {
                        let index = if stands_alone(call) {
                            merged.items().len() as u64
                        } else {
                            index_of(call, at)
                        };
                        item_at(merged, index).is_some_and(|into| merge(into, call))
                    });
                }
                ("role" | "type" | "id", _) => *merged = value.clone(),
                (_, Json::Object(_)) => return merge(merged, value),
                (_, Json::Array(items)) => merged.make_array().extend_from_slice(items),
                _ => merged.append(value),
            }
            true
        },
    )
}

pub(super) fn replay(answer: &Json) -> Vec<Frame> {
    let mut frames = Vec::new();
    for (position, choice) in answer["choices"].items().iter().enumerate() {
        let (block, mut rest) = (index_of(choice, position), choice["message"].clone());
        rest.remove("role");
        frames.push(delta_chunk(answer, block, object! {"role": "assistant"}));
        for (field, _) in TEXTS {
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
        let reason = choice["finish_reason"].as_str().unwrap_or("stop");
        let last = object! {"index": block, "delta": object! {}, "logprobs": &choice["logprobs"], "finish_reason": reason};
        frames.push(chunk_like(answer, vec![last]));
    }
    if answer["usage"].is_object() {
        let mut last = chunk_like(answer, Vec::new());
        last.data.set("usage", &answer["usage"]);
        frames.push(last);
    }
    frames
}
