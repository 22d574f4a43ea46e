//! LiteLLM's generic guardrail API, for those who keep that gateway.
//!
//! LiteLLM's own clients can set `additional_provider_specific_params`, so it is never read.

use std::collections::HashMap;

use axum::extract::{Request, State};
use axum::response::Response;
use baluster::hooks::{Decision, OfferedTool};
use baluster::{Block, Error, Record, Role, Sample, ToolCall};
use baluster_chat::json::Json;
use baluster_chat::object;
use baluster_chat::wire::ModelCall;
use baluster_openai::ChatCompletions;

use crate::{Gateway, respond};

/// Each text of an answer is rehearsed on its own, so their number is bounded.
const MAX_CHOICES: usize = 128;

pub(crate) async fn handle(State(gateway): State<Gateway>, request: Request) -> Response {
    let record = gateway.0.baluster.open_record("litellm");
    let response = async {
        let admitted = gateway.admit(request, &record).await?;
        let mut sample = read(&admitted.body)?;
        sample.caller = admitted.identity.caller;
        let verdict = match judge(&gateway, sample, &record).await {
            Err(ref error @ Error::Blocked(ref block)) => {
                record.end(Err(error));
                object! {"action": "BLOCKED", "blocked_reason": block.to_string()}
            }
            other => other?,
        };
        respond::answer(verdict.encode(), admitted.permit)
    };
    respond::finish(response.await, &ChatCompletions, &record)
}

fn read(body: &Json) -> Result<Sample, Error> {
    let invalid = |problem: &str| Error::InvalidRequest(problem.into());
    let mut sample = Sample::default();
    sample.is_answer = match body["input_type"].text() {
        "request" => false,
        "response" => true,
        _ => return Err(invalid("input_type must be request or response")),
    };
    if !matches!(body["texts"], Json::Null | Json::Array(_)) {
        return Err(invalid("texts must be a list of strings"));
    }
    // The texts come without roles. One that no message explains, or a user also wrote, is a user's.
    let mut roles = HashMap::new();
    for message in body["structured_messages"].items() {
        let role = Role::of_message(message["role"].text());
        let parts = message["content"].items().iter().map(|part| &part["text"]);
        for text in parts.chain([&message["content"]]).filter_map(Json::as_str) {
            roles
                .entry(text)
                .and_modify(|known| *known = if *known == role { role } else { Role::User })
                .or_insert(role);
        }
    }
    for text in body["texts"].items() {
        let text = text.as_str().ok_or_else(|| invalid("texts must be a list of strings"))?;
        sample.texts.push((roles.get(text).copied().unwrap_or(Role::User), text.into()));
    }
    let call = |call: &Json| {
        ModelCall::for_client(
            call["id"].text(),
            call["function"]["name"].text(),
            &call["function"]["arguments"],
        )
        .call
    };
    sample.tool_calls = body["tool_calls"].items().iter().map(call).collect();
    let tool = |tool: &Json| match tool["function"]["name"].as_str().or(tool["name"].as_str()) {
        Some(name) => OfferedTool::new(name, false),
        None => OfferedTool::new(tool["type"].text(), true),
    };
    sample.tools = body["tools"].items().iter().filter(|_| !sample.is_answer).map(tool).collect();
    if sample.is_answer && sample.texts.len().max(sample.tool_calls.len()) > MAX_CHOICES {
        return Err(Error::TooLarge(format!(
            "a response may have {MAX_CHOICES} texts and as many tool calls"
        )));
    }
    Ok(sample)
}

async fn judge(gateway: &Gateway, mut sample: Sample, record: &Record) -> Result<Json, Error> {
    let baluster = &gateway.0.baluster;
    // Without a policy here, tools are LiteLLM's business.
    let governs_tools = |plugin: &baluster::PluginSummary| {
        plugin.mode == baluster::Mode::Enforce && plugin.hooks.contains(&"tool-policy")
    };
    if !sample.tools.is_empty() && !baluster.plugins().iter().any(governs_tools) {
        sample.tools.clear();
    }
    // Arguments are checked as texts too, to learn whether they would be rewritten.
    let given = sample.texts.len();
    sample.texts.extend(
        sample.tool_calls.iter().map(|ToolCall { arguments, .. }| (Role::Tool, arguments.clone())),
    );
    if !sample.is_answer {
        sample.tool_calls.clear();
    }
    let checked = baluster.check_recorded(&sample, record).await?;
    checked.block.map_or(Ok(()), Err)?;
    if checked.decisions.iter().any(|decision| *decision != Decision::Allow) {
        return Err(Block::new(
            "baluster",
            "tool-denied",
            "the request offers a tool that the policies do not allow",
        )
        .into());
    }
    if let Some(edit) =
        checked.findings.iter().find(|finding| finding.text >= given && !finding.monitored)
    {
        return Err(Block::new(
            &edit.plugin,
            &edit.rule,
            "a tool call's arguments need redaction, which this API cannot do",
        )
        .into());
    }

    let texts = &checked.texts[..given];
    let mut held = Vec::new();
    for ((_, original), result) in sample.texts.iter().zip(texts).filter(|_| sample.is_answer) {
        // LiteLLM does not say whether more will follow, and releases what is held at the end.
        let rehearsal = baluster.rehearse(&[original], sample.caller.clone()).await?;
        let rest = rehearsal.released.first().and_then(|safe| result.strip_prefix(safe));
        held.push(rest.unwrap_or(result).chars().count());
    }
    let unchanged =
        sample.texts.iter().zip(texts).all(|((_, original), result)| original == result);
    let mut verdict = object! {"action": if unchanged { "NONE" } else { "GUARDRAIL_INTERVENED" }};
    verdict.set_some("texts", (!unchanged).then(|| texts.iter().collect::<Json>()));
    verdict.set_some(
        "stream_holdback_chars",
        sample.is_answer.then(|| held.into_iter().collect::<Json>()),
    );
    Ok(verdict)
}
