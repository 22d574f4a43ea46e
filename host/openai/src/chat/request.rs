//! The text, tools and output cap of a request.

use std::collections::HashSet;

use baluster_chat::hooks::{Kind, OfferedTool};
use baluster_chat::json::Json;
use baluster_chat::wire::{OutputCap, Place, Slots, ToolFilter, offer, remove_fields};
use baluster_chat::{Adjustment, Error, Role};

use crate::common::{
    narrow_choice, share_ceiling, tool_name, walk_content, walk_setting, walk_tools,
};

const CAPS: [&str; 2] = ["max_completion_tokens", "max_tokens"];

/// OpenAI's reasoning models reject the old spelling, and Ollama ignores the new one.
pub(super) fn default_cap_field(cap: &OutputCap) -> &'static str {
    if cap.own_endpoint { "max_tokens" } else { "max_completion_tokens" }
}

pub(super) fn cap_output(
    request: &mut Json,
    cap: &OutputCap,
    adjusted: &mut Vec<Adjustment>,
) -> Result<u64, Error> {
    let (choices, each) = share_ceiling(request, &CAPS, cap.ceiling, adjusted)?;
    let asked = CAPS.map(|field| request[field].as_u64());
    if let Some(field) = &cap.field {
        CAPS.iter().filter(|other| *other != field).for_each(|other| _ = request.remove(other));
        request.set(field, each);
    } else if asked == [None, None] {
        request.set(default_cap_field(cap), each);
    } else {
        return Ok(choices * asked.into_iter().flatten().max().unwrap_or(each));
    }
    Ok(choices * each)
}

pub(super) fn walk<'a>(request: &'a mut Json, slots: &mut Slots<'a>) {
    for (key, value) in request.members_mut() {
        match key {
            "messages" => {
                for (index, message) in value.items_mut().iter_mut().enumerate() {
                    let role = Role::of_message(message["role"].text());
                    walk_message(Place::message(role, index), message, slots);
                }
            }
            "tools" | "functions" => walk_tools(Place::DEFINITION, value, slots),
            "prediction" => slots.fields(Place::METADATA, value),
            _ => walk_setting(key, value, slots),
        }
    }
}

/// A message of a request or of an answer.
pub(super) fn walk_message<'a>(place: Place, message: &'a mut Json, slots: &mut Slots<'a>) {
    for (key, value) in message.members_mut() {
        match key {
            "content" | "refusal" => walk_content(place, value, slots),
            "reasoning" | "reasoning_content" => slots.all(place.of(Kind::Reasoning), value),
            "name" => slots.all(place.of(Kind::Metadata), value),
            "annotations" => slots.fields(place.of(Kind::Document), value),
            "function_call" => walk_arguments(place, value, slots),
            "tool_calls" => {
                for (_, invocation) in value.items_mut().iter_mut().flat_map(Json::members_mut) {
                    walk_arguments(place, invocation, slots);
                }
            }
            "audio" if !value.is_null() => {
                slots.opaque += 1;
                walk_audio(place, value, slots);
            }
            "images" => slots.opaque += value.items().len(),
            _ => {}
        }
    }
}

fn walk_arguments<'a>(place: Place, invocation: &'a mut Json, slots: &mut Slots<'a>) {
    for (_, value) in
        invocation.members_mut().filter(|(key, _)| matches!(*key, "arguments" | "input"))
    {
        slots.all(place.of(Kind::ToolArguments), value);
    }
}

fn walk_audio<'a>(place: Place, audio: &'a mut Json, slots: &mut Slots<'a>) {
    for (key, value) in audio.members_mut() {
        match key {
            "transcript" => slots.all(place, value),
            "data" => slots.copies.push(value),
            _ => {}
        }
    }
}

pub(super) fn retain_tools(
    request: &mut Json,
    keep: &mut ToolFilter<'_>,
    adjusted: &mut Vec<Adjustment>,
) {
    let mut any_left = false;
    for (list, choice) in [("tools", "tool_choice"), ("functions", "function_call")] {
        let mut left = HashSet::new();
        request.retain_at(list, |tool| {
            let run_by_provider = !matches!(tool["type"].text(), "" | "function" | "custom");
            // A name on a built-in tool would let it pass for another.
            let name =
                if run_by_provider { tool["type"].text() } else { tool_name(tool) }.to_owned();
            let stays = keep(offer(tool, name.clone(), run_by_provider));
            left.extend(stays.then_some(name));
            stays
        });
        if left.is_empty() {
            request.remove(list);
        }
        if request.get_mut(choice).is_some_and(|value| !narrow_choice(value, &left)) {
            remove_fields(request, &[choice], adjusted);
        }
        any_left |= !left.is_empty();
    }
    if !any_left {
        request.remove("parallel_tool_calls");
    }
    if !request["web_search_options"].is_null() && !keep(OfferedTool::new("web_search", true)) {
        request.remove("web_search_options");
    }
}
