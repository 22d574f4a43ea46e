//! The host's functions, in the SDK's types. A component imports only those that it calls.

use serde_json::Value;

pub(crate) use crate::guest::base::baluster::plugin::call::{flag, get};
pub(crate) use crate::guest::base::baluster::plugin::logging::log;
use crate::guest::base::baluster::plugin::{conversation, http};
use crate::guest::lift_segment;
use crate::{Ending, Segment, ToolDefinition, ToolUse};

pub(crate) fn texts() -> Vec<Segment> {
    conversation::texts().into_iter().enumerate().map(lift_segment).collect()
}

pub(crate) fn tool_uses() -> Vec<ToolUse> {
    let lift = |conversation::ToolUse { id, name, arguments, output }| ToolUse {
        id,
        name,
        arguments,
        output,
    };
    conversation::tool_uses().into_iter().map(lift).collect()
}

pub(crate) fn tools() -> Vec<ToolDefinition> {
    let lift = |conversation::ToolDefinition { name, description, schema }| ToolDefinition {
        name,
        description,
        schema: serde_json::from_str(&schema).unwrap_or_default(),
    };
    conversation::tools().into_iter().map(lift).collect()
}

pub(crate) fn options() -> Value {
    serde_json::from_str(&conversation::options()).unwrap_or_default()
}

pub(crate) fn ending() -> Option<Ending> {
    serde_json::from_str(&conversation::ending()?).ok()
}

pub(crate) fn send(
    method: &str,
    url: &str,
    headers: &[(&str, &str)],
    body: &str,
) -> Result<(u16, String), String> {
    let headers = Vec::from_iter(headers.iter().map(|&(name, value)| (name.into(), value.into())));
    http::send(method, url, &headers, body).map(|response| (response.status, response.body))
}
