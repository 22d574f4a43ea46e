//! `baluster run`: a gateway and an HTTPS proxy that live as long as one program.
//!
//! Every client that can be redirected calls the gateway. Any other meets the proxy, which refuses
//! the hosts of model APIs.

mod agents;
mod data;
mod hosts;
mod journal;
mod key;
pub(crate) mod policy;
mod program;
mod project;
mod proxy;
mod redirects;
mod summary;
mod tunnel;
mod variables;

use std::ffi::OsString;
use std::process::{Command, ExitCode};
use std::sync::Arc;

use anyhow::{Context, ensure};
use baluster::{Baluster, Builder, Mode, Settings};
use baluster_gateway::Gateway;
use baluster_guard::loading::MASK_KEY;
use tokio::net::TcpListener;
use tokio::sync::oneshot;

use self::agents::Agent;
pub(crate) use self::data::Data;
use self::hosts::ModelHosts;
use self::key::Key;
use self::proxy::Proxy;
use self::redirects::Redirects;
use self::summary::Summary;
use self::tunnel::Tunnels;
use self::variables::Variables;
use crate::deployment::Source;
use crate::notices::Notices;
use crate::telemetry::Telemetry;

#[derive(clap::Args)]
pub(crate) struct Run {
    /// The program and its arguments, such as `claude` or `python app.py`
    #[arg(required = true, trailing_var_arg = true, value_name = "COMMAND")]
    command: Vec<OsString>,
}

pub(crate) async fn run(
    source: Source,
    run: Run,
    telemetry: &Telemetry,
) -> anyhow::Result<ExitCode> {
    let (program, arguments) = run.command.split_first().context("name a program to run")?;
    let source = source.for_run();
    let mut earlier = Variables::of_this_process();
    let agent = Agent::find(program, arguments, &mut earlier)?;

    let data = Data::open()?;
    let summary = Arc::<Summary>::default();
    let baluster = build(&source, &data, &earlier, Arc::clone(&summary)).await?;
    if baluster.inbox().is_some() {
        crate::serve::start_console(&baluster).await?;
    }
    let key = Key::new()?;
    let gateway = Gateway::new(baluster.clone(), telemetry.metrics_page());
    let gateway_listener = gateway.listen("127.0.0.1:0").await?;
    let proxy_listener = TcpListener::bind("127.0.0.1:0").await?;
    let proxy = Proxy {
        key: key.clone(),
        hosts: ModelHosts::new(&earlier.addresses()),
        agents_hosts: agent.own_hosts(),
        tunnels: Tunnels::new(&earlier)?,
        summary: Arc::clone(&summary),
    };
    let redirects = Redirects {
        gateway: gateway_listener.local_addr()?,
        proxy: proxy_listener.local_addr()?,
        key: &key,
        earlier: &earlier,
        hosts: &proxy.hosts,
    };

    let mut command = Command::new(program);
    command.envs(redirects.variables());
    command.envs(redirects.for_node(&data.node_script()?));
    command.env_remove(MASK_KEY).env_remove(variables::FOUNDRY_RESOURCE);
    let _agents_files = agent.pin(&mut command, &redirects)?;

    tokio::spawn(proxy.serve(proxy_listener));
    let _watcher = baluster.watch();
    let (stop, stopped) = oneshot::channel::<()>();
    Notices::end();
    let program = tokio::task::spawn_blocking(move || {
        let _stop = stop;
        program::run(command)
    });
    let gateway = gateway.only_for(move |request| key.take_from(request));
    gateway.serve(gateway_listener, async { _ = stopped.await }).await;
    let status = program.await??;

    if let Err(faults) = baluster.reload().await {
        note!("baluster: a change to the rules was refused: {faults}");
    }
    let never_started = matches!(status, 126 | 127) && summary.is_empty();
    if !never_started {
        note!("baluster: {summary}");
    }
    Ok(status.into())
}

async fn build(
    source: &Source,
    data: &Data,
    earlier: &Variables,
    summary: Arc<Summary>,
) -> anyhow::Result<Baluster> {
    let mut builder = user_builder(source, data, |settings| settings)?;
    builder = builder.audit_records(move |record| summary.add(record));
    builder = builder.users_variables(earlier.for_adapters());
    for (provider, endpoint) in earlier.endpoints()? {
        builder = builder.default_endpoint(provider, endpoint);
    }
    let baluster = builder.build().await?;
    prepare(&baluster, source, earlier).await?;
    Ok(baluster)
}

/// The deployment of `run`, for another command that serves the same user.
pub(crate) async fn build_for_user(
    source: &Source,
    adjust: impl FnOnce(Settings) -> Settings,
) -> anyhow::Result<Baluster> {
    let baluster = user_builder(source, &Data::open()?, adjust)?.build().await?;
    prepare(&baluster, source, &Variables::of_this_process()).await?;
    Ok(baluster)
}

fn user_builder(
    source: &Source,
    data: &Data,
    adjust: impl FnOnce(Settings) -> Settings,
) -> anyhow::Result<Builder> {
    if let Some(ignored) = source.ignored_here() {
        note!(
            "baluster: ignoring this folder's {ignored}; if you trust them, use --config or --plugin-dir"
        );
    }
    data.set_long_audit_log_aside();
    // The folder is watched, so that `baluster allow` works on a program that is running.
    policy::folder().inspect(|folder| _ = std::fs::create_dir_all(folder.join("plugins")));
    let builder =
        baluster_standard::builder(adjust(source.settings()?)).mask_journal(data.mask_journal()?);
    if std::env::var(MASK_KEY).is_ok_and(|key| !key.trim().is_empty()) {
        return Ok(builder);
    }
    Ok(builder.secret(MASK_KEY, &data.mask_key()?))
}

/// Checks that something would be masked, and learns the project's secrets.
async fn prepare(baluster: &Baluster, source: &Source, earlier: &Variables) -> anyhow::Result<()> {
    baluster.warnings().iter().for_each(|warning| tracing::warn!("{warning}"));

    let mut enforcing = baluster.plugins();
    enforcing.retain(|plugin| plugin.mode == Mode::Enforce);
    let reads_text =
        enforcing.iter().flat_map(|it| &it.hooks).any(|hook| !hook.starts_with("tool"));
    ensure!(reads_text, "no plugin enforces rules on text, so nothing would be masked; add one");
    let texts = project::secret_texts(&std::env::current_dir()?, earlier.iter());
    baluster.learn(&texts).await.context("the .env files and the environment cannot be checked")?;
    if source.is_named() {
        let names = Vec::from_iter(enforcing.iter().map(|plugin| &*plugin.name)).join(", ");
        note!("baluster: using the plugins {names}");
    }
    Ok(())
}
