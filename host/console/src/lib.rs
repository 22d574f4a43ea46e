//! Baluster's web console, and the readers of audit logs and saved requests that it shares with
//! the command line.
//!
//! The console only reads. It changes nothing in its deployment, and keeps no text that is tried.

mod access;
mod assets;
mod console;
mod draft;
mod log;
mod overview;
mod playground;
mod requests;
mod routes;
mod sensitive;
mod server;

pub use console::Console;
pub use log::{AuditFinding, AuditLines, AuditPlugin, AuditRecord};
pub use requests::{request_call, text_call};
pub use server::ListenError;
