//! The signals that the gateway obeys.

use std::io;

use baluster::Baluster;
#[cfg(unix)]
use tokio::signal::unix::{Signal, SignalKind, signal};

pub(crate) struct Signals {
    #[cfg(unix)]
    hangup: Signal,
}

#[cfg(unix)]
impl Signals {
    /// Call it first of all: until then, a SIGHUP ends the process.
    pub(crate) fn catch_hangup() -> io::Result<Self> {
        Ok(Self { hangup: signal(SignalKind::hangup())? })
    }

    /// Reloads on SIGHUP, and resolves on SIGTERM or SIGINT.
    pub(crate) fn follow(mut self, baluster: Baluster) -> io::Result<impl Future<Output = ()>> {
        tokio::spawn(async move {
            while self.hangup.recv().await.is_some() {
                let reopening = baluster.clone();
                if let Ok(Err(error)) =
                    tokio::task::spawn_blocking(move || reopening.reopen_audit_log()).await
                {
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
}

#[cfg(not(unix))]
impl Signals {
    pub(crate) fn catch_hangup() -> io::Result<Self> {
        Ok(Self {})
    }

    pub(crate) fn follow(self, _: Baluster) -> io::Result<impl Future<Output = ()>> {
        Ok(async { _ = tokio::signal::ctrl_c().await })
    }
}
