//! Changes the plugins and callers of a running deployment.

use std::sync::Arc;
use std::time::Duration;

use opentelemetry::KeyValue;
use tokio::task::JoinHandle;

use crate::plugins::{Fingerprint, fingerprint};
use crate::{Baluster, Faults, Settings};

/// Files are polled, since change events miss network volumes and the far end of a symlink.
const POLL: Duration = Duration::from_millis(200);

/// Reloads when the files change, until it is dropped.
#[derive(Debug)]
#[must_use = "dropping it stops the watching"]
pub struct Watcher(JoinHandle<()>);

impl Drop for Watcher {
    fn drop(&mut self) {
        self.0.abort();
    }
}

impl Baluster {
    /// Reads the plugin directory, and the `[[callers]]` of the settings file, again.
    ///
    /// Each of the two is swapped whole or, if it has a fault, stays as it is. Running calls
    /// finish on the plugins that they started with.
    pub async fn reload(&self) -> Result<(), Faults> {
        let shared = &self.shared;
        let mut loaded = shared.loaded.lock().await;
        *loaded = self.fingerprint().await;
        let mut faults = Faults::default();
        // Files can be slow, and this thread serves calls.
        let baluster = self.clone();
        let read = move || {
            (baluster.reload_callers(), baluster.shared.loader.read(&baluster.shared.settings))
        };
        let (callers, files) = tokio::task::spawn_blocking(read)
            .await
            .map_err(|error| Faults::of(&shared.settings.file, error))?;
        faults.keep(callers);
        let previous = shared.guardrails.plugins.load_full();
        if let Some(set) = faults.keep(shared.loader.load(files, &shared.settings, &previous).await)
        {
            shared.guardrails.plugins.store(Arc::new(set));
        }

        let result = faults.or(());
        shared
            .records
            .metrics
            .reloads
            .add(1, &[KeyValue::new("outcome", if result.is_ok() { "success" } else { "error" })]);
        shared.records.metrics.reload_failed.record(result.is_err().into(), &[]);
        match &result {
            Ok(()) => {
                let names: Vec<_> = self.plugins().into_iter().map(|plugin| plugin.name).collect();
                tracing::info!(plugins = names.join(", "), "reloaded");
            }
            Err(faults) => {
                tracing::error!(%faults, "reload failed; the last good set stays in force")
            }
        }
        result
    }

    /// Opens the audit log again, after it has been rotated. It blocks for a second at most.
    pub fn reopen_audit_log(&self) -> std::io::Result<()> {
        let reopened = self.shared.records.audit.as_ref().map_or(Ok(()), |audit| audit.reopen());
        reopened.inspect_err(|_| self.shared.records.metrics.audit_failures.add(1, &[]))
    }

    /// Calls [`Self::reload`] whenever the files have changed and then stood still for a moment.
    pub fn watch(&self) -> Watcher {
        let baluster = self.clone();
        Watcher(tokio::spawn(async move {
            let mut seen = Fingerprint::new();
            loop {
                tokio::time::sleep(POLL).await;
                let before = std::mem::replace(&mut seen, baluster.fingerprint().await);
                if seen == before && seen != *baluster.shared.loaded.lock().await {
                    // A failure has been logged and counted.
                    _ = baluster.reload().await;
                }
            }
        }))
    }

    async fn fingerprint(&self) -> Fingerprint {
        let shared = Arc::clone(&self.shared);
        let read =
            move || fingerprint(&shared.settings.file, shared.settings.plugin_dir.as_deref());
        tokio::task::spawn_blocking(read).await.unwrap_or_default()
    }

    fn reload_callers(&self) -> Result<(), Faults> {
        let file = &self.shared.settings.file;
        if file.as_os_str().is_empty() {
            return Ok(());
        }
        let settings = Settings::from_file(file)?;
        settings.check()?;
        if settings.models.is_empty() && !self.models.is_empty() {
            return Err(Faults::of(
                file,
                "has lost its models, as a file has while it is being written",
            ));
        }
        let waiting = Vec::from_iter(settings.changes_from(&self.shared.settings)).join(", ");
        if !waiting.is_empty() {
            tracing::warn!(settings = waiting, "these changes take a restart");
        }
        let mut callers = settings.callers;
        callers.keys_required |= self.shared.callers.load().keys_required;
        self.shared.callers.store(Arc::new(callers));
        Ok(())
    }
}
