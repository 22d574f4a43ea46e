//! Finds the settings, and builds what they describe.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Context;
use baluster::{Baluster, Builder, Caller, Faults, Model, Settings};
use baluster_anthropic::Anthropic;
use baluster_bedrock::Bedrock;
use baluster_gemini::Gemini;
use baluster_openai::{Azure, OpenAi};

pub(crate) const CONFIG: &str = "baluster.toml";
pub(crate) const MASK_KEY: &str = "BALUSTER_MASK_KEY";

#[derive(clap::Args)]
#[command(next_help_heading = "Settings")]
pub(crate) struct Source {
    /// The settings file [default: ./baluster.toml]
    #[arg(long, global = true, value_name = "FILE")]
    config: Option<PathBuf>,
    /// The plugin directory, in place of the file's plugin_dir
    #[arg(long, global = true, value_name = "DIR")]
    plugin_dir: Option<PathBuf>,
}

impl Source {
    /// The settings file, if there is one.
    pub(crate) fn file(&self) -> Option<&Path> {
        // A broken link is an error, not a reason to run with the defaults.
        let beside = Some(Path::new(CONFIG)).filter(|path| path.symlink_metadata().is_ok());
        self.config.as_deref().or(beside)
    }

    pub(crate) fn settings(&self) -> Result<Settings, Faults> {
        let settings = self.file().map_or_else(|| Ok(Settings::default()), Settings::from_file)?;
        Ok(self.with_plugin_dir(settings))
    }

    /// The same, for a command that runs the plugins. Someone who has written some would expect
    /// those, so they are told if the defaults run instead.
    pub(crate) fn settings_to_run(&self) -> Result<Settings, Faults> {
        if self.file().is_none() && !self.names_plugin_dir() && holds_plugins("plugins") {
            eprintln!(
                "warning: there is no {CONFIG} here, so the default plugins run, and not those in \
                 ./plugins; to use those, add --plugin-dir plugins"
            );
        }
        self.settings()
    }

    pub(crate) fn names_plugin_dir(&self) -> bool {
        self.plugin_dir.is_some()
    }

    pub(crate) fn with_plugin_dir(&self, settings: Settings) -> Settings {
        match &self.plugin_dir {
            Some(directory) => settings.with_plugin_dir(directory),
            None => settings,
        }
    }
}

fn holds_plugins(folder: &str) -> bool {
    let is_plugin = |path: PathBuf| path.extension().is_some_and(|it| it == "toml" || it == "wasm");
    std::fs::read_dir(folder).into_iter().flatten().flatten().any(|entry| is_plugin(entry.path()))
}

/// A builder with every adapter, and a cache in memory.
pub fn builder(settings: Settings) -> Builder {
    Baluster::builder()
        .settings(settings)
        .provider(OpenAi)
        .provider(Azure)
        .provider(Anthropic)
        .provider(Gemini)
        .provider(Bedrock)
        .cache_in_memory()
}

pub(crate) async fn build(settings: Settings) -> Result<Baluster, Faults> {
    builder(settings).build().await
}

/// No model gets any text, so masks need no real key.
pub(crate) async fn build_for_no_model(settings: Settings) -> Result<Baluster, Faults> {
    let mut builder = builder(settings);
    if std::env::var_os(MASK_KEY).is_none() {
        builder = builder.secret(MASK_KEY, "a key that guards nothing");
    }
    builder.build().await
}

pub(crate) fn caller(baluster: &Baluster, name: &str) -> anyhow::Result<Arc<Caller>> {
    let mut callers = baluster.coverage().into_iter().filter_map(|it| it.caller);
    let found = callers.find(|caller| *caller.name == *name);
    found.with_context(|| format!("no caller is named {name}; `baluster validate` lists them"))
}

/// What to say about a model that is no model.
pub(crate) fn echo_notice(model: &Model) -> Option<String> {
    let notice =
        "is not a real model: it answers with the text that a real one would have been sent";
    (model.provider_name() == "echo").then(|| format!("{} {notice}", model.name()))
}
