//! Stands in for `host.rs` in native tests.

use serde_json::Value;

use crate::{Ending, Segment, ToolDefinition, ToolUse};

pub(crate) fn get(_name: &str) -> Option<String> {
    None
}

pub(crate) fn flag(_rule: &str, _score: f64) {}

pub(crate) fn log(message: &str) {
    eprintln!("{message}");
}

pub(crate) fn texts() -> Vec<Segment> {
    Vec::new()
}

pub(crate) fn tool_uses() -> Vec<ToolUse> {
    Vec::new()
}

pub(crate) fn tools() -> Vec<ToolDefinition> {
    Vec::new()
}

pub(crate) fn options() -> Value {
    Value::Object(serde_json::Map::new())
}

pub(crate) fn ending() -> Option<Ending> {
    None
}

pub(crate) fn send(_: &str, _: &str, _: &[(&str, &str)], _: &str) -> Result<(u16, String), String> {
    Err("only a component has an http grant; run this with `baluster plugin test`".into())
}
