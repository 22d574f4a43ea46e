//! The admission, tools and output cap of a request.

use std::collections::HashSet;

use baluster_chat::api::{
    OutputCap, ToolFilter, check_shape, offer, refuse_server_state, remove_fields,
};
use baluster_chat::json::Json;
use baluster_chat::{Adjustment, Error, object};

use crate::common::{
    GOVERNED, narrow_choice, refuse_background, refuse_other_models, retain_web_search,
    share_ceiling, tool_name,
};

/// The API refuses a lower `max_output_tokens`.
const LEAST_CAP: u64 = 16;

pub(super) fn admit(request: &Json, allow_server_state: bool) -> Result<(), Error> {
    check_shape(request, &["tools"], GOVERNED)?;
    refuse_background(request)?;
    refuse_other_models(request)?;
    if !matches!(request["input"], Json::Null | Json::String(_)) {
        check_shape(request, &["input"], &[])?;
    }
    if !request["messages"].is_null() {
        return Err(Error::InvalidRequest(
            "this API takes its conversation in input, not messages".into(),
        ));
    }
    if allow_server_state {
        return Ok(());
    }
    refuse_server_state(
        request,
        &["previous_response_id", "conversation", "prompt", "multi_agent"],
    )?;
    let refers = |item: &Json| {
        item["type"].text() == "item_reference"
            || item["type"].is_null() && item["role"].is_null() && !item["id"].is_null()
    };
    let reuses = |tool: &Json| {
        tool["container"].as_str().is_some() || !tool["environment"]["container_id"].is_null()
    };
    let state = object! {
        "item_reference": request["input"].items().iter().any(refers).then_some(true),
        "container": request["tools"].items().iter().any(reuses).then_some(true),
    };
    refuse_server_state(&state, &["item_reference", "container"])
}

pub(super) fn cap_output(
    request: &mut Json,
    cap: &OutputCap,
    adjusted: &mut Vec<Adjustment>,
) -> Result<u64, Error> {
    let (choices, each) = share_ceiling(request, &["max_output_tokens"], cap.ceiling, adjusted)?;
    if cap.ceiling / choices < LEAST_CAP {
        return Err(Error::InvalidRequest(format!(
            "the Responses API needs {LEAST_CAP} output tokens or more; raise the model's max_output_tokens"
        )));
    }
    OutputCap::clamp(request, &["max_completion_tokens", "max_tokens"], each, adjusted)?;
    OutputCap::set(request, "max_output_tokens", each, adjusted);
    Ok(choices * each)
}

pub(super) fn retain_tools(
    request: &mut Json,
    keep: &mut ToolFilter<'_>,
    adjusted: &mut Vec<Adjustment>,
) {
    let mut left = HashSet::new();
    if !retain_list(request, "tools", keep, &mut left) {
        request.remove("tools");
    }
    request.retain_at("input", |item| match item["type"].text() {
        "additional_tools" => retain_list(item, "tools", keep, &mut left),
        "tool_search_output" | "configuration_update" => {
            retain_list(item, "tools", keep, &mut left);
            if let Some(update) = item.get_mut("tools") {
                ["replace", "add"]
                    .into_iter()
                    .for_each(|list| _ = retain_list(update, list, keep, &mut left));
            }
            true
        }
        _ => true,
    });
    if request.get_mut("tool_choice").is_some_and(|choice| !narrow_choice(choice, &left)) {
        remove_fields(request, &["tool_choice"], adjusted);
    }
    if left.is_empty() {
        request.remove("parallel_tool_calls");
    }
    retain_web_search(request, keep);
}

/// Returns whether any tool is left in the list.
fn retain_list(
    holder: &mut Json,
    list: &str,
    keep: &mut ToolFilter<'_>,
    left: &mut HashSet<String>,
) -> bool {
    holder.retain_at(list, |tool| {
        let kind = tool["type"].text().to_owned();
        if kind == "namespace" {
            let marked = offer(tool, String::new(), false).consequential;
            tool.items_at("tools")
                .iter_mut()
                .filter(|_| marked)
                .for_each(|tool| tool.set("x-consequential", true));
            return retain_list(tool, "tools", keep, left);
        }
        let run_by_client =
            matches!(kind.as_str(), "" | "function" | "custom" | "local_shell" | "apply_patch")
                || kind.starts_with("computer")
                || kind == "shell" && matches!(tool["environment"]["type"].text(), "" | "local")
                || tool["execution"].text() == "client";
        // A name on a built-in tool would let it pass for another.
        let named = matches!(kind.as_str(), "" | "function" | "custom");
        let name = if named { tool_name(tool).to_owned() } else { kind };
        let stays = keep(offer(tool, name.clone(), !run_by_client));
        left.extend(stays.then_some(name));
        stays
    });
    !holder[list].items().is_empty()
}
