//! How a case writes messages and tools.

use baluster::{Message, Part, Role, Tool, ToolCall};
use serde::Deserialize;
use toml::Value;

/// A message, or a tool call with its result.
#[derive(Deserialize)]
#[serde(try_from = "Keys")]
pub(super) enum Entry {
    Text(Role, String),
    Tool { name: String, arguments: String, result: Option<String> },
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Keys {
    role: Option<Role>,
    text: Option<String>,
    tool: Option<String>,
    arguments: Option<Value>,
    result: Option<Value>,
}

impl TryFrom<Keys> for Entry {
    type Error = &'static str;

    fn try_from(keys: Keys) -> Result<Self, Self::Error> {
        match keys {
            Keys { role, text: Some(text), tool: None, arguments: None, result: None }
                if role != Some(Role::Tool) =>
            {
                Ok(Self::Text(role.unwrap_or(Role::User), text))
            }
            Keys { role: None, text: None, tool: Some(name), arguments, result } => {
                Ok(Self::Tool {
                    name,
                    arguments: arguments.as_ref().map_or("{}".into(), as_json),
                    result: result.as_ref().map(as_json),
                })
            }
            _ => Err(
                "write a message as { role, text }, and a tool's call and result as { tool, arguments, result }",
            ),
        }
    }
}

/// A string is passed as it is, so that a case can hold invalid JSON.
pub(super) fn as_json(value: &Value) -> String {
    value.as_str().map_or_else(|| serde_json::to_string(value).unwrap_or_default(), Into::into)
}

pub(super) fn messages(entries: &[Entry]) -> Vec<Message> {
    let mut messages = Vec::new();
    for (index, entry) in entries.iter().enumerate() {
        match entry {
            Entry::Text(role, text) => messages.push(Message::new(*role, text)),
            Entry::Tool { name, arguments, result } => {
                let id = format!("call_{index}");
                let call = Part::ToolCall(ToolCall::new(&id, name, arguments));
                messages.push(Message::of_parts(Role::Assistant, vec![call]));
                messages.extend(result.as_ref().map(|text| Message::tool_result(id, text)));
            }
        }
    }
    messages
}

/// A line or more for each part, to compare and to show.
pub(super) fn transcript(messages: &[Message]) -> String {
    let lines = messages.iter().flat_map(|message| {
        message.parts.iter().map(|part| match part {
            Part::ToolCall(call) => format!("{}: {}\n", call.name, tidy(&call.arguments)),
            Part::ToolResult { text, .. } => format!("result: {}\n", tidy(text)),
            other => {
                format!("{}: {}\n", message.role.as_str(), other.as_text().unwrap_or_default())
            }
        })
    });
    lines.collect()
}

/// JSON in one spelling, and any other text as it is.
pub(super) fn tidy(text: &str) -> String {
    let Ok(mut json) = serde_json::from_str::<serde_json::Value>(text) else { return text.into() };
    json.sort_all_objects();
    json.to_string()
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Definition {
    name: String,
    #[serde(default)]
    description: String,
    #[serde(default)]
    schema: serde_json::Value,
}

impl Definition {
    pub(super) fn tool(&self) -> Tool {
        Tool::new(&self.name, &self.description, self.schema.clone())
    }
}
