//! Events: reading them, and converting between them and a buffered answer.

use baluster_chat::hooks::Kind;
use baluster_chat::json::Json;
use baluster_chat::object;
use baluster_chat::wire::{Channel, Frame, FrameNotes, NamedCall, Place, Scope, words};

use crate::blocks;

const ARGUMENTS: &str = "partial_json";

/// A signature arrives after its thinking, so thinking always counts as signed.
const TEXTS: [(&str, Kind); 3] =
    [("text", Kind::Text), ("thinking", Kind::SignedReasoning), (ARGUMENTS, Kind::ToolArguments)];

pub(crate) fn read<'a>(event: &'a mut Json, notes: &mut FrameNotes<'a>) {
    let block = event["index"].as_u64().unwrap_or(0);
    let ends_message = event["type"].text() == "message_delta";
    match event["type"].text() {
        "content_block_stop" => notes.ends.push(Scope::Block(block)),
        "message_delta" | "message_stop" => notes.ends.push(Scope::All),
        _ => {}
    }
    for (key, value) in event.members_mut() {
        match key {
            "message" => {
                notes.calls.extend(value["content"].items().iter().filter_map(blocks::call));
                blocks::walk_answer(value, &mut notes.whole);
            }
            "delta" if ends_message => blocks::walk_answer(value, &mut notes.whole),
            "content_block" if !matches!(value["type"].text(), "text" | "thinking") => {
                let channel = Channel { block, field: ARGUMENTS, part: 0 };
                notes.named.extend(blocks::call(value).map(|call| NamedCall {
                    channel,
                    call,
                    repeated: false,
                }));
                blocks::walk_content(Place::ANSWER, value, &mut notes.whole);
            }
            "delta" | "content_block" => read_fragment(block, value, notes),
            _ => {}
        }
    }
}

fn read_fragment<'a>(block: u64, fragment: &'a mut Json, notes: &mut FrameNotes<'a>) {
    let whole = if fragment["signature"].is_null() { Kind::Text } else { Kind::SignedReasoning };
    for (key, value) in fragment.members_mut() {
        match (key, TEXTS.into_iter().find(|(field, _)| *field == key)) {
            (_, Some((field, kind))) => notes.delta(Channel { block, field, part: 0 }, kind, value),
            ("citation" | "citations", _) => {
                notes.whole.fields(Place::ANSWER.of(Kind::Document), value)
            }
            // A compaction arrives in one delta, which replaces the block's content.
            ("content", _) => notes.whole.all(Place::ANSWER.of(whole), value),
            _ => {}
        }
    }
}

pub(crate) fn delta_frame(block: u64, field: &str, text: &str) -> Frame {
    let kind = if field == ARGUMENTS { "input_json" } else { field };
    let delta = object! {"type": format!("{kind}_delta"), field: text};
    Frame::typed(object! {"type": "content_block_delta", "index": block, "delta": delta})
}

pub(crate) fn assemble(answer: &mut Json, event: &Json) -> Option<()> {
    let index = event["index"].as_u64().unwrap_or(0) as usize;
    match event["type"].text() {
        "message_start" => *answer = event["message"].clone(),
        "content_block_start" => {
            answer.entry("content").make_array().push(event["content_block"].clone())
        }
        "content_block_delta" => {
            let block = answer.items_at("content").get_mut(index)?;
            for (key, value) in event["delta"].members() {
                match key {
                    "type" => {}
                    "text" | "thinking" | ARGUMENTS => block.entry(key).append(value),
                    "citation" => block.entry("citations").make_array().push(value.clone()),
                    "signature" | "content" | "encrypted_content" => block.set(key, value),
                    _ => return None,
                }
            }
        }
        "content_block_stop" => {
            let block = answer.items_at("content").get_mut(index)?;
            let arguments = block.remove(ARGUMENTS);
            if !arguments.text().is_empty() {
                // Arguments that were cut off stay as the text that they are.
                block.set("input", Json::parse(arguments.text()).unwrap_or(arguments));
            }
        }
        "message_delta" => {
            event["delta"].members().for_each(|(key, value)| answer.set(key, value));
            for (key, count) in event["usage"].members().filter(|(_, count)| !count.is_null()) {
                answer.entry("usage").set(key, count);
            }
        }
        _ => {}
    }
    Some(())
}

pub(crate) fn replay(answer: &Json) -> Vec<Frame> {
    let (mut started, mut ending) = (answer.clone(), object! {});
    started.set("content", Vec::new());
    for (key, value) in started.members_mut().filter(|(key, _)| key.starts_with("stop_")) {
        ending.set(key, std::mem::take(value));
    }
    let mut frames = vec![Frame::typed(object! {"type": "message_start", "message": started})];
    for (index, block) in (0u64..).zip(answer["content"].items()) {
        let (mut empty, mut texts) = (block.clone(), Vec::new());
        let mut take = |key: &str, blank: Json| std::mem::replace(empty.entry(key), blank);
        match block["type"].text() {
            "text" => texts.push(("text", take("text", "".into()))),
            "thinking" => {
                texts.extend(["thinking", "signature"].map(|key| (key, take(key, "".into()))))
            }
            kind if kind.ends_with("tool_use") => {
                texts.push((ARGUMENTS, take("input", object! {}).encode().into()))
            }
            _ => {}
        }
        frames.push(Frame::typed(
            object! {"type": "content_block_start", "index": index, "content_block": empty},
        ));
        for (field, text) in texts {
            let fragments =
                if field == "signature" { vec![text.text()] } else { words(text.text()).collect() };
            frames
                .extend(fragments.into_iter().map(|fragment| delta_frame(index, field, fragment)));
        }
        frames.push(Frame::typed(object! {"type": "content_block_stop", "index": index}));
    }
    frames.push(Frame::typed(
        object! {"type": "message_delta", "delta": ending, "usage": &answer["usage"]},
    ));
    frames.push(Frame::typed(object! {"type": "message_stop"}));
    frames
}
