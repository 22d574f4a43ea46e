//! Events: reading them, and converting between them and a buffered answer.

use baluster_chat::api::{Contents, EventNotes, Frame, NamedCall, Scope, TextId, words};
use baluster_chat::json::Json;
use baluster_chat::object;

use super::tables::{self, ARGUMENTS, TEXT, THOUGHT};
use super::tools;

/// An event that is named after its `event_type`.
pub(super) fn frame(data: Json) -> Frame {
    Frame { event: data["event_type"].as_str().map(Into::into), data }
}

pub(super) fn read(event: &Json) -> EventNotes {
    let block = event["index"].as_u64().unwrap_or(0);
    let mut notes = EventNotes::new(Contents::of_event(event, block, 0, tables::event));
    match event["event_type"].text() {
        "step.stop" => notes.ends.push(Scope::Block(block)),
        "interaction.completed" => notes.ends.push(Scope::All),
        _ => {}
    }
    notes.calls.extend(event["interaction"]["steps"].items().iter().filter_map(tools::judged_call));
    // The arguments of a built-in tool come whole, in a delta of the step's own type.
    notes.calls.extend(tools::judged_call(&event["delta"]));
    let channel = TextId { block, field: ARGUMENTS, part: 0 };
    let named = |call| NamedCall { channel, call, repeated: false };
    notes.named.extend(tools::judged_call(&event["step"]).map(named));
    notes
}

pub(super) fn added_event(id: TextId, text: &str, like: &Frame) -> Frame {
    if [TEXT, THOUGHT, ARGUMENTS].contains(&id.field) {
        return delta_event(id.block, piece(id.field, text));
    }
    read(&like.data).carry(like, id, text)
}

/// The delta for a piece of one of a step's texts.
fn piece(field: &str, text: &str) -> Json {
    let content = object! {"type": "text", "text": text};
    match field {
        ARGUMENTS => object! {"type": "arguments_delta", "arguments": text},
        THOUGHT => object! {"type": "thought_summary", "content": content},
        _ => content,
    }
}

fn delta_event(index: u64, delta: Json) -> Frame {
    frame(object! {"event_type": "step.delta", "index": index, "delta": delta})
}

pub(super) fn stop_event(index: u64) -> Frame {
    frame(object! {"event_type": "step.stop", "index": index})
}

pub(super) fn assemble(answer: &mut Json, event: &Json) -> bool {
    let index = event["index"].as_u64().unwrap_or(0) as usize;
    match (event["event_type"].text(), answer.items_at("steps").get_mut(index)) {
        ("interaction.created" | "interaction.completed", _) => {
            let is_news =
                |(key, value): &(&str, &Json)| *key != "steps" || !value.items().is_empty();
            event["interaction"]
                .members()
                .filter(is_news)
                .for_each(|(key, it)| answer.set(key, it));
        }
        ("step.start", None) => answer.entry("steps").make_array().push(event["step"].clone()),
        ("step.delta", Some(step)) => return add_delta(step, &event["delta"]),
        ("step.stop", Some(step)) => {
            // Arguments that were cut off stay as the text that they are.
            if let Some(Ok(arguments)) = step["arguments"].as_str().map(Json::parse) {
                step.set("arguments", arguments);
            }
        }
        (kind, _) => return kind == "interaction.status_update",
    }
    true
}

fn add_delta(step: &mut Json, delta: &Json) -> bool {
    match delta["type"].text() {
        "text" => add_content(step.entry("content"), delta),
        "thought_summary" => add_content(step.entry("summary"), &delta["content"]),
        "thought_signature" => step.set("signature", &delta["signature"]),
        "arguments_delta" if step["arguments"].is_string() => {
            step.entry("arguments").append(&delta["arguments"]);
        }
        "arguments_delta" => step.set("arguments", &delta["arguments"]),
        kind if kind == step["type"].text() => {
            delta.members().for_each(|(key, value)| step.set(key, value));
        }
        _ => return false,
    }
    delta["type"].text() != "text" || is_plain_text(delta)
}

fn is_plain_text(content: &Json) -> bool {
    content["type"].text() == "text" && content.members().count() == 2
}

fn add_content(contents: &mut Json, more: &Json) {
    let contents = contents.make_array();
    match contents.last_mut().filter(|last| is_plain_text(last) && is_plain_text(more)) {
        Some(last) => last.entry("text").append(&more["text"]),
        None => contents.push(more.clone()),
    }
}

/// The steps are numbered from `first_index`.
pub(super) fn replay(answer: &Json, first_index: u64) -> Vec<Frame> {
    let mut ended = answer.clone();
    let steps = ended.remove("steps");
    let mut started = ended.clone();
    started.remove("usage");
    started.set("status", "in_progress");

    let mut frames =
        vec![frame(object! {"event_type": "interaction.created", "interaction": started})];
    for (index, step) in (first_index..).zip(steps.items()) {
        let (start, deltas) = split(step.clone());
        frames.push(frame(object! {"event_type": "step.start", "index": index, "step": start}));
        frames.extend(deltas.into_iter().map(|delta| delta_event(index, delta)));
        frames.push(stop_event(index));
    }
    frames.push(frame(object! {"event_type": "interaction.completed", "interaction": ended}));
    frames
}

/// A step as it starts, and the deltas that complete it.
fn split(mut step: Json) -> (Json, Vec<Json>) {
    let (key, field) = match step["type"].text() {
        "model_output" => ("content", TEXT),
        "thought" => ("summary", THOUGHT),
        "function_call" => {
            let arguments = std::mem::replace(step.entry("arguments"), object! {});
            let text = arguments.as_str().map_or_else(|| arguments.encode(), Into::into);
            return (step, vec![piece(ARGUMENTS, &text)]);
        }
        _ => return (step, Vec::new()),
    };
    let mut deltas = Vec::new();
    for mut content in step.remove(key).items().iter().cloned() {
        if content["type"].text() != "text" {
            let is_thought = field == THOUGHT;
            deltas.push(if is_thought {
                object! {"type": "thought_summary", "content": content}
            } else {
                content
            });
            continue;
        }
        deltas.extend(words(content["text"].text()).map(|word| piece(field, word)));
        let annotations = content.remove("annotations");
        if !annotations.is_null() {
            deltas.push(object! {"type": "text_annotation_delta", "annotations": annotations});
        }
    }
    let signature = step.remove("signature");
    if !signature.is_null() {
        deltas.push(object! {"type": "thought_signature", "signature": signature});
    }
    (step, deltas)
}
