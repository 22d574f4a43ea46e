//! Runs the program with the terminal, and passes on its signals and its exit status.

use std::io::{self, ErrorKind};
use std::process::{Child, Command};

/// The error is about waiting. A program that cannot start gets a shell's status for that.
pub(super) fn run(mut command: Command) -> io::Result<u8> {
    let mut cannot_start = false;
    match supervise(|| command.spawn().inspect_err(|_| cannot_start = true)) {
        Err(error) if cannot_start => {
            let program = command.get_program().display();
            note!(
                "error: {program} cannot be run: {error}; check the PATH, and that it starts without Baluster"
            );
            Ok(if error.kind() == ErrorKind::NotFound { 127 } else { 126 })
        }
        result => result,
    }
}

#[cfg(unix)]
fn supervise(spawn: impl FnOnce() -> io::Result<Child>) -> io::Result<u8> {
    use std::os::unix::process::ExitStatusExt;

    use rustix::process::{Pid, Signal, kill_process};
    use signal_hook::consts::{SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2};
    use signal_hook::iterator::SignalsInfo;
    use signal_hook::iterator::exfiltrator::WithOrigin;

    let mut signals = SignalsInfo::<WithOrigin>::new([
        SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2,
    ])?;
    let mut child = spawn()?;
    loop {
        if let Some(status) = child.try_wait()? {
            return Ok(status.code().unwrap_or(128 + status.signal().unwrap_or(0)) as u8);
        }
        for origin in signals.wait().filter(|origin| origin.signal != SIGCHLD) {
            // The terminal sends Ctrl-C to the program itself, and a second one would make an agent quit.
            let is_typed = matches!(origin.signal, SIGINT | SIGQUIT) && origin.process.is_none();
            if let Some(signal) = Signal::from_named_raw(origin.signal).filter(|_| !is_typed) {
                _ = kill_process(Pid::from_child(&child), signal);
            }
        }
    }
}

#[cfg(not(unix))]
fn supervise(spawn: impl FnOnce() -> io::Result<Child>) -> io::Result<u8> {
    // The console sends Ctrl-C to the program too, which decides whether it ends.
    signal_hook::flag::register(signal_hook::consts::SIGINT, Default::default())?;
    Ok(spawn()?.wait()?.code().and_then(|code| code.try_into().ok()).unwrap_or(1))
}
