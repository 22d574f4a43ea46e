//! What is known about a component: its hooks, and what it says of itself.

use std::time::Duration;

use baluster_chat::hooks::{Hook, Reading};
use serde::{Deserialize, Serialize};

/// The version of the WIT package `baluster:plugin`.
pub const INTERFACE_VERSION: &str = "0.1.2";

/// What a component is, whatever its settings.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Description {
    /// The name that it gives itself.
    pub name: String,
    /// Its own version.
    pub version: String,
    /// A JSON Schema of its settings.
    pub settings_schema: String,
    /// The SHA-256 of its file, in hex.
    pub digest: String,
    /// The version of `baluster:plugin` that it was built against.
    #[serde(default)]
    pub interface: String,
    /// The hooks that it exports.
    pub exported: Vec<Hook>,
    /// The interfaces that it imports.
    pub imports: Vec<String>,
}

impl Description {
    /// Whether it can ask for the conversation.
    pub fn reads_conversation(&self) -> bool {
        self.imports.iter().any(|import| import.starts_with("baluster:plugin/conversation@"))
    }
}

/// What a component is with its settings.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Profile {
    /// The component.
    pub description: Description,
    /// The hooks that these settings use.
    pub active: Vec<Hook>,
    /// How it reads a stream.
    pub reading: Reading,
    /// How it wants to be called.
    pub declared: Declared,
    /// Why each instance is configured anew, if it is.
    pub no_snapshot: Option<String>,
    /// How long it and its snapshot took to compile, or to come from the compilation cache.
    pub compile_time: Duration,
    /// How long `configure` took.
    pub configure_time: Duration,
}

/// What a plugin has said of itself with `call.declare`.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Declared {
    /// Its answer guardrail runs after masked values are put back.
    pub reads_restored: bool,
    /// Its guardrails run before any other plugin's edits.
    pub judges_first: bool,
    /// Its redactor's edits to a message depend on no other message.
    pub judges_messages_alone: bool,
    /// Its tool policy needs none of the request's text.
    pub judges_tools_alone: bool,
    /// Its redactor and its request guardrail do nothing unless some text matches this.
    pub trigger: Option<String>,
}

impl Declared {
    /// Gives none for a declaration that this host does not know.
    pub(crate) fn add(&mut self, declaration: &str) -> Option<()> {
        match declaration {
            "reads-restored" => self.reads_restored = true,
            "judges-first" => self.judges_first = true,
            "judges-messages-alone" => self.judges_messages_alone = true,
            "judges-tools-alone" => self.judges_tools_alone = true,
            other => self.trigger = Some(other.strip_prefix("trigger:")?.into()),
        }
        Some(())
    }
}
