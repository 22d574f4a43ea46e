//! What an operator decides about one plugin.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use secrecy::SecretString;
use url::Origin;

/// A plugin's settings, limits and grants. The default grants nothing.
#[derive(Clone)]
#[non_exhaustive]
pub struct Options {
    /// The plugin's own settings.
    pub settings: serde_json::Map<String, serde_json::Value>,
    /// For each hook call, which gets more for a large input.
    pub timeout: Duration,
    /// The most bytes in one instance, which gets more for a large input.
    pub memory: u64,
    /// The folders that it may read.
    pub read: Vec<ReadGrant>,
    /// The origins that it may call.
    pub http: Vec<HttpGrant>,
    /// Its results are only recorded, so it queues apart from the plugins that calls depend on.
    pub monitors: bool,
    /// Hears what the plugin says and is denied. Without one, that is dropped.
    pub listener: Option<Listener>,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            settings: serde_json::Map::new(),
            timeout: Duration::from_secs(1),
            memory: 128 << 20,
            read: Vec::new(),
            http: Vec::new(),
            monitors: false,
            listener: None,
        }
    }
}

/// A folder that is open for reading.
#[derive(Clone, Debug)]
pub struct ReadGrant {
    /// Where it is.
    pub host: PathBuf,
    /// The path under which the plugin finds it.
    pub guest: String,
}

/// A scheme, host and port that is open for HTTP.
#[derive(Clone, Debug)]
pub struct HttpGrant {
    /// The origin.
    pub origin: Origin,
    /// Added to each request by the host, so that the plugin never holds it.
    pub bearer: Option<SecretString>,
}

/// Hears a plugin's [`Note`]s.
pub type Listener = Arc<dyn Fn(Note<'_>) + Send + Sync>;

/// Something for a plugin's author or operator to know.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Note<'a> {
    /// What one instance logged or printed, with its error or panic message. May hold user text.
    Output(&'a str),
    /// It called an origin that is not granted.
    Denied {
        /// The line under `[grants]` that would allow it.
        line: &'a str,
        /// The origin stands in the plugin's settings, so it cannot be user text.
        configured: bool,
    },
}
