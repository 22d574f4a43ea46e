//! Loads a policy: reads a directory, and starts each component in the sandbox.

mod directory;
mod notice;
#[cfg_attr(not(feature = "sandbox"), path = "no_sandbox.rs")]
mod sandboxed;
mod start;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use futures_util::future::join_all;
use secrecy::ExposeSecret;

pub use self::directory::{Source, Stamp, list_files};
pub use self::notice::{COMPILING, announced};
use self::sandboxed::Manifest;
#[cfg(feature = "sandbox")]
pub use self::sandboxed::schema;
pub use self::sandboxed::{bundled_names, settings_schema};
pub use self::start::{Listener, PluginNote, Start};
use crate::config::{Faults, Secrets};
use crate::files::Files;
use crate::memory::Memory;
use crate::policy::{Plugin, Policy, Rules};

/// The secret from which placeholders are made.
pub const MASK_KEY: &str = "BALUSTER_MASK_KEY";
const LEAST_MASK_KEY: usize = 16;

/// Everything that goes into a policy.
#[derive(Default)]
pub struct Loader {
    /// The plugin directory.
    pub directory: Option<PathBuf>,
    /// The plugins that run first, unless the directory has their like.
    pub defaults: Vec<Source>,
    /// The plugins that follow the directory's.
    pub in_code: Vec<Source>,
    /// The hooks that follow all sandboxed ones.
    pub native: Vec<Plugin>,
    /// What holds for every session.
    pub rules: Arc<Rules>,
    /// Where the mask key and the grants' keys come from.
    pub secrets: Secrets,
    /// The masked values, which outlast every reload.
    pub memory: Arc<Memory>,
    /// What reads files beside the plugins.
    pub files: Arc<Files>,
    /// How components are started.
    pub start: Start,
    /// The name of a file that changes with every call, and so is never watched.
    pub unwatched: Option<OsString>,
}

/// The plugins' files, as one reading found them.
pub struct Manifests {
    sources: Vec<Source>,
    manifests: Vec<Manifest>,
    faults: Faults,
}

impl Loader {
    /// The state of every file that a policy is read from.
    pub fn stamps(&self) -> Vec<Stamp> {
        let mut paths = self.directory.as_deref().map(directory::watched_files).unwrap_or_default();
        paths.retain(|path| path.file_name() != self.unwatched.as_deref());
        paths.into_iter().map(Stamp::of).collect()
    }

    /// Reads every file, and again if any changed meanwhile, so that a policy never mixes two
    /// versions. It blocks.
    pub fn read(&self) -> Manifests {
        for _ in 0..5 {
            let before = self.stamps();
            let files = self.read_once();
            if before == self.stamps() {
                return files;
            }
        }
        let place = self.directory.as_deref().unwrap_or(Path::new(""));
        let faults = Faults::of(place, "keeps changing while it is read; try again");
        Manifests { sources: Vec::new(), manifests: Vec::new(), faults }
    }

    fn read_once(&self) -> Manifests {
        let mut faults = Faults::default();
        let found = self.directory.as_ref().map(|it| directory::scan(it, &mut faults));
        let found = found.unwrap_or_default();
        let mut sources = self.defaults.clone();
        sources.retain(|default| !found.iter().any(|source| source.stands_for(default)));
        sources.extend(found);
        sources.extend_from_slice(&self.in_code);
        let read = |source| Manifest::read(source, &self.secrets, &mut faults);
        let manifests = sources.iter().cloned().filter_map(read).collect();
        Manifests { sources, manifests, faults }
    }

    /// Starts the plugins. Those of `previous` that have not changed are kept.
    pub async fn load(&self, files: Manifests, previous: &Policy) -> Result<Policy, Faults> {
        let Manifests { sources, manifests, mut faults } = files;
        let loading = manifests.into_iter().map(|it| it.load(&self.start, &previous.plugins));
        let loaded = join_all(Vec::from_iter(loading)).await;
        let plugins = Vec::from_iter(loaded.into_iter().filter_map(|it| faults.keep(it)));
        self.policy(sources, plugins, faults)
    }

