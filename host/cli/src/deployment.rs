//! Finds the settings, and builds what they describe.

use std::path::{Path, PathBuf};

use baluster::{Baluster, Faults, Model, Settings};
use baluster_anthropic::Anthropic;
use baluster_openai::OpenAi;

pub(crate) const CONFIG: &str = "baluster.toml";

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
        Ok(match &self.plugin_dir {
            Some(directory) => settings.with_plugin_dir(directory),
            None => settings,
        })
    }
}

pub(crate) async fn build(settings: Settings) -> Result<Baluster, Faults> {
    Baluster::builder()
        .settings(settings)
        .provider(OpenAi)
        .provider(Anthropic)
        .cache_in_memory()
        .build()
        .await
}

/// What to say about a model that is no model.
pub(crate) fn echo_notice(model: &Model) -> Option<String> {
    let notice =
        "is not a real model: it answers with the text that a real one would have been sent";
    (model.provider_name() == "echo").then(|| format!("{} {notice}", model.name()))
}
