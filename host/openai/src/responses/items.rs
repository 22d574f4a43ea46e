//! The text and tool calls in input and output items.

use baluster_chat::Role;
use baluster_chat::hooks::Kind;
use baluster_chat::json::Json;
use baluster_chat::wire::{ModelCall, Place, Slots};

use crate::common::{walk_content, walk_setting, walk_tools};

/// Walks a request, or an answer, which repeats much of its request.
pub(super) fn walk<'a>(document: &'a mut Json, slots: &mut Slots<'a>) {
    for (key, value) in document.members_mut() {
        match (key, value) {
            ("input" | "instructions", Json::Array(items)) => {
                for (index, item) in items.iter_mut().enumerate() {
                    walk_item(Place::message(Role::Assistant, index), item, slots);
                }
            }
            ("input", text) => slots.all(Place::message(Role::User, 0), text),
            ("instructions", text) => slots.all(Place::SYSTEM, text),
            ("output", items) => {
                items.items_mut().iter_mut().for_each(|item| walk_item(Place::ANSWER, item, slots))
            }
            ("output_text", text) => slots.all(Place::ANSWER, text),
            ("tools", tools) => walk_tools(Place::DEFINITION, tools, slots),
            ("prompt", prompt) => {
                for (_, variable) in
                    prompt.get_mut("variables").into_iter().flat_map(Json::members_mut)
                {
                    walk_content(Place::METADATA.of(Kind::Text), variable, slots);
                }
            }
            (_, value) => walk_setting(key, value, slots),
        }
    }
}

/// `place` is that of the model's own words at this position.
pub(super) fn walk_item<'a>(place: Place, item: &'a mut Json, slots: &mut Slots<'a>) {
    let kind = item["type"].text().to_owned();
    let definition = Place { message: place.message, ..Place::DEFINITION };
    let spoken = match (kind.as_str(), item["role"].as_str()) {
        ("reasoning", _) => place.of(Kind::Reasoning),
        ("message" | "", None) if place.message.is_none() => place,
        ("message" | "", role) | (_, role @ Some(_)) => {
            Place { role: Role::of_message(role.unwrap_or_default()), ..place }
        }
        _ => place,
    };
    let known = matches!(
        kind.as_str(),
        "" | "message"
            | "reasoning"
            | "program"
            | "additional_tools"
            | "configuration_update"
            | "compaction_trigger"
            | "mcp_list_tools"
            | "mcp_approval_request"
            | "mcp_approval_response"
    ) || kind.ends_with("_call")
        || kind.ends_with("_output");
    if !known {
        slots.opaque += 1;
        return item
            .get_mut("content")
            .into_iter()
            .for_each(|content| walk_content(spoken, content, slots));
    }
    let (arguments, result) = (place.of(Kind::ToolArguments), place.tool_result());
    for (key, value) in item.members_mut() {
        match key {
            "content" | "summary" => walk_content(spoken, value, slots),
            "result" if kind == "image_generation_call" => slots.opaque += 1,
            "arguments" | "input" => slots.all(arguments, value),
            "action" | "operation" | "actions" | "code" | "queries" | "revised_prompt" => {
                slots.field(arguments, key, value)
            }
            "output" if kind == "shell_call_output" => slots.field(result, key, value),
            "output" => walk_content(result, value, slots),
            "outputs"
            | "result"
            | "results"
            | "error"
            | "pending_safety_checks"
            | "acknowledged_safety_checks" => slots.field(result, key, value),
            "reason" => slots.all(Place { role: Role::User, ..place }, value),
            "tools" if value.is_object() => {
                value.members_mut().for_each(|(_, list)| walk_tools(definition, list, slots))
            }
            "tools" => walk_tools(definition, value, slots),
            "text" => slots.all(definition, value),
            _ => {}
        }
    }
}

/// The tool call that an output item is.
pub(super) fn call(item: &Json) -> Option<ModelCall> {
    let id = item["call_id"].text();
    let built_in = match item["type"].text() {
        "function_call" => {
            return Some(ModelCall::for_client(id, item["name"].text(), &item["arguments"]));
        }
        "custom_tool_call" => {
            return Some(ModelCall::for_client(id, item["name"].text(), &item["input"]));
        }
        "mcp_approval_request" => "mcp",
        other => other.strip_suffix("_call")?,
    };
    let arguments = ["arguments", "action", "actions", "operation"].map(|key| &item[key]);
    let arguments = arguments.into_iter().find(|value| !value.is_null());
    let mut call = ModelCall::for_client(id, built_in, arguments.unwrap_or(&Json::Null));
    call.family = Some(built_in.into());
    call.run_by_provider =
        !matches!(built_in, "shell" | "local_shell" | "apply_patch" | "computer")
            && item["execution"].text() != "client";
    Some(call)
}