    fn policy(
        &self,
        sources: Vec<Source>,
        mut plugins: Vec<Plugin>,
        mut faults: Faults,
    ) -> Result<Policy, Faults> {
        plugins.extend_from_slice(&self.native);
        for (position, plugin) in plugins.iter_mut().enumerate() {
            plugin.position = position;
        }
        let mask_key =
            self.secrets.get(MASK_KEY).filter(|key| key.expose_secret().len() >= LEAST_MASK_KEY);
        let restoring = plugins.iter().find(|plugin| plugin.summary.restores);
        if let Some(plugin) = restoring.filter(|_| mask_key.is_none()) {
            let problem = format!(
                "plugin {} has restore = true, which needs a secret of {LEAST_MASK_KEY} characters or more in \
                 {MASK_KEY}; make one with `openssl rand -hex 32`, and give every replica the same",
                plugin.name()
            );
            faults.add(Path::new(""), "", problem);
        }
        faults.or(Policy {
            plugins: in_order(plugins),
            sources: sources.into(),
            rules: Arc::clone(&self.rules),
            files: Arc::clone(&self.files),
            mask_key,
            memory: Some(Arc::clone(&self.memory)),
            ..Policy::default()
        })
    }

    /// The `live` policy, if the plugins of these names had these texts as their files.
    pub async fn load_draft(
        &self,
        live: &Policy,
        files: &[(String, String)],
    ) -> Result<Policy, Faults> {
        let mut sources = live.sources.to_vec();
        for (name, text) in files {
            match sources.iter_mut().find(|source| source.name == *name) {
                Some(source) => source.manifest = Some(text.clone()),
                None => self.add_source(&mut sources, name, text),
            }
        }
        // Drafts must not push the deployment's snapshots out of the cache.
        let quiet = Start { afresh: true, listener: Some(Arc::new(|_| {})), development: false };
        let (mut plugins, mut faults) = (Vec::new(), Faults::default());
        for source in &sources {
            if live.sources.contains(source) {
                let same = live.plugins.iter().find(|it| it.source.as_ref() == Some(source));
                plugins.extend(same.map(|plugin| Plugin::clone(plugin)));
            } else if let Some(manifest) =
                Manifest::read(source.clone(), &self.secrets, &mut faults)
            {
                plugins.extend(faults.keep(manifest.load(&quiet, &[]).await));
            }
        }
        self.policy(sources, plugins, faults)
    }

    /// Puts a new plugin where a reading of the directory would find it.
    fn add_source(&self, sources: &mut Vec<Source>, name: &str, text: &str) {
        let mut added = Source::in_code(name, text);
        added.file = self.directory.clone().unwrap_or_default().join(format!("{name}.toml"));
        sources.retain(|it| !self.defaults.contains(it) || !added.stands_for(it));
        let follows = |it: &Source| {
            let is_later = it.file.file_name() > added.file.file_name();
            is_later || self.in_code.iter().any(|own| own.name == it.name)
        };
        sources.insert(sources.iter().position(follows).unwrap_or(sources.len()), added);
    }
}

/// A monitor of the same component as an enforcing plugin is a candidate to replace it. It moves in
/// front of that one, which would otherwise leave it nothing to find.
fn in_order(mut plugins: Vec<Plugin>) -> Vec<Arc<Plugin>> {
    for at in 0..plugins.len() {
        let plugin = &plugins[at];
        // One with a network grant never sees text that is not yet redacted.
        let may_move = !plugin.enforces() && !plugin.summary.networked;
        let is_replaced = |other: &Plugin| {
            may_move && other.enforces() && other.component_name() == plugin.component_name()
        };
        let replaced = plugins.iter().position(is_replaced);
        let mut plugin = plugins.remove(at);
        plugin.summary.is_candidate = replaced.is_some();
        plugins.insert(replaced.unwrap_or(at).min(at), plugin);
    }
    plugins.into_iter().map(Arc::new).collect()
}
