//! Says what a start is waiting for.

use std::pin::pin;
use std::time::Duration;

/// The target of the log event, which a command shows on the terminal.
pub const COMPILING: &str = "baluster::compiling";
/// A plugin that is in the cache loads much sooner.
const PATIENCE: Duration = Duration::from_secs(2);

/// Waits for a plugin to load, and logs its name if that takes long.
pub async fn announced<T>(name: &str, loading: impl Future<Output = T>) -> T {
    let mut loading = pin!(loading);
    if let Ok(loaded) = tokio::time::timeout(PATIENCE, &mut loading).await {
        return loaded;
    }
    tracing::info!(
        target: COMPILING,
        "compiling the plugin {name:?} to native code; later starts take it from the cache"
    );
    loading.await
}
