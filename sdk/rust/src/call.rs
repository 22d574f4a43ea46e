//! What a plugin can ask of the host.

use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use serde_json::Value;

use crate::{Ending, Segment, ToolDefinition, ToolUse, host};

/// The call that is being inspected. Each part is fetched when it is first asked for.
///
/// A plugin reads the request as the caller sent it. One with a network grant reads it as the
/// provider gets it, so its tool policy, which runs before the redactors, finds everything empty.
#[derive(Clone, Debug, Default)]
pub struct Call {
    given: Vec<(String, String)>,
    texts: OnceLock<Vec<Segment>>,
    tool_uses: OnceLock<Vec<ToolUse>>,
    tools: OnceLock<Vec<ToolDefinition>>,
    options: OnceLock<Value>,
    ending: OnceLock<Option<Ending>>,
    flags: Arc<Mutex<Vec<(String, f64)>>>,
}

impl Call {
    /// Looks up `model`, `provider`, `caller`, `prompt-name`, `prompt-version` or `attribute:NAME`.
    pub fn get(&self, name: &str) -> Option<String> {
        match self.given.iter().rfind(|(given, _)| given == name) {
            Some((_, value)) => Some(value.clone()),
            None => host::get(name),
        }
    }

    /// One of the caller's attributes, such as a role.
    pub fn attribute(&self, name: &str) -> Option<String> {
        self.get(&format!("attribute:{name}"))
    }

    /// The request's texts, in the order that the model reads them. JSON is not taken apart.
    pub fn texts(&self) -> &[Segment] {
        self.texts.get_or_init(host::texts)
    }

    /// The calls in the request's history, then those of this answer that have passed the tool-call
    /// guardrails. One that the provider ran in this answer has an empty output.
    pub fn tool_uses(&self) -> &[ToolUse] {
        self.tool_uses.get_or_init(host::tool_uses)
    }

    /// The tools that the client has described to the model.
    pub fn tools(&self) -> &[ToolDefinition] {
        self.tools.get_or_init(host::tools)
    }

    /// An object with `api`, `stream`, `json` and `max_output_tokens`, and with the request's own
    /// options, such as `temperature` and `tool_choice`, as its API spells them.
    pub fn options(&self) -> &Value {
        self.options.get_or_init(host::options)
    }

    /// How the answer ended. On a stream it is none until the hook call that ends the last text or
    /// holds the last tool call.
    pub fn ending(&self) -> Option<&Ending> {
        self.ending.get_or_init(host::ending).as_ref()
    }

    /// Reports a finding and lets the call go on. The rule is spelled like that of an edit. Each
    /// rule is reported once for a call, with its highest score.
    pub fn flag(&self, rule: &str, score: f64) {
        host::flag(rule, score);
        if cfg!(not(target_arch = "wasm32")) {
            self.flags.lock().unwrap_or_else(PoisonError::into_inner).push((rule.into(), score));
        }
    }
}

/// For native tests, which have no host.
impl Call {
    /// Sets a fact, under a name that [`get`](Self::get) takes.
    #[must_use]
    pub fn with(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.given.push((name.into(), value.into()));
        self
    }

    /// Sets the [`texts`](Self::texts) and the [`tool_uses`](Self::tool_uses).
    #[must_use]
    pub fn with_history(self, texts: Vec<Segment>, tool_uses: Vec<ToolUse>) -> Self {
        Self { texts: texts.into(), tool_uses: tool_uses.into(), ..self }
    }

    /// What has been flagged.
    pub fn flags(&self) -> Vec<(String, f64)> {
        self.flags.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }
}

/// Writes a note that the `baluster plugin` commands show.
///
/// Prefer it to `eprintln!` in [`configure`](crate::Plugin::configure): printing there keeps a WASI
/// handle open, and the host must then configure every instance instead of using a snapshot.
pub fn log(message: &str) {
    host::log(message);
}
