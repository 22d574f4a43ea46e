//! A request, as a host writes it for any vendor.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{Caller, PromptIdentity};

/// What a host asks of a model. No field can loosen a rule of the pipeline.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Request {
    /// If set, it must be the model that the pipeline is pinned to.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub model: Option<String>,
    /// A prompt contract's system text. It is inspected like any system text unless `prompt` is set.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub instructions: Option<String>,
    /// The conversation so far.
    pub messages: Vec<Message>,
    /// The tools to offer, if the policies allow them.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub tools: Vec<Tool>,
    /// Dropped if it can no longer be honoured.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tool_choice: Option<ToolChoice>,
    /// Lowered to the model's `max_output_tokens`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_output_tokens: Option<u32>,
    /// The sampling temperature.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub temperature: Option<f64>,
    /// A JSON Schema that the whole answer must meet.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub schema: Option<Value>,
    /// Top-level fields of the vendor's own API. They are bounded and inspected like the rest.
    #[serde(skip_serializing_if = "serde_json::Map::is_empty")]
    pub options: serde_json::Map<String, Value>,
    /// The tools that a person has confirmed for this very request.
    #[serde(skip)]
    pub confirmed_tools: Vec<String>,
    /// Who is asking.
    #[serde(skip)]
    pub caller: Option<Arc<Caller>>,
    /// Set by applying a prompt contract.
    #[serde(skip)]
    pub prompt: Option<Arc<PromptIdentity>>,
    /// Headers for the provider. No plugin reads them, and none may hold a login.
    #[serde(skip)]
    pub headers: Vec<(String, String)>,
}

impl Request {
    /// A request with one user message.
    pub fn user(text: impl Into<String>) -> Self {
        Self::default().message(Message::new(Role::User, text))
    }

    /// Appends a message.
    #[must_use]
    pub fn message(mut self, message: Message) -> Self {
        self.messages.push(message);
        self
    }

    /// Offers a tool.
    #[must_use]
    pub fn tool(mut self, tool: Tool) -> Self {
        self.tools.push(tool);
        self
    }

    /// Confirms a tool for this request.
    #[must_use]
    pub fn confirm(mut self, tool: impl Into<String>) -> Self {
        self.confirmed_tools.push(tool.into());
        self
    }

    /// Asks for at most this many output tokens.
    #[must_use]
    pub fn max_output_tokens(mut self, tokens: u32) -> Self {
        self.max_output_tokens = Some(tokens);
        self
    }

    /// Sets the sampling temperature.
    #[must_use]
    pub fn temperature(mut self, temperature: f64) -> Self {
        self.temperature = Some(temperature);
        self
    }

    /// Demands an answer that meets a JSON Schema.
    #[must_use]
    pub fn schema(mut self, schema: Value) -> Self {
        self.schema = Some(schema);
        self
    }

    /// Sets a top-level field of the vendor's own API.
    #[must_use]
    pub fn option(mut self, name: impl Into<String>, value: impl Into<Value>) -> Self {
        self.options.insert(name.into(), value.into());
        self
    }

    /// Adds a header for the provider.
    #[must_use]
    pub fn header(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.headers.push((name.into(), value.into()));
        self
    }

    /// Says who is asking.
    #[must_use]
    pub fn caller(mut self, caller: impl Into<Arc<Caller>>) -> Self {
        self.caller = Some(caller.into());
        self
    }
}

/// Who speaks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Role {
    /// A prompt contract. A message with this role counts as `System`.
    Instructions,
    /// The application.
    System,
    /// The person.
    User,
    /// The model.
    Assistant,
    /// A tool's result.
    Tool,
}

impl Role {
    /// Its name in settings and in the plugin interface.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Instructions => "instructions",
            Self::System => "system",
            Self::User => "user",
            Self::Assistant => "assistant",
            Self::Tool => "tool",
        }
    }

    /// The role of a message on the wire. An unknown one gets the scrutiny of `User`.
    pub fn of_message(name: &str) -> Self {
        match name {
            "system" | "developer" | "instructions" => Self::System,
            "assistant" => Self::Assistant,
            "tool" | "function" => Self::Tool,
            _ => Self::User,
        }
    }
}

