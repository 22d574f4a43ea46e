//! `baluster plugin`: commands for authors. They load and call a plugin as the gateway does, and
//! show the notes and panic messages that the gateway drops.

mod bench;
mod cases;
mod conversation;
mod expect;
mod inspect;
mod new;
mod registry;
mod replay;
mod subject;
mod template;
mod test;

use std::process::ExitCode;

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Write a plugin project that builds and passes its cases
    New(new::New),
    /// Run a file of cases against a plugin
    Test(test::Test),
    /// Show what a plugin is, and what it needs
    Inspect(inspect::Inspect),
    /// Time a plugin's start and its calls
    Bench(bench::Bench),
    /// Upload a plugin to an OCI registry
    Push(registry::Push),
    /// Download a plugin from an OCI registry
    Pull(registry::Pull),
}

pub(crate) async fn run(command: Command) -> anyhow::Result<ExitCode> {
    match command {
        Command::New(new) => new::run(&new),
        Command::Test(test) => test::run(&test).await,
        Command::Inspect(inspect) => inspect::run(&inspect).await,
        Command::Bench(bench) => bench::run(&bench).await,
        Command::Push(push) => registry::push(&push).await,
        Command::Pull(pull) => registry::pull(pull).await,
    }
}
