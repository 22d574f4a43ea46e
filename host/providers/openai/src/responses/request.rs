//! The admission and output cap of a request.

use baluster_chat::api::{OutputCap, check_shape, refuse_server_state};
use baluster_chat::json::Json;
use baluster_chat::{Adjustment, Error, object};

use crate::common::{GOVERNED, refuse_background, refuse_other_models, share_ceiling};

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
        tool["container"].is_string() || !tool["environment"]["container_id"].is_null()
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
