//! The admission and output cap of a request.

use baluster_chat::api::{OutputCap, check_shape, refuse_server_state};
use baluster_chat::json::Json;
use baluster_chat::{Adjustment, Error, object};

/// The API refuses a smaller thinking budget.
const LEAST_BUDGET: u64 = 1024;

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
    let fallbacks = &request["fallbacks"];
    let others = fallbacks
        .items()
        .iter()
        .chain(request["tools"].items().iter().filter(|tool| is_advisor(tool)));
    // `models` and `preset` are OpenRouter's.
    if fallbacks.as_str().is_some()
        || !request["preset"].is_null()
        || request["models"].items().iter().any(|other| *other != request["model"])
        || others.into_iter().any(|other| other["model"] != request["model"])
    {
        let problem = "fallbacks, models, preset and the advisor tool may name no other model than the pinned one";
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
    fit_thinking(request, asked, limit, ceiling, adjusted)?;
    for fallback in request.items_at("fallbacks") {
        let asked = fallback["max_tokens"].as_u64().or(asked);
        let limit =
            OutputCap::clamp(fallback, &["max_tokens"], ceiling, adjusted)?.unwrap_or(limit);
        fit_thinking(fallback, asked, limit, ceiling, adjusted)?;
    }
    for advisor in request.items_at("tools").iter_mut().filter(|tool| is_advisor(tool)) {
        let limit = OutputCap::clamp(advisor, &["max_tokens"], ceiling, adjusted)?;
        advisor.set("max_tokens", limit.unwrap_or(ceiling));
    }
    Ok(limit)
}

/// A budget must be below `max_tokens`. With interleaved thinking a caller may set it higher on
/// purpose, which stands as long as nothing passes the ceiling.
fn fit_thinking(
    holder: &mut Json,
    asked: Option<u64>,
    limit: u64,
    ceiling: u64,
    adjusted: &mut Vec<Adjustment>,
) -> Result<(), Error> {
    let Some(budget) = holder["thinking"]["budget_tokens"].as_u64() else { return Ok(()) };
    if budget < limit || asked == Some(limit) && budget < ceiling {
        return Ok(());
    }
    if limit <= LEAST_BUDGET {
        return Err(Error::InvalidRequest(format!(
            "thinking needs more than {LEAST_BUDGET} output tokens and this call has {limit}; \
             raise max_tokens and the model's max_output_tokens, or turn thinking off"
        )));
    }
    OutputCap::clamp(holder.entry("thinking"), &["budget_tokens"], limit - 1, adjusted).map(drop)
}

/// Leaves out all thinking from a message on, and any message that held nothing else.
pub(crate) fn drop_thinking(request: &mut Json, from_message: usize) -> usize {
    let (mut dropped, mut positions) = (0, 0..);
    request.retain_at("messages", |message| {
        if positions.next() < Some(from_message) {
            return true;
        }
        let before = message["content"].items().len();
        message.retain_at("content", |block| {
            !matches!(block["type"].text(), "thinking" | "redacted_thinking")
        });
        let after = message["content"].items().len();
        dropped += before - after;
        after > 0 || before == 0
    });
    dropped
}
