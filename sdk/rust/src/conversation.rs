//! The parts of a call that a hook can ask for.

use serde::Deserialize;
use serde_json::Value;

/// A tool call, and the result that belongs to it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ToolUse {
    /// The call's id.
    pub id: String,
    /// The tool's name. Empty for a result whose call is not in the request.
    pub name: String,
    /// Usually JSON, but possibly invalid.
    pub arguments: String,
    /// The text of its result, if it has been run.
    pub output: Option<String>,
}

impl ToolUse {
    /// A finished call, for a test.
    pub fn new(
        name: impl Into<String>,
        arguments: impl Into<String>,
        output: impl Into<String>,
    ) -> Self {
        Self {
            id: String::new(),
            name: name.into(),
            arguments: arguments.into(),
            output: Some(output.into()),
        }
    }
}

/// A tool that the client has described to the model.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ToolDefinition {
    /// Its name.
    pub name: String,
    /// What the model is told about it.
    pub description: String,
    /// A JSON Schema of its arguments, or null.
    pub schema: Value,
}

/// How an answer ended.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[non_exhaustive]
pub struct Ending {
    /// `stop`, `length`, `tool_calls`, `refusal`, or a reason in the vendor's own words.
    pub finish: String,
    /// The provider's counts.
    pub usage: Usage,
}

/// Token counts. One that the provider did not report is absent.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[non_exhaustive]
pub struct Usage {
    /// All input, cached or not.
    pub input_tokens: Option<u64>,
    /// All output, reasoning included.
    pub output_tokens: Option<u64>,
    /// The input that was read from the provider's prompt cache.
    pub cache_read_tokens: Option<u64>,
    /// The input that was written to it.
    pub cache_write_tokens: Option<u64>,
    /// The output that was reasoning.
    pub reasoning_tokens: Option<u64>,
}
