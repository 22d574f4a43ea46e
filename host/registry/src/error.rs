//! What can go wrong.

/// Each message goes on from the name of an address or a file.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// An address, a key or a component is not well formed.
    #[error("{0}")]
    Invalid(String),
    /// The registry is down, lacks the plugin, or wants a login.
    #[error("{0}")]
    Unavailable(String),
    /// A digest or a signature is wrong.
    #[error("{0}")]
    Untrusted(String),
}
