//! The text and tool calls in content blocks.

use baluster_chat::Role;
use baluster_chat::hooks::Kind;
use baluster_chat::json::Json;
use baluster_chat::wire::{ModelCall, Place, Slots};

pub(crate) fn walk_request<'a>(request: &'a mut Json, slots: &mut Slots<'a>) {
    for (key, value) in request.members_mut() {
        match key {
            "system" => walk_content(Place::SYSTEM, value, slots),
            "messages" => {
                for (index, message) in value.items_mut().iter_mut().enumerate() {
                    let place = Place::message(Role::of_message(message["role"].text()), index);
                    message
                        .get_mut("content")
                        .into_iter()
                        .for_each(|content| walk_content(place, content, slots));
                }
            }
            "tools" => {
                for (key, value) in value.items_mut().iter_mut().flat_map(Json::members_mut) {
                    match key {
                        "user_location" => slots.fields(Place::METADATA, value),
                        "type" | "cache_control" => {}
                        _ => slots.all(Place::DEFINITION, value),
                    }
                }
            }
            "output_config" | "output_format" => slots.all(Place::DEFINITION, value),
            "compaction" | "context_management" => slots.fields(Place::SYSTEM, value),
            "stop_sequences" | "metadata" | "chat_template_kwargs" => {
                slots.all(Place::METADATA, value)
            }
            _ => {}
        }
    }
}

/// A message, or the `delta` that ends a streamed one.
pub(crate) fn walk_answer<'a>(answer: &'a mut Json, slots: &mut Slots<'a>) {
    for (key, value) in answer.members_mut() {
        match key {
            "content" => walk_content(Place::ANSWER, value, slots),
            "stop_sequence" => slots.all(Place::ANSWER.of(Kind::Metadata), value),
            "stop_details" => value
                .get_mut("explanation")
                .into_iter()
                .for_each(|text| slots.all(Place::ANSWER, text)),
            _ => {}
        }
    }
}

/// A string, a block, or a list of blocks.
pub(crate) fn walk_content<'a>(place: Place, content: &'a mut Json, slots: &mut Slots<'a>) {
    match content {
        Json::Array(blocks) => {
            blocks.iter_mut().for_each(|block| walk_content(place, block, slots))
        }
        Json::Object(_) => walk_block(place, content, slots),
        _ => slots.all(place, content),
    }
}

fn walk_block<'a>(place: Place, block: &'a mut Json, slots: &mut Slots<'a>) {
    let document = place.of(Kind::Document);
    let (key, place) = match block["type"].text() {
        // In an answer it always counts as signed, since on a stream the signature comes last.
        "thinking" if place.message.is_some() && block["signature"].is_null() => {
            ("thinking", place.of(Kind::Reasoning))
        }
        "thinking" => ("thinking", place.of(Kind::SignedReasoning)),
        "compaction" if block["signature"].is_null() => ("content", place),
        "compaction" => ("content", place.of(Kind::SignedReasoning)),
        "tool_addition" => ("tool", Place { message: place.message, ..Place::DEFINITION }),
        "redacted_thinking" | "tool_removal" | "tool_reference" | "fallback" => return,
        "document" | "search_result" => return walk_document(document, block, slots),
        "browser_state" | "mcp_tool_listing" => return slots.fields(place.tool_result(), block),
        "tool_result" | "mcp_tool_result" => {
            return block
                .get_mut("content")
                .into_iter()
                .for_each(|content| walk_content(place.tool_result(), content, slots));
        }
        kind if kind.ends_with("tool_use") => ("input", place.of(Kind::ToolArguments)),
        kind if kind.ends_with("_tool_result") => {
            return walk_server_result(place.tool_result(), block, slots);
        }
        // A lenient server reads `text` whatever the type says.
        kind if kind == "text" || !block["text"].is_null() => {
            slots.opaque += usize::from(kind != "text");
            for (key, value) in block.members_mut() {
                match key {
                    "text" => slots.all(place, value),
                    "citations" => slots.fields(document, value),
                    _ => {}
                }
            }
            return;
        }
        _ => return slots.media(place, block),
    };
    block.get_mut(key).into_iter().for_each(|value| slots.all(place, value));
}

fn walk_document<'a>(place: Place, document: &'a mut Json, slots: &mut Slots<'a>) {
    for (key, value) in document.members_mut() {
        match (key, value["type"].text()) {
            ("content", _) => walk_content(place, value, slots),
            ("source", "content") => walk_document(place, value, slots),
            ("source", "text") => slots.fields(place, value),
            ("source", _) if value.is_object() => slots.media(place, value),
            ("title" | "context" | "source", _) => slots.all(place, value),
            _ => {}
        }
    }
}

/// A provider-run tool's result: any text, around a fetched document that may be media.
fn walk_server_result<'a>(place: Place, result: &'a mut Json, slots: &mut Slots<'a>) {
    if result["type"].text() == "document" {
        return walk_document(place.of(Kind::Document), result, slots);
    }
    for (key, value) in result.members_mut() {
        if key == "content" && value.is_object() {
            walk_server_result(place, value, slots);
        } else {
            slots.field(place, key, value);
        }
    }
}

/// The tool call that a block is.
pub(crate) fn call(block: &Json) -> Option<ModelCall> {
    let runner = block["type"].text().strip_suffix("tool_use")?;
    let mut call = ModelCall::for_client(block["id"].text(), block["name"].text(), &block["input"]);
    call.run_by_provider = !runner.is_empty();
    call.family = block["toolset_name"].as_str().map(|toolset| format!("{toolset}_toolset"));
    Some(call)
}
