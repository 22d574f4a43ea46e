//! Who says a text, and what it is.

use crate::Role;
use crate::hooks::Kind;

/// Whose text a value is, and of what kind.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Origin {
    /// Who speaks.
    pub role: Role,
    /// What the text is.
    pub kind: Kind,
    /// The position of its message.
    pub message: Option<u32>,
}

impl Origin {
    /// The model's own words.
    pub const ANSWER: Self = Self::new(Role::Assistant, Kind::Text);
    /// A request's text, until more is known of it.
    pub const REQUEST: Self = Self::new(Role::User, Kind::Text);
    /// The application's system text.
    pub const SYSTEM: Self = Self::new(Role::System, Kind::Text);
    /// A tool's or an answer's description.
    pub const DEFINITION: Self = Self::new(Role::System, Kind::ToolDefinition);
    /// A request's fields beside its messages.
    pub const METADATA: Self = Self::new(Role::User, Kind::Metadata);

    /// A text outside any message.
    pub const fn new(role: Role, kind: Kind) -> Self {
        Self { role, kind, message: None }
    }

    /// The content of a message.
    pub fn message(role: Role, index: usize) -> Self {
        let kind = if role == Role::Tool { Kind::ToolResult } else { Kind::Text };
        Self { role, kind, message: u32::try_from(index).ok() }
    }

    /// The same speaker and message, for another kind of text.
    #[must_use]
    pub fn of(self, kind: Kind) -> Self {
        Self { kind, ..self }
    }

    /// A tool's result in the same message.
    #[must_use]
    pub fn tool_result(self) -> Self {
        Self { role: Role::Tool, kind: Kind::ToolResult, ..self }
    }
}
