//! The admission and output cap of a request.

use baluster_chat::api::{OutputCap, check_shape, refuse_respelled, refuse_server_state};
use baluster_chat::json::Json;
use baluster_chat::{Adjustment, Error};

use crate::tables::EXTRA;

/// What the models' makers call the cap, and the number of answers.
const CAPS: [&str; 7] = [
    "maxTokens",
    "max_tokens",
    "max_completion_tokens",
    "max_output_tokens",
    "max_new_tokens",
    "max_gen_len",
    "max_tokens_to_sample",
];
const COUNTS: [&str; 2] = ["n", "num_generations"];
/// In the extra fields, these would get round the pin, the tool gate or server-side state.
const OTHER_MODELS: [&str; 3] = ["model", "models", "fallbacks"];
const OTHER_TOOLS: [&str; 4] = ["toolConfig", "mcp_servers", "functions", "web_search_options"];
const STATE: [&str; 3] = ["container", "conversation", "previous_response_id"];
/// Claude refuses a smaller thinking budget.
const LEAST_BUDGET: u64 = 1024;

pub(crate) fn admit(request: &Json, allow_server_state: bool) -> Result<(), Error> {
    check_shape(request, &["messages", "system"], &[])?;
    let (config, extra) = (&request["toolConfig"], &request[EXTRA]);
    let objects = ["inferenceConfig", "toolConfig", EXTRA];
    for key in objects.into_iter().filter(|key| !request[*key].is_null()) {
        if !request[key].is_object() {
            return Err(Error::InvalidRequest(format!("{key} must be a JSON object")));
        }
        check_shape(&request[key], &["tools"], &[])?;
    }
    let others = ["modelId", "thinking", "toolChoice", "tool_choice", "logprobs"];
    let governed =
        [&objects[..], &CAPS, &COUNTS, &OTHER_MODELS, &OTHER_TOOLS, &STATE, &others].concat();
    for object in [request, &request["inferenceConfig"], config, extra, &extra["inferenceConfig"]] {
        refuse_respelled(object, &governed)?;
    }
    // A stored prompt, named as the model, brings its own messages.
    if request["messages"].items().is_empty() && request["promptVariables"].is_null() {
        return Err(Error::InvalidRequest("messages must hold at least one message".into()));
    }
    let present = |keys: &[&'static str]| keys.iter().copied().find(|key| !extra[*key].is_null());
    let names_a_model = extra["tools"].items().iter().any(|tool| !tool["model"].is_null());
    if let Some(key) = present(&OTHER_MODELS).or(names_a_model.then_some("tools")) {
        return Err(Error::ModelNotAllowed(format!(
            "{EXTRA}.{key} could choose another model than the pinned one; leave it out"
        )));
    }
    if let Some(key) = present(&OTHER_TOOLS) {
        return Err(Error::InvalidRequest(format!(
            "{EXTRA}.{key} would offer tools that no policy has judged; use toolConfig"
        )));
    }
    if allow_server_state { Ok(()) } else { refuse_server_state(extra, &STATE) }
}

pub(crate) fn cap_output(
    request: &mut Json,
    ceiling: u64,
    adjusted: &mut Vec<Adjustment>,
) -> Result<u64, Error> {
    let config = request.entry("inferenceConfig");
    let asked = config["maxTokens"].as_u64();
    let limit = OutputCap::clamp(config, &["maxTokens"], ceiling, adjusted)?.unwrap_or(ceiling);
    OutputCap::set(config, "maxTokens", limit, adjusted);
    let Some(extra) = request.get_mut(EXTRA) else { return Ok(limit) };
    OutputCap::clamp(extra, &CAPS, limit, adjusted)?;
    OutputCap::clamp(extra, &COUNTS, 1, adjusted)?;
    if let Some(config) = extra.get_mut("inferenceConfig") {
        OutputCap::clamp(config, &CAPS, limit, adjusted)?;
    }
    // A budget must be below the cap, unless the caller has set both as they are.
    let most = if asked == Some(limit) { ceiling } else { limit };
    if extra["thinking"]["budget_tokens"].as_u64().is_some_and(|budget| budget >= most) {
        if limit <= LEAST_BUDGET {
            return Err(Error::InvalidRequest(format!(
                "thinking needs more than {LEAST_BUDGET} output tokens and this call has {limit}; \
                 raise maxTokens and the model's max_output_tokens, or turn thinking off"
            )));
        }
        OutputCap::clamp(extra.entry("thinking"), &["budget_tokens"], limit - 1, adjusted)?;
    }
    Ok(limit)
}

/// Filters the blocks of the messages from one on, and drops a message that loses all of them.
/// Gives the number of blocks that went.
pub(crate) fn retain_blocks(
    request: &mut Json,
    from_message: usize,
    keep: impl Fn(&Json) -> bool,
) -> usize {
    let Some(Json::Array(messages)) = request.get_mut("messages") else { return 0 };
    let mut dropped = 0;
    let is_emptied = |message: &mut Json| {
        let had = message["content"].items().len();
        message.retain_at("content", |block| keep(block));
        let has = message["content"].items().len();
        dropped += had - has;
        had > 0 && has == 0
    };
    messages.extract_if(from_message.min(messages.len()).., is_emptied).for_each(drop);
    dropped
}
