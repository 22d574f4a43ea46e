//! Starts one component in the sandbox.

mod component;
mod manifest;
mod remote;

use std::sync::Arc;

use baluster_chat::hooks::Hook;
use baluster_sandbox::{LoadError, Note};
use sha2::{Digest, Sha256};

use self::component::Component;
pub(super) use self::manifest::Manifest;
pub use self::manifest::schema;
use super::directory::Source;
use super::notice::announced;
use super::start::{PluginNote, Start};
use crate::config::{Faults, Keys, Pattern, parse};
use crate::policy::{Plugin, comparable};
use crate::text::EditCache;

impl Manifest {
    /// Takes the plugin from `previous`, if its files have not changed.
    pub(in crate::loading) async fn load(
        self,
        start: &Start,
        previous: &[Arc<Plugin>],
    ) -> Result<Plugin, Faults> {
        let Self { source, mut summary, scope, canonical, remembers_edits, mut options, component } =
            self;
        let mut faults = Faults::default();
        let (component, component_file) = match component {
            Component::Local(bytes, path) => (bytes, path),
            Component::Remote(remote) => match remote.fetch().await {
                Ok(bytes) => (bytes.into(), None),
                Err(problem) => {
                    faults.add(source.place(), "component", problem);
                    return Err(faults);
                }
            },
        };
        let same = previous.iter().find(|plugin| plugin.source.as_ref() == Some(&source));
        if let Some(same) = same.filter(|same| !same.reads_files)
            && same.summary.digest == Some(hex::encode(Sha256::digest(&component)))
        {
            return Ok(Plugin::clone(same));
        }
        let allowed =
            options.settings.get("allow").and_then(|it| it.as_array()).into_iter().flatten();
        let allowed =
            allowed.filter_map(|it| Some(Pattern::new(&comparable(it.as_str()?)))).collect();
        let reads_files = !options.read.is_empty();
        options.listener = Some(listener(start, &summary.name));
        let loaded = if start.afresh {
            announced(&summary.name, baluster_sandbox::Plugin::load_afresh(component, options))
                .await
        } else {
            announced(&summary.name, baluster_sandbox::Plugin::load(component, options)).await
        };
        let sandboxed = Arc::new(loaded.map_err(|error| match error {
            LoadError::Settings(problems) => Faults::in_plugin_settings(source.place(), problems),
            error => Faults::of(component_file.as_deref().unwrap_or(source.place()), error),
        })?);

        let profile = sandboxed.profile();
        let active = |hook| profile.active.contains(&hook).then(|| Arc::clone(&sandboxed));
        if summary.restores && !profile.active.contains(&Hook::RequestRedactor) {
            let problem = "is for redactors, and this plugin redacts no request; remove it";
            faults.add(source.place(), "restore", problem);
        }
        summary.component =
            Some(format!("{} {}", profile.description.name, profile.description.version));
        summary.digest = Some(profile.description.digest.clone());
        let policy = Sha256::digest([profile.description.digest.as_str(), &canonical].concat());
        summary.policy = Some(hex::encode(&policy[..8]));
        summary.hooks = profile.active.iter().map(|hook| hook.as_str()).collect();
        summary.reading =
            active(Hook::AnswerGuardrail).map(|_| summary.reading.unwrap_or(profile.reading));
        summary.no_snapshot.clone_from(&profile.no_snapshot);
        summary.compile_time = profile.compile_time;
        summary.configure_time = profile.configure_time;
        faults.or(Plugin {
            summary,
            scope,
            redactor: active(Hook::RequestRedactor).map(|hook| hook as _),
            request_guardrail: active(Hook::RequestGuardrail).map(|hook| hook as _),
            answer_guardrail: active(Hook::AnswerGuardrail).map(|hook| hook as _),
            tool_policy: active(Hook::ToolPolicy).map(|hook| hook as _),
            tool_call_guardrail: active(Hook::ToolCallGuardrail).map(|hook| hook as _),
            extractor: active(Hook::Extractor).map(|hook| hook as _),
            reads_conversation: profile.description.reads_conversation(),
            judges_first: profile.declared.judges_first,
            judges_tools_alone: profile.declared.judges_tools_alone,
            judges_messages_alone: profile.declared.judges_messages_alone,
            edit_cache: (profile.declared.judges_messages_alone && remembers_edits)
                .then(|| EditCache::new().into()),
            allowed,
            source: Some(source),
            settings_schema: profile.description.settings_schema.clone(),
            reads_files,
            position: 0,
        })
    }
}

/// The names that may follow `bundled:`.
pub fn bundled_names() -> Vec<&'static str> {
    baluster_bundled::ALL.iter().map(|(name, _)| *name).collect()
}

/// The JSON Schema of a plugin's settings, even if it is off or its settings are wrong.
pub async fn settings_schema(source: &Source) -> Option<String> {
    let table = parse(source.place(), source.text()).ok()?;
    let component =
        Component::read(&mut Keys::new(table, source.place(), &mut Faults::default()), source)?;
    let bytes = match component {
        Component::Local(bytes, _) => bytes,
        Component::Remote(remote) => remote.fetch().await.ok()?.into(),
    };
    Some(baluster_sandbox::Plugin::describe(bytes).await.ok()?.settings_schema)
}

/// A plugin's own words may hold user text, so they are logged only in development.
fn listener(start: &Start, plugin: &Arc<str>) -> baluster_sandbox::Listener {
    let plugin = Arc::clone(plugin);
    let host = start.listener.clone();
    let trusted = start.development || host.is_some();
    Arc::new(move |note| {
        let denial = |line: &str| {
            format!("was denied an HTTP request; to allow it, add under [grants]: {line}")
        };
        let message = match note {
            Note::Output(output) if trusted => output.to_owned(),
            Note::Denied { line, configured } if trusted || configured => denial(line),
            Note::Denied { .. } => {
                denial("http = [{ origin = \"…\" }]; `baluster plugin test` shows the origin")
            }
            _ => return,
        };
        match &host {
            Some(host) => host(PluginNote { plugin: &plugin, message: &message }),
            None => tracing::warn!(plugin = &*plugin, note = message, "a plugin left a note"),
        }
    })
}
