//! Runs plugins as WebAssembly components. This is the one crate that names wasmtime.
//!
//! [`Plugin::load`] compiles a component, checks its settings, configures one instance and takes a
//! snapshot of it. Every hook call then gets a copy-on-write instance of that snapshot, which is
//! thrown away afterwards, so no text can pass from one call to the next.

mod bindings;
mod cache;
mod compilations;
mod context;
mod engine;
mod epochs;
mod error;
mod hooks;
mod images;
mod imports;
mod interface;
mod limits;
mod load;
mod network;
mod options;
mod output;
mod plugin;
mod profile;
mod queue;
mod settings;
mod snapshot;
mod state;
mod time_limit;
mod trigger;

pub use cache::bypass_cache;
#[doc(hidden)]
pub use cache::folder as cache_folder;
pub use error::LoadError;
pub use options::{HttpGrant, Listener, Note, Options, ReadGrant};
pub use plugin::Plugin;
pub use profile::{Declared, Description, INTERFACE_VERSION, Profile};
