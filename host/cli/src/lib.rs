//! The `baluster` command. It is a library so that the Python package can offer it too.

#![warn(
    clippy::print_stderr,
    clippy::print_stdout,
    reason = "they panic on a closed or full stream"
)]

/// Writes a line to standard error. If nobody takes it, the exit status still says what happened.
macro_rules! note {
    ($($text:tt)*) => {{
        use std::io::Write as _;
        _ = writeln!(std::io::stderr(), $($text)*);
    }};
}

mod allow;
mod arguments;
mod chat;
mod check;
mod console;
mod deployment;
mod init;
mod key;
mod log_queue;
mod mcp;
mod notices;
mod plugin;
mod policy;
mod prompts;
mod rows;
mod run;
mod schema;
mod serve;
mod signals;
mod telemetry;
mod validate;

use std::ffi::OsString;
use std::io::{self, Write};
use std::process::ExitCode;

use clap::{CommandFactory, Parser};

use crate::arguments::{Arguments, Command};
use crate::signals::Signals;
use crate::telemetry::Telemetry;

/// A call was blocked, or a check failed.
const FAILED: ExitCode = ExitCode::FAILURE;
const ERROR: u8 = 2;

/// Runs a command line, whose first word is the program's name.
pub fn main(words: impl IntoIterator<Item = OsString>) -> ExitCode {
    run(Arguments::parse_from(words)).unwrap_or_else(|error| {
        let is_closed_pipe = |error: &io::Error| error.kind() == io::ErrorKind::BrokenPipe;
        match error.downcast_ref::<baluster::Faults>() {
            Some(faults) => faults.iter().for_each(|fault| note!("error: {fault}")),
            // The reader has left. That needs no message, but it may hide a block, so it is no success.
            None if error.downcast_ref().is_some_and(is_closed_pipe) => {}
            None => note!("error: {error:#}"),
        }
        ERROR.into()
    })
}

fn run(Arguments { source, command }: Arguments) -> anyhow::Result<ExitCode> {
    let runtime = tokio::runtime::Runtime::new()?;
    let serves = matches!(command, Command::Serve(_));
    let signals = runtime.block_on(async { serves.then(Signals::catch_hangup) }).transpose()?;
    // The exporters block, so they start and stop outside the runtime.
    let telemetry = match &command {
        Command::Serve(serve) => Telemetry::for_server(serve.log_format)?,
        Command::Run(_) => Telemetry::for_run(run::Data::open()?.log()?)?,
        Command::Chat(_) | Command::Mcp(_) => Telemetry::for_call()?,
        Command::Plugin(_) => Telemetry::for_author(),
        _ => Telemetry::none(),
    };
    let result = runtime.block_on(async {
        match command {
            Command::Init(init) => init::run(&init),
            Command::Check(check) => check::run(&source, check).await,
            Command::Chat(chat) => chat::run(&source, chat).await,
            Command::Serve(serve) => {
                serve::run(
                    &source,
                    serve,
                    &telemetry,
                    signals.map_or_else(Signals::catch_hangup, Ok)?,
                )
                .await
            }
            Command::Run(run) => run::run(source, run, &telemetry).await,
            Command::Mcp(mcp) => mcp::run(source, mcp).await,
            Command::Console(open) => console::run(source, open).await,
            Command::Audit(audit) => policy::audit::run(source, audit),
            Command::Allow(allow) => allow::run(&allow),
            Command::Diff(diff) => policy::diff::run(&source, diff).await,
            Command::Eval(eval) => policy::eval::run(&source, eval).await,
            Command::Schema(schema) => schema::run(&schema),
            Command::Validate => validate::run(&source).await,
            Command::Key(command) => key::run(&command),
            Command::Prompts(command) => prompts::run(&source, &command),
            Command::Plugin(command) => plugin::run(command).await,
            Command::Completions { shell } => {
                let mut script = Vec::new();
                clap_complete::generate(shell, &mut Arguments::command(), "baluster", &mut script);
                io::stdout().write_all(&script)?;
                Ok(ExitCode::SUCCESS)
            }
        }
    });
    // A reload may still be compiling.
    runtime.shutdown_background();
    telemetry.flush();
    result
}
