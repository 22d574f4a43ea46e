//! The plugins in force, and the rules that every session of theirs must meet.

mod plugin;
mod scope;

use std::sync::Arc;

use baluster_chat::hooks::CallInfo;
use secrecy::SecretString;

pub(crate) use self::plugin::{DEFAULT_WINDOW, comparable};
pub use self::plugin::{Mode, NativeHook, Plugin, PluginSummary};
pub use self::scope::{PluginScope, Unnamed};
use crate::files::Files;
use crate::loading::Source;
use crate::memory::Memory;
use crate::text::Vault;

/// With the real key, whoever may try a text could learn what any placeholder stands for.
const KEY_OF_DRY_RUNS: &str = "a key that guards nothing";

/// A set of plugins. It never changes, so a session keeps the policy that it started with.
#[derive(Clone, Default)]
pub struct Policy {
    /// The plugins, in the order that they run.
    pub plugins: Vec<Arc<Plugin>>,
    /// The files of the sandboxed plugins, in their order, with those that are off.
    pub sources: Arc<[Source]>,
    /// What holds for every session.
    pub rules: Arc<Rules>,
    /// What reads files beside the plugins.
    pub files: Arc<Files>,
    /// Always present if any plugin restores.
    pub(crate) mask_key: Option<SecretString>,
    /// Absent in a dry run, which must not tell what others have sent.
    pub(crate) memory: Option<Arc<Memory>>,
    pub(crate) histories: Histories,
}

/// What these plugins have made of the conversations that are under way.
#[derive(Clone)]
pub(crate) struct Histories(pub(crate) Arc<Vault>);

impl Default for Histories {
    fn default() -> Self {
        // With few entries expected, the cache has few shards, each of which fits a long conversation.
        Self(Arc::new(Vault::new(32 << 20, 128)))
    }
}

/// What every session must have among its plugins, and how much of a stream it may hold.
#[derive(Clone, Debug)]
pub struct Rules {
    /// Some guardrail or redactor must enforce.
    pub require_guardrail: bool,
    /// The names of the plugins that must enforce.
    pub required_plugins: Vec<String>,
    /// The most bytes of one text that a plugin may hold back.
    pub max_held: usize,
    /// The most bytes of tool arguments that are held.
    pub max_tool_arguments: usize,
}

impl Default for Rules {
    fn default() -> Self {
        Self {
            require_guardrail: true,
            required_plugins: Vec::new(),
            max_held: 1 << 20,
            max_tool_arguments: 8 << 20,
        }
    }
}

impl Policy {
    /// The same plugins, to try things on: none is required, and the placeholders are not the real ones.
    #[must_use]
    pub fn for_dry_runs(&self) -> Self {
        let rules = Rules { require_guardrail: false, required_plugins: Vec::new(), ..*self.rules };
        Self {
            plugins: self.plugins.clone(),
            sources: Arc::clone(&self.sources),
            rules: rules.into(),
            mask_key: Some(KEY_OF_DRY_RUNS.into()),
            files: Arc::clone(&self.files),
            memory: None,
            histories: Histories::default(),
        }
    }

    /// The plugins whose scope covers a call.
    #[must_use]
    pub fn for_call(self: Arc<Self>, call: &CallInfo, unnamed: Unnamed) -> Arc<Self> {
        let covers = |plugin: &Arc<Plugin>| plugin.scope.covers(call, unnamed);
        if self.plugins.iter().all(covers) {
            return self;
        }
        let mut narrowed = Self::clone(&self);
        narrowed.plugins.retain(covers);
        Arc::new(narrowed)
    }

    /// The setting that these plugins break, and how.
    pub fn gap(&self) -> Option<(&'static str, String)> {
        let mut required = self.rules.required_plugins.iter();
        if let Some(name) = required.find(|name| !self.has_enforcing(name)) {
            return Some(("required_plugins", format!("the required plugin {name} is left out")));
        }
        (self.rules.require_guardrail && !self.guards())
            .then(|| ("require_guardrail", "no guardrail or redactor is enforcing".into()))
    }

    /// Whether some guardrail or redactor enforces.
    pub fn guards(&self) -> bool {
        self.enforces(|plugin| &plugin.redactor)
            || self.enforces(|plugin| &plugin.request_guardrail)
            || self.enforces(|plugin| &plugin.answer_guardrail)
    }

    /// Whether some tool policy enforces.
    pub fn governs_tools(&self) -> bool {
        self.enforces(|plugin| &plugin.tool_policy)
    }

    /// Whether the plugin of this name enforces some hook.
    pub fn has_enforcing(&self, name: &str) -> bool {
        let mut named = self.plugins.iter().filter(|plugin| plugin.name() == name);
        named.any(|plugin| plugin.enforces() && !plugin.summary.hooks.is_empty())
    }

    /// The plugins that have a hook, in order.
    pub(crate) fn with<H: ?Sized + 'static>(
        &self,
        hook: fn(&Plugin) -> &Option<Arc<H>>,
    ) -> impl Iterator<Item = (&Plugin, &H)> {
        Hooks { plugins: self.plugins.iter(), hook }
    }

    pub(crate) fn enforces<H: ?Sized + 'static>(
        &self,
        hook: fn(&Plugin) -> &Option<Arc<H>>,
    ) -> bool {
        self.with(hook).any(|(plugin, _)| plugin.enforces())
    }
}

/// A named type, because a closure held across an `await` defeats the proof that a future is `Send`.
struct Hooks<'a, H: ?Sized> {
    plugins: std::slice::Iter<'a, Arc<Plugin>>,
    hook: fn(&Plugin) -> &Option<Arc<H>>,
}

impl<'a, H: ?Sized + 'static> Iterator for Hooks<'a, H> {
    type Item = (&'a Plugin, &'a H);

    fn next(&mut self) -> Option<Self::Item> {
        self.plugins.find_map(|plugin| Some((&**plugin, (self.hook)(plugin).as_deref()?)))
    }
}
