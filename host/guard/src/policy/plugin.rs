//! One loaded plugin.

use std::sync::Arc;
use std::time::Duration;

use baluster_chat::hooks::{
    AnswerGuardrail, Extractor, Hook, Reading, Redactor, RequestGuardrail, ToolCallGuardrail,
    ToolPolicy,
};

use super::scope::PluginScope;
use crate::config::Pattern;
use crate::loading::Source;
use crate::text::EditCache;

/// Whether a plugin's results count.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Mode {
    /// They are applied.
    #[default]
    Enforce,
    /// They are recorded, and nothing changes, even when the plugin fails.
    Monitor,
}

impl Mode {
    /// Its name in settings, metrics and the audit log.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Enforce => "enforce",
            Self::Monitor => "monitor",
        }
    }
}

/// A plugin in force.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct PluginSummary {
    /// Its file name without the ending, or the name that the host gave it.
    pub name: Arc<str>,
    /// The name and version that its component gives itself. Absent for native code.
    pub component: Option<String>,
    /// The SHA-256 of its component. Absent for native code.
    pub digest: Option<String>,
    /// A hash of its component and its settings file, which changes whenever either says something else.
    pub policy: Option<String>,
    /// Whether its results count.
    pub mode: Mode,
    /// It monitors beside an enforcing plugin of the same component, and sees what that one sees.
    pub is_candidate: bool,
    /// The text of the answer that stands in for its blocks.
    pub reply: Option<String>,
    /// Its active hooks, by interface name.
    pub hooks: Vec<&'static str>,
    /// How it reads a stream, if it reads answers.
    pub reading: Option<Reading>,
    /// The bytes held back for it when it reads by window.
    pub window: usize,
    /// Its masks are restored in the answer.
    pub restores: bool,
    /// A failure skips it, and does not fail the call.
    pub skipped_on_error: bool,
    /// It has an `http` grant.
    pub networked: bool,
    /// Why each instance is configured anew, if it is.
    pub no_snapshot: Option<String>,
    /// How long it took to compile, or to come from the cache, when it was last configured.
    pub compile_time: Duration,
    /// How long its `configure` took.
    pub configure_time: Duration,
}

pub(crate) const DEFAULT_WINDOW: usize = 256;

/// A host's own implementation of one hook.
#[expect(missing_docs, reason = "each is named after its trait")]
pub enum NativeHook {
    Redactor(Arc<dyn Redactor>),
    RequestGuardrail(Arc<dyn RequestGuardrail>),
    AnswerGuardrail(Arc<dyn AnswerGuardrail>),
    ToolPolicy(Arc<dyn ToolPolicy>),
    ToolCallGuardrail(Arc<dyn ToolCallGuardrail>),
    Extractor(Arc<dyn Extractor>),
}

/// A plugin's hooks, and how they are applied.
#[derive(Clone, Default)]
pub struct Plugin {
    /// What is known about it.
    pub summary: PluginSummary,
    /// The calls that it runs on.
    pub scope: PluginScope,
    pub(crate) redactor: Option<Arc<dyn Redactor>>,
    pub(crate) request_guardrail: Option<Arc<dyn RequestGuardrail>>,
    pub(crate) answer_guardrail: Option<Arc<dyn AnswerGuardrail>>,
    pub(crate) tool_policy: Option<Arc<dyn ToolPolicy>>,
    pub(crate) tool_call_guardrail: Option<Arc<dyn ToolCallGuardrail>>,
    pub(crate) extractor: Option<Arc<dyn Extractor>>,
    /// It can ask for the conversation. Native code always can.
    pub(crate) reads_conversation: bool,
    /// Its guardrails run before any other plugin's edits.
    pub(crate) judges_first: bool,
    /// Its redactor has declared that its edits to a message depend on no other.
    pub(crate) judges_messages_alone: bool,
    /// Present for such a redactor, unless the operator has turned it off.
    pub(crate) edit_cache: Option<Arc<EditCache>>,
    /// Its tool policy has declared that it needs none of the request's text.
    pub(crate) judges_tools_alone: bool,
    /// Its `settings.allow`, in the form that [`comparable`] gives.
    pub(crate) allowed: Vec<Pattern>,
    /// What it was loaded from. Absent for native code.
    pub(crate) source: Option<Source>,
    pub(crate) settings_schema: String,
    /// It has a granted folder, so a reload loads it again even if its own files are the same.
    pub(crate) reads_files: bool,
    /// Its place in the order, before candidates are moved.
    pub(crate) position: usize,
}

impl Plugin {
    /// A plugin that is one native hook.
    pub fn native(name: &str, hook: NativeHook) -> Self {
        let mut plugin = Self { reads_conversation: true, ..Self::default() };
        let kind = match hook {
            NativeHook::Redactor(hook) => {
                plugin.redactor = Some(hook);
                Hook::RequestRedactor
            }
            NativeHook::RequestGuardrail(hook) => {
                plugin.request_guardrail = Some(hook);
                Hook::RequestGuardrail
            }
            NativeHook::AnswerGuardrail(hook) => {
                plugin.summary.reading = Some(hook.reading());
                plugin.answer_guardrail = Some(hook);
                Hook::AnswerGuardrail
            }
            NativeHook::ToolPolicy(hook) => {
                plugin.tool_policy = Some(hook);
                Hook::ToolPolicy
            }
            NativeHook::ToolCallGuardrail(hook) => {
                plugin.tool_call_guardrail = Some(hook);
                Hook::ToolCallGuardrail
            }
            NativeHook::Extractor(hook) => {
                plugin.extractor = Some(hook);
                Hook::Extractor
            }
        };
        plugin.summary.name = name.into();
        plugin.summary.hooks.push(kind.as_str());
        plugin.summary.window = DEFAULT_WINDOW;
        plugin
    }

    /// The JSON Schema that its component gives for `[settings]`. Empty for native code.
    pub fn settings_schema(&self) -> &str {
        &self.settings_schema
    }

    /// Its name.
    pub fn name(&self) -> &str {
        &self.summary.name
    }

    /// The name that its component gives itself.
    pub(crate) fn component_name(&self) -> Option<&str> {
        Some(self.summary.component.as_ref()?.rsplit_once(' ')?.0)
    }

    /// Whether its settings allow a value, which it may have masked before they did.
    pub(crate) fn allows(&self, value: &str) -> bool {
        self.allowed.iter().any(|pattern| pattern.matches(&comparable(value)))
    }

    /// Whether its results count.
    pub fn enforces(&self) -> bool {
        self.summary.mode == Mode::Enforce
    }
}

/// Drops what two spellings of one address or number differ in.
pub(crate) fn comparable(value: &str) -> String {
    value.to_lowercase().replace([' ', '-', '(', ')'], "")
}
