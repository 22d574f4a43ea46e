//! LiteLLM's generic guardrail API, for those who keep that gateway.
//!
//! LiteLLM's own clients can set `additional_provider_specific_params`, so it is never read.

mod calls;

use std::collections::HashMap;

use axum::extract::Request;
use axum::response::Response;
use baluster::hooks::{Decision, OfferedTool, Segment};
use baluster::{Block, Checked, Error, Record, Role, Sample};
use baluster_chat::api::{Contents, ModelCall, Origin, Passage, Rule, write_back};
use baluster_chat::json::Json;
use baluster_chat::native::Native;
use baluster_chat::object;

use crate::{Gateway, respond};

/// Each text of an answer is rehearsed on its own, so their number is bounded.
const MAX_CHOICES: usize = 128;

pub(crate) async fn handle(gateway: &Gateway, request: Request) -> Response {
    let record = gateway.0.baluster.open_record("litellm");
    let response = async {
        let admitted = gateway.admit(request, &record).await?;
        let mut sample = read(&admitted.body)?;
        sample.caller = admitted.identity.caller;
        let call = calls::note(&admitted.body, sample.caller.as_deref(), sample.is_answer);
        sample.model = call.model;
        let tools = &admitted.body["tools"];
        let verdict = match judge(gateway, sample, tools, call.drops_edits, &record).await {
            Err(ref error @ Error::Blocked(ref block)) => {
                record.end(Err(error));
                object! {"action": "BLOCKED", "blocked_reason": block.to_string()}
            }
            other => other?,
        };
        respond::answer(verdict.encode(), admitted.permit)
    };
    respond::finish(response.await, &Native, &record)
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

async fn judge(
    gateway: &Gateway,
    mut sample: Sample,
    tools: &Json,
    drops_edits: bool,
    record: &Record,
) -> Result<Json, Error> {
    let baluster = &gateway.0.baluster;
    // Without a policy here, tools are LiteLLM's business.
    let governs_tools = |plugin: &baluster::PluginSummary| {
        plugin.mode == baluster::Mode::Enforce && plugin.hooks.contains(&"tool-policy")
    };
    if !sample.tools.is_empty() && !baluster.plugins().iter().any(governs_tools) {
        sample.tools.clear();
    }
    // After the given texts come the tools' descriptions, and then the calls' arguments.
    let given = sample.texts.len();
    let descriptions = if sample.is_answer { Vec::new() } else { descriptions(tools) };
    sample.texts.extend(descriptions.iter().map(|it| (Role::System, it.text.as_str().into())));
    let first_arguments = sample.texts.len();
    sample.texts.extend(sample.tool_calls.iter().map(|call| (Role::Tool, call.arguments.clone())));
    if !sample.is_answer {
        sample.tool_calls.clear();
    }

    let mut checked = baluster.check_recorded(&sample, record).await?;
    checked.block.take().map_or(Ok(()), Err)?;
    if checked.decisions.iter().any(|decision| *decision != Decision::Allow) {
        let reason = "the request offers a tool that the policies do not allow";
        return Err(Block::new("baluster", "tool-denied", reason).into());
    }
    let reason = "a tool call's arguments need redaction, which this API cannot do";
    refuse_edits(&checked, first_arguments, reason)?;
    if drops_edits {
        let reason = "the answer needs redaction, which LiteLLM cannot do on this stream; \
                      ask without streaming, or use Chat Completions";
        refuse_edits(&checked, 0, reason)?;
    }

    let texts = &checked.texts[..given];
    let is_edited =
        sample.texts.iter().zip(texts).any(|((_, original), result)| original != result);
    let tools = edited_tools(tools, &descriptions, &checked.texts[given..]);
    let action = if is_edited || tools.is_some() { "GUARDRAIL_INTERVENED" } else { "NONE" };
    let mut verdict = object! {"action": action};
    verdict.set_some("texts", is_edited.then(|| texts.iter().collect::<Json>()));
    verdict.set_some("tools", tools);
    if sample.is_answer {
        verdict.set("stream_holdback_chars", hold_backs(gateway, &sample, texts).await?);
    }
    Ok(verdict)
}

/// Blocks if a text from `first` on was edited.
fn refuse_edits(checked: &Checked, first: usize, reason: &str) -> Result<(), Error> {
    let edit = checked.findings.iter().find(|finding| finding.text >= first && !finding.monitored);
    edit.map_or(Ok(()), |edit| Err(Block::new(&edit.plugin, &edit.rule, reason).into()))
}

fn descriptions(tools: &Json) -> Vec<Passage> {
    let mut passages = Contents::of(tools, Origin::DEFINITION, |_| Rule::TEXT).passages;
    passages.retain(|Passage { origin, key, text, .. }| {
        let mut segment = Segment::new(origin.role, origin.kind, text);
        segment.key = key.as_deref();
        segment.is_editable()
    });
    passages
}

/// The tools with these texts as their descriptions, unless they are the same.
fn edited_tools(tools: &Json, descriptions: &[Passage], texts: &[String]) -> Option<Json> {
    let edited = descriptions.iter().zip(texts).filter(|(old, new)| old.text.as_str() != *new);
    let changes = Vec::from_iter(edited.map(|(old, new)| (old.position, new.as_str().into())));
    let mut tools = (!changes.is_empty()).then(|| tools.clone())?;
    write_back(&mut tools, changes);
    Some(tools)
}

/// LiteLLM does not say whether more will follow, and releases what is held at the end.
async fn hold_backs(gateway: &Gateway, sample: &Sample, results: &[String]) -> Result<Json, Error> {
    let dry_run = gateway.0.baluster.dry_run();
    let mut held = Vec::new();
    for ((_, original), result) in sample.texts.iter().zip(results) {
        let mut stream = Sample::default().streamed(&[original]);
        stream.caller.clone_from(&sample.caller);
        stream.model.clone_from(&sample.model);
        let rehearsal = dry_run.sample(&stream).await?;
        let rest = rehearsal.released.first().and_then(|safe| result.strip_prefix(safe));
        held.push(rest.unwrap_or(result).chars().count());
    }
    Ok(held.into_iter().collect())
}
