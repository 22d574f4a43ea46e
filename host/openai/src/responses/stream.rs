//! Events. A text arrives in deltas, and again whole in up to four later events.

use baluster_chat::hooks::Kind;
use baluster_chat::json::Json;
use baluster_chat::object;
use baluster_chat::wire::{Channel, Frame, FrameNotes, NamedCall, Place, Scope, words};

use super::items;
use crate::common::walk_content;

/// The X of `response.X.delta` and `response.X.done`, and what it carries.
const TEXTS: [(&str, Kind); 10] = [
    ("output_text", Kind::Text),
    ("refusal", Kind::Text),
    ("audio.transcript", Kind::Text),
    ("reasoning_text", Kind::Reasoning),
    ("reasoning_summary_text", Kind::Reasoning),
    ("function_call_arguments", Kind::ToolArguments),
    ("custom_tool_call_input", Kind::ToolArguments),
    ("mcp_call_arguments", Kind::ToolArguments),
    ("code_interpreter_call_code", Kind::ToolArguments),
    ("shell_call_command", Kind::ToolArguments),
];
const SHELL_OUTPUT: &str = "shell_call_output_content";
const INDEXES: [&str; 3] = ["content_index", "summary_index", "command_index"];

pub(super) fn read<'a>(event: &'a mut Json, notes: &mut FrameNotes<'a>) {
    let block = event["output_index"].as_u64().unwrap_or(0);
    let part = INDEXES.into_iter().find_map(|key| event[key].as_u64()).unwrap_or(0);
    let channel = |field| Channel { block, field, part };
    let name = event["type"].text().trim_start_matches("response.").to_owned();
    let (subject, step) = name.rsplit_once('.').unwrap_or(("", &name));
    let text = TEXTS.into_iter().find(|(field, _)| *field == subject);
    let place = Place::ANSWER.of(text.map_or(Kind::Text, |(_, kind)| kind));

    match (subject, step) {
        ("", "completed" | "incomplete") => {
            notes.ends.push(Scope::All);
            notes.calls.extend(event["response"]["output"].items().iter().filter_map(items::call));
        }
        ("output_item", "added") => notes.named.extend(items::call(&event["item"]).map(|call| {
            let custom = event["item"]["type"].text() == "custom_tool_call";
            let field = if custom { "custom_tool_call_input" } else { "function_call_arguments" };
            NamedCall { channel: channel(field), call, repeated: true }
        })),
        ("output_item", "done") => {
            notes.ends.push(Scope::Block(block));
            notes.calls.extend(items::call(&event["item"]));
        }
        (SHELL_OUTPUT, "done") => {
            notes.ends.extend(["stdout", "stderr"].map(|field| Scope::Channel(channel(field))))
        }
        (_, "done") => notes.ends.extend(text.map(|(field, _)| Scope::Channel(channel(field)))),
        _ => {}
    }
    for (key, value) in event.members_mut() {
        match (key, text) {
            ("delta", Some((field, kind))) => notes.delta(channel(field), kind, value),
            ("delta", None) if subject == "audio" => notes.whole.copies.push(value),
            ("delta", None) if subject == SHELL_OUTPUT => {
                for (key, value) in value.members_mut() {
                    notes.delta(
                        channel(if key == "stdout" { "stdout" } else { "stderr" }),
                        Kind::ToolResult,
                        value,
                    );
                }
            }
            ("text" | "refusal" | "arguments" | "input" | "code" | "command", Some(_)) => {
                notes.whole.all(place, value)
            }
            ("output", None) if subject == SHELL_OUTPUT => {
                notes.whole.field(place.tool_result(), key, value)
            }
            ("part", _) => {
                let reasons = matches!(value["type"].text(), "summary_text" | "reasoning_text");
                walk_content(
                    if reasons { place.of(Kind::Reasoning) } else { place },
                    value,
                    &mut notes.whole,
                );
            }
            ("annotation", _) => notes.whole.fields(place.of(Kind::Document), value),
            ("item", _) => items::walk_item(Place::ANSWER, value, &mut notes.whole),
            ("response", _) => items::walk(value, &mut notes.whole),
            ("logprobs", _) => notes.whole.copies.push(value),
            _ => {}
        }
    }
}

