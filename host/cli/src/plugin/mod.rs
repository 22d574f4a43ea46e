//! `baluster plugin`: commands for authors.

use std::process::ExitCode;

#[derive(clap::Subcommand)]
pub(crate) enum Command {}

pub(crate) async fn run(command: Command) -> anyhow::Result<ExitCode> {
    match command {}
}
