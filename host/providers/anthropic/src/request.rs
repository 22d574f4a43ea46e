//! The admission and output cap of a request.

use baluster_chat::api::{OutputCap, check_shape, refuse_server_state};
use baluster_chat::json::Json;
use baluster_chat::{Adjustment, Error, object};

pub(crate) fn admit(request: &Json, allow_server_state: bool) -> Result<(), Error> {
    let governed = [
        "max_tokens",
        "system",
        "thinking",
        "tool_choice",
        "metadata",
        "stop_sequences",
        "fallbacks",
        "models",
        "preset",
        "plugins",
    ];
    check_shape(request, &["messages", "tools", "mcp_servers"], &governed)?;
    if request["messages"].items().is_empty() {
        return Err(Error::InvalidRequest("messages must hold at least one message".into()));
    }
    // `models` and `preset` are OpenRouter's.
    if request["fallbacks"].is_string()
        || !request["preset"].is_null()
        || request["models"].items().iter().any(|other| *other != request["model"])
    {
        let problem = "fallbacks, models and preset may name no other model than the pinned one";
        return Err(Error::ModelNotAllowed(problem.into()));
    }
    if allow_server_state {
        return Ok(());
    }
    let container = &request["container"];
    let resumes = request["resumption"]["type"].text() != "disabled";
    let state = object! {
        "container": if container.is_object() { &container["id"] } else { container },
        "thread": &request["thread"],
        "resumption": resumes.then_some(&request["resumption"]),
    };
    refuse_server_state(&state, &["container", "thread", "resumption"])
}

pub(crate) fn other_models(request: &Json) -> Vec<&str> {
    let advisors = request["tools"].items().iter().filter(|tool| is_advisor(tool));
    let others = request["fallbacks"].items().iter().chain(advisors);
    others.map(|other| other["model"].text()).collect()
}

fn is_advisor(tool: &Json) -> bool {
    tool["type"].text().starts_with("advisor")
}

pub(crate) fn cap_output(
    request: &mut Json,
    ceiling: u64,
    adjusted: &mut Vec<Adjustment>,
) -> Result<u64, Error> {
    let asked = request["max_tokens"].as_u64();
    let limit = OutputCap::clamp(request, &["max_tokens"], ceiling, adjusted)?.unwrap_or(ceiling);
    OutputCap::set(request, "max_tokens", limit, adjusted);
    OutputCap::clamp(request, &["n_predict"], limit, adjusted)?;
    OutputCap::clamp(request, &["n", "n_cmpl"], 1, adjusted)?;
    OutputCap::fit_thinking(request, asked, limit, ceiling, adjusted)?;
    for fallback in request.items_at("fallbacks") {
        let asked = fallback["max_tokens"].as_u64().or(asked);
        let limit =
            OutputCap::clamp(fallback, &["max_tokens"], ceiling, adjusted)?.unwrap_or(limit);
        OutputCap::fit_thinking(fallback, asked, limit, ceiling, adjusted)?;
    }
    for advisor in request.items_at("tools").iter_mut().filter(|tool| is_advisor(tool)) {
        let limit = OutputCap::clamp(advisor, &["max_tokens"], ceiling, adjusted)?;
        advisor.set("max_tokens", limit.unwrap_or(ceiling));
    }
    Ok(limit)
}