pub(super) fn delta_frame(channel: Channel, text: &str, like: &Json) -> Frame {
    let (mut event, field) = (like.clone(), channel.field);
    event.set(
        "delta",
        if like["delta"].is_object() {
            object! {field: text}
        } else {
            text.into()
        },
    );
    event.set_some("logprobs", (field == "output_text").then(Vec::new));
    Frame::typed(event)
}

pub(super) fn replay(answer: &Json) -> Vec<Frame> {
    let mut events = Events(Vec::new());
    let mut started = answer.clone();
    started.set("status", "in_progress");
    started.set("output", Vec::new());
    ["usage", "output_text"].into_iter().for_each(|key| _ = started.remove(key));
    events.push("created", &Json::Null, object! {"response": &started});
    events.push("in_progress", &Json::Null, object! {"response": started});
    for (index, item) in answer["output"].items().iter().enumerate() {
        events.item(index, item);
    }
    let last = if answer["status"].text() == "incomplete" { "incomplete" } else { "completed" };
    events.push(last, &Json::Null, object! {"response": answer});
    events.0
}

struct Events(Vec<Frame>);

impl Events {
    fn push(&mut self, name: &str, position: &Json, content: Json) {
        let mut event =
            object! {"type": format!("response.{name}"), "sequence_number": self.0.len()};
        position.members().chain(content.members()).for_each(|(key, value)| event.set(key, value));
        self.0.push(Frame::typed(event));
    }

    fn item(&mut self, index: usize, item: &Json) {
        let position = object! {"item_id": &item["id"], "output_index": index};
        let mut empty = item.clone();
        for (key, value) in empty.members_mut() {
            match (key, &value) {
                ("content" | "summary", Json::Array(_)) => *value = Vec::new().into(),
                ("arguments" | "input", Json::String(_)) => *value = "".into(),
                _ => {}
            }
        }
        self.push("output_item.added", &object! {"output_index": index}, object! {"item": empty});
        for (list, event) in [("summary", "reasoning_summary_part"), ("content", "content_part")] {
            for (at, part) in item[list].items().iter().enumerate() {
                let mut position = position.clone();
                position.set(&format!("{list}_index"), at);
                self.part(event, &position, part);
            }
        }
        match item["type"].text() {
            "function_call" => self.text("function_call_arguments", &position, "arguments", item),
            "custom_tool_call" => self.text("custom_tool_call_input", &position, "input", item),
            _ => {}
        }
        self.push("output_item.done", &object! {"output_index": index}, object! {"item": item});
    }

    fn part(&mut self, event: &str, position: &Json, part: &Json) {
        let (subject, key) = match part["type"].text() {
            "refusal" => ("refusal", "refusal"),
            "summary_text" => ("reasoning_summary_text", "text"),
            "reasoning_text" => ("reasoning_text", "text"),
            _ => ("output_text", "text"),
        };
        let mut empty = part.clone();
        empty.set(key, "");
        self.push(&format!("{event}.added"), position, object! {"part": empty});
        let mut position_in_text = position.clone();
        position_in_text.set_some("logprobs", (subject == "output_text").then(Vec::new));
        self.text(subject, &position_in_text, key, part);
        self.push(&format!("{event}.done"), position, object! {"part": part});
    }

    fn text(&mut self, subject: &str, position: &Json, key: &str, holder: &Json) {
        for word in words(holder[key].text()) {
            self.push(&format!("{subject}.delta"), position, object! {"delta": word});
        }
        self.push(&format!("{subject}.done"), position, object! {key: &holder[key]});
    }
}
