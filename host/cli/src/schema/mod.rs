//! `baluster schema`.

use std::io::{self, Write};
use std::process::ExitCode;

#[derive(clap::Args)]
pub(crate) struct Schema {
    /// Print the schema of a plugin's NAME.toml instead
    #[arg(long)]
    plugin: bool,
}

pub(crate) fn run(schema: &Schema) -> anyhow::Result<ExitCode> {
    // They are written as TOML, which takes a quarter of the lines.
    let source =
        if schema.plugin { include_str!("plugin.toml") } else { include_str!("settings.toml") };
    let schema: serde_json::Value =
        toml::from_str(&[source, include_str!("shared.toml")].concat())?;
    writeln!(io::stdout(), "{schema:#}")?;
    Ok(ExitCode::SUCCESS)
}
