//! `baluster serve`.

use std::io;
use std::process::ExitCode;

use baluster::Baluster;
use baluster_gateway::Gateway;

use crate::deployment::{self, Source};
use crate::telemetry::{LogFormat, Telemetry};

#[derive(clap::Args)]
pub(crate) struct Serve {
    /// The host and port, in place of the file's server.listen
    #[arg(long, value_name = "ADDR")]
    listen: Option<String>,
    /// The form of the log on stderr [default: text on a terminal, and otherwise json]
    #[arg(long, value_name = "FORMAT", ignore_case = true)]
    pub(crate) log_format: Option<LogFormat>,
}

pub(crate) async fn run(
    source: &Source,
    serve: Serve,
    telemetry: &Telemetry,
) -> anyhow::Result<ExitCode> {
    // Each call takes two sockets, and the usual soft limit is 1,024.
    _ = rlimit::increase_nofile_limit(u64::MAX);
    let baluster = deployment::build(source.settings()?).await?;
    let gateway = Gateway::new(baluster.clone(), telemetry.metrics_page());
    let listener = gateway
        .listen(serve.listen.as_ref().unwrap_or(&baluster.settings().server().listen))
        .await?;
    let (_watcher, stop) = (baluster.watch(), follow_signals(baluster.clone())?);

    for notice in baluster.models().iter().filter_map(deployment::echo_notice) {
        tracing::info!("{notice}");
    }
    let plugins: Vec<_> = baluster.plugins().into_iter().map(|plugin| plugin.name).collect();
    tracing::info!(address = %listener.local_addr()?, plugins = plugins.join(", "), "listening");
    gateway.serve(listener, stop).await;
    Ok(ExitCode::SUCCESS)
}

/// Reloads on SIGHUP, and resolves on SIGTERM or SIGINT.
#[cfg(unix)]
fn follow_signals(baluster: Baluster) -> io::Result<impl Future<Output = ()>> {
    use tokio::signal::unix::{SignalKind, signal};

    let mut hangup = signal(SignalKind::hangup())?;
    tokio::spawn(async move {
        while hangup.recv().await.is_some() {
            if let Err(error) = baluster.reopen_audit_log() {
                tracing::error!(%error, "the audit log cannot be reopened; the old file stays in use");
            }
            // A failure has been logged and counted.
            _ = baluster.reload().await;
        }
    });
    let (mut terminate, mut interrupt) =
        (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    Ok(async move {
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
    })
}

#[cfg(not(unix))]
fn follow_signals(_: Baluster) -> io::Result<impl Future<Output = ()>> {
    Ok(async { _ = tokio::signal::ctrl_c().await })
}