/// One turn of a conversation.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Message {
    /// Who speaks.
    pub role: Role,
    /// What they say.
    pub parts: Vec<Part>,
}

impl Message {
    /// A message of plain text.
    pub fn new(role: Role, text: impl Into<String>) -> Self {
        Self::of_parts(role, vec![Part::Text { text: text.into() }])
    }

    /// A message of any parts.
    pub fn of_parts(role: Role, parts: Vec<Part>) -> Self {
        Self { role, parts }
    }

    /// The result of a tool call.
    pub fn tool_result(call_id: impl Into<String>, text: impl Into<String>) -> Self {
        Self::of_parts(
            Role::Tool,
            vec![Part::ToolResult { call_id: call_id.into(), text: text.into() }],
        )
    }

    /// Tells the model that a tool call has failed.
    pub fn tool_error(call_id: impl Into<String>, text: impl Into<String>) -> Self {
        let (call_id, text) = (call_id.into(), text.into());
        Self::of_parts(Role::Tool, vec![Part::ToolError { call_id, text }])
    }

    /// Its text parts, joined.
    pub fn text(&self) -> String {
        self.parts.iter().filter_map(Part::as_text).collect()
    }
}

/// A piece of a message or an answer.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
#[non_exhaustive]
pub enum Part {
    /// Ordinary text.
    Text {
        /// The text.
        text: String,
    },
    /// The model declines.
    Refusal {
        /// Its explanation.
        text: String,
    },
    /// The model's reasoning.
    Reasoning {
        /// The reasoning.
        text: String,
        /// With one, the text is never edited.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        signature: Option<String>,
    },
    /// The model calls a tool.
    ToolCall(ToolCall),
    /// What a tool returned.
    ToolResult {
        /// The call that it answers.
        call_id: String,
        /// Text or JSON.
        text: String,
    },
    /// A tool failed, or was not allowed to run.
    ToolError {
        /// The call that it answers.
        call_id: String,
        /// What went wrong, for the model to read.
        text: String,
    },
    /// A block in the vendor's own shape, such as an image.
    Vendor {
        /// The block.
        block: Value,
    },
}

impl Part {
    /// The text of a [`Part::Text`].
    pub fn as_text(&self) -> Option<&str> {
        if let Self::Text { text } = self { Some(text) } else { None }
    }
}

/// A complete call from the model.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ToolCall {
    /// What the result refers to.
    pub id: String,
    /// The tool's name.
    pub name: String,
    /// Usually JSON, but possibly invalid.
    pub arguments: String,
}

impl ToolCall {
    /// A call.
    pub fn new(
        id: impl Into<String>,
        name: impl Into<String>,
        arguments: impl Into<String>,
    ) -> Self {
        Self { id: id.into(), name: name.into(), arguments: arguments.into() }
    }
}

/// A tool that the host runs.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Tool {
    /// Its name.
    pub name: String,
    /// What the model is told about it.
    pub description: String,
    /// A JSON Schema of its arguments.
    pub parameters: Value,
    /// It needs confirmation even where the policies allow it.
    #[serde(default, rename = "x-consequential", skip_serializing_if = "std::ops::Not::not")]
    pub consequential: bool,
}

impl Tool {
    /// A tool that is left to the policies.
    pub fn new(name: impl Into<String>, description: impl Into<String>, parameters: Value) -> Self {
        Self {
            name: name.into(),
            description: description.into(),
            parameters,
            consequential: false,
        }
    }

    /// Marks it as needing confirmation.
    #[must_use]
    pub fn consequential(self) -> Self {
        Self { consequential: true, ..self }
    }
}

/// Whether the model must call a tool.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum ToolChoice {
    /// It decides.
    Auto,
    /// It may not.
    None,
    /// It must call some tool.
    Required,
    /// It must call this one.
    Named(String),
}
