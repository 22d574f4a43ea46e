//! `baluster plugin inspect`.

use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::anyhow;
use baluster::PluginSummary;
use baluster_guard::loading::announced;
use baluster_sandbox::{Description, Plugin};
use serde_json::Value;

use super::subject::{Manifest, Subject, printable};

#[derive(clap::Args)]
pub(crate) struct Inspect {
    /// The component, or bundled:NAME
    file: String,
    #[command(flatten)]
    manifest: Manifest,
}

pub(super) async fn run(inspect: &Inspect) -> anyhow::Result<ExitCode> {
    let subject = Subject::find(&inspect.file)?;
    let manifest = inspect.manifest.enter()?;
    let description = announced(&inspect.file, Plugin::describe(subject.bytes.clone()))
        .await
        .map_err(|error| anyhow!("{}: {error}", inspect.file))?;
    let Description { name, version, digest, exported, imports, settings_schema, .. } =
        &description;
    let loaded = subject.load(manifest).await;
    subject.show_notes();

    let exported: Vec<_> = exported.iter().map(|hook| hook.as_str()).collect();
    let mut rows = vec![
        ("name", name.clone()),
        ("version", version.clone()),
        ("sha256", digest.clone()),
        ("size", bytesize::ByteSize(subject.bytes.len() as u64).to_string()),
        ("interface", format!("baluster:plugin@{}", description.interface)),
        ("hooks", exported.join(", ")),
    ];
    match &loaded {
        Ok(baluster) => rows.extend(baluster.plugins().iter().flat_map(configured)),
        Err(faults) => {
            let remedy = "unknown until it is configured; pass --settings FILE, to mend this:";
            rows.push(("snapshot", format!("{remedy}\n{faults}")));
        }
    }
    let schema = serde_json::from_str::<Value>(settings_schema);
    rows.extend([
        ("grants", grants(imports)),
        ("imports", imports.join("\n")),
        ("settings", schema.map_or_else(|_| settings_schema.clone(), |json| format!("{json:#}"))),
    ]);
    for (label, value) in rows {
        let value = printable(&value).replace('\n', "\n           ");
        writeln!(io::stdout(), "{label:<10} {value}")?;
    }
    let refused = loaded.is_err() && inspect.manifest.settings.is_some();
    Ok(if refused { crate::FAILED } else { ExitCode::SUCCESS })
}

fn configured(plugin: &PluginSummary) -> Vec<(&'static str, String)> {
    let active = if plugin.hooks.is_empty() { "none".into() } else { plugin.hooks.join(", ") };
    let mut rows = vec![("active", active)];
    rows.extend(plugin.reading.map(|reading| ("reading", reading.as_str().into())));
    rows.push(("snapshot", snapshot(plugin)));
    rows
}

pub(super) fn snapshot(plugin: &PluginSummary) -> String {
    match &plugin.no_snapshot {
        Some(why) => format!("no, so every call runs configure again: {why}"),
        None => "yes".into(),
    }
}

/// Imports show what a component could use. A language's runtime may import more than it does.
fn grants(imports: &[String]) -> String {
    let uses = [
        ("baluster:plugin/http", "http, if it calls out (it imports baluster:plugin/http)"),
        ("wasi:http/outgoing-handler", "http, if it calls out (it imports wasi:http)"),
        ("wasi:filesystem/preopens", "read, if it opens files (it imports wasi:filesystem)"),
    ];
    let imported = |interface: &str| imports.iter().any(|import| import.starts_with(interface));
    let needed: Vec<_> =
        uses.iter().filter(|(interface, _)| imported(interface)).map(|(_, grant)| *grant).collect();
    if needed.is_empty() { "none".into() } else { needed.join("\n") }
}
