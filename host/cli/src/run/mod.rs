//! `baluster run`: a gateway that lives as long as one program.

mod data;
mod program;
mod providers;
mod summary;

use std::ffi::OsString;
use std::io::{self, Write};
use std::process::ExitCode;
use std::sync::Arc;

use baluster::{Baluster, Mode, Settings};
use baluster_gateway::Gateway;
use tokio::sync::oneshot;

pub(crate) use self::data::Data;
pub use self::providers::ANY_MODEL;
use self::summary::Summary;
use crate::deployment::{self, MASK_KEY, Source};
use crate::telemetry::Telemetry;

/// The plugins where nobody has chosen any. Secrets go first, so that nothing takes part of a key.
const PLUGINS: [(&str, &str); 3] = [
    ("secrets", "component = 'bundled:secrets'\nrestore = true\ntimeout = '5s'"),
    ("pii", "component = 'bundled:pii'\nrestore = true\ntimeout = '5s'"),
    ("tool-rules", "component = 'bundled:tool-rules'\nsettings.allow = ['*']"),
];

#[derive(clap::Args)]
pub(crate) struct Run {
    /// The program and its arguments, such as `claude` or `python app.py`
    #[arg(required = true, trailing_var_arg = true, value_name = "COMMAND")]
    command: Vec<OsString>,
}

pub(crate) async fn run(
    source: &Source,
    run: Run,
    telemetry: &Telemetry,
) -> anyhow::Result<ExitCode> {
    let (data, summary) = (Data::open()?, Arc::<Summary>::default());
    let baluster = build(source, &data, Arc::clone(&summary)).await?;
    if let Some(file) = source.file() {
        // It decides what is masked and where the login goes, and may be somebody else's.
        let enforcing = baluster.plugins().into_iter().filter(|it| it.mode == Mode::Enforce);
        let names = Vec::from_iter(enforcing.map(|plugin| plugin.name)).join(", ");
        anyhow::ensure!(
            !names.is_empty(),
            "{} has no enforcing plugin, so nothing would be masked; add one, or run from another folder",
            file.display()
        );
        eprintln!("baluster: using the models and plugins of {}: {names}", file.display());
    }
    let gateway = Gateway::new(baluster.clone(), telemetry.metrics_page());
    let listener = gateway.listen("127.0.0.1:0").await?;
    let mut command = providers::command(&run.command, listener.local_addr()?)?;
    command.env_remove(MASK_KEY);
    baluster.warnings().iter().for_each(|warning| tracing::warn!("{warning}"));

    let (_watcher, (stop, stopped)) = (baluster.watch(), oneshot::channel::<()>());
    let program = tokio::task::spawn_blocking(move || {
        let _stop = stop;
        program::run(command)
    });
    gateway.serve(listener, async { _ = stopped.await }).await;
    let status = program.await??;
    // The terminal may be gone, which must not change the status.
    if let Err(faults) = baluster.reload().await {
        _ = writeln!(io::stderr(), "baluster: a change to the rules was refused: {faults}");
    }
    let never_started = matches!(status, 126 | 127) && summary.is_empty();
    if !never_started {
        _ = writeln!(io::stderr(), "baluster: {summary} Log: {}", data.log_path().display());
    }
    Ok(status.into())
}

async fn build(source: &Source, data: &Data, summary: Arc<Summary>) -> anyhow::Result<Baluster> {
    let settings = match source.file() {
        Some(_) => source.settings()?,
        None => source.with_plugin_dir(Settings::from_toml(&providers::settings())?),
    };
    let mut builder = deployment::builder(settings.for_one_user())
        .audit_records(move |record| summary.add(record));
    if source.file().is_none() && !source.names_plugin_dir() {
        builder = PLUGINS
            .iter()
            .fold(builder, |builder, (name, manifest)| builder.plugin(name, manifest));
    }
    if std::env::var(MASK_KEY).unwrap_or_default().trim().is_empty() {
        builder = builder.secret(MASK_KEY, &data.mask_key()?);
    }
    for (provider, endpoint) in providers::earlier_endpoints()? {
        builder = builder.default_endpoint(provider, endpoint);
    }
    Ok(builder.build().await?)
}
