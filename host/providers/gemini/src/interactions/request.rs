//! The admission and the output cap of a request.

use baluster_chat::api::{
    OutputCap, check_shape, options_among, refuse_respelled, refuse_server_state,
};
use baluster_chat::json::Json;
use baluster_chat::{Adjustment, Error, object};

use crate::spelling::list;

pub(super) const CONFIG: &str = "generation_config";
const MAX_TOKENS: &str = "max_output_tokens";
const STATE: [&str; 3] = ["previous_interaction_id", "cached_content", "continuation_token"];
/// Google's servers also take these in camel case, which the pipeline would not see.
const GOVERNED: [&str; 16] = [
    "model",
    "agent",
    "input",
    "tools",
    "stream",
    "background",
    "webhook_config",
    "environment",
    "environment_id",
    "system_instruction",
    "response_modalities",
    "response_format",
    "added_tools",
    "tool_choice",
    CONFIG,
    MAX_TOKENS,
];

pub(super) fn admit(request: &Json, allow_server_state: bool) -> Result<(), Error> {
    let invalid = |problem: &str| Err(Error::InvalidRequest(problem.into()));
    check_shape(request, &["tools"], &[])?;
    let governed = [&GOVERNED[..], &STATE].concat();
    let parts = [request, &request[CONFIG], &request["environment"]];
    for object in parts.into_iter().chain(list(&request["input"])) {
        refuse_respelled(object, &governed)?;
    }
    if !request[CONFIG].is_null() && !request[CONFIG].is_object() {
        return invalid("generation_config must be a JSON object");
    }
    let input = &request["input"];
    let is_input = input.is_string() || list(input).iter().all(Json::is_object);
    if !is_input || list(input).is_empty() && request["continuation_token"].is_null() {
        return invalid("input must be a text, a content, or an array of contents or of steps");
    }
    if !request["agent"].is_null() {
        let problem = "an agent chooses its own model and tools; name a model in its place";
        return Err(Error::ModelNotAllowed(problem.into()));
    }
    if request["background"].is_true() || !request["webhook_config"].is_null() {
        return invalid(
            "background and webhook_config deliver the answer around the guardrails; leave them out",
        );
    }
    if allow_server_state {
        return Ok(());
    }
    refuse_server_state(request, &STATE)?;
    let environment = &request["environment"];
    let kept = environment.as_str().filter(|name| *name != "remote");
    let state = object! {"environment": kept.or(environment["environment_id"].as_str())};
    refuse_server_state(&state, &["environment"])
}

/// Thinking counts towards the cap.
pub(super) fn cap_output(
    request: &mut Json,
    ceiling: u64,
    adjusted: &mut Vec<Adjustment>,
) -> Result<u64, Error> {
    let config = request.entry(CONFIG);
    // Zero is how this API leaves a number out.
    let asked = OutputCap::clamp(config, &[MAX_TOKENS], ceiling, adjusted)?.filter(|it| *it > 0);
    let limit = asked.unwrap_or(ceiling);
    OutputCap::set(config, MAX_TOKENS, limit, adjusted);
    Ok(limit)
}

pub(super) fn options(request: &Json) -> Json {
    let mut options =
        options_among(&request[CONFIG], &["tool_choice", "stop_sequences", "thinking_level"]);
    options.set_some("labels", Some(&request["labels"]).filter(|labels| !labels.is_null()));
    options
}

pub(super) fn asks_for_json(request: &Json) -> bool {
    let types = list(&request["response_format"]).iter().map(|format| &format["mime_type"]);
    types.chain([&request["response_mime_type"]]).any(|name| name.text().ends_with("json"))
}

pub(super) fn refuse_speech(request: &Json) -> Result<(), Error> {
    let formats = list(&request["response_format"]).iter().map(|format| &format["type"]);
    let mut kinds = formats.chain(list(&request["response_modalities"]));
    if kinds.any(|kind| kind.text().eq_ignore_ascii_case("audio")) {
        let problem = "answer guardrails cannot read a spoken answer; take audio out of \
                       response_modalities and response_format";
        return Err(Error::InvalidRequest(problem.into()));
    }
    Ok(())
}
