//! Tests for code that calls a model: fast, free and the same every time.
//!
//! - [`Replay`] answers from [recordings](read_recording), and [`Recorder`] makes them.
//! - [`Golden`] sends a corpus of cases through your real code, replayed or live.
//! - [`Pins`] fails when a prompt changes and its version does not.
//! - [`check_adapter_users`] fails when a vendor's adapter spreads to other crates.

mod adapters;
mod golden;
mod pins;
mod recording;
mod replay;

pub use adapters::check_adapter_users;
pub use golden::{Case, Golden, Live, Trial};
pub use pins::{Pin, Pins};
pub use recording::{Recorder, read_conversation, read_recording, write_recording};
pub use replay::Replay;

/// Everything that a check found wrong, one problem on each line.
#[derive(Clone, PartialEq, Eq, thiserror::Error)]
#[error("{}", .0.join("\n"))]
pub struct Failure(Vec<String>);

impl Failure {
    /// The problems.
    pub fn problems(&self) -> &[String] {
        &self.0
    }

    fn of(problem: impl Into<String>) -> Self {
        Self(vec![problem.into()])
    }

    fn in_file(path: &std::path::Path, problem: impl std::fmt::Display) -> Self {
        Self::of(format!("{}: {problem}", path.display()))
    }

    fn unless_empty(problems: Vec<String>) -> Result<(), Self> {
        if problems.is_empty() { Ok(()) } else { Err(Self(problems)) }
    }
}

/// The same as `Display`, since a failing test prints this form.
impl std::fmt::Debug for Failure {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        std::fmt::Display::fmt(self, f)
    }
}

/// Parses a JSON file's text, which an editor may have begun with a byte-order mark.
fn parse<T: serde::de::DeserializeOwned>(text: &str) -> serde_json::Result<T> {
    serde_json::from_str(text.trim_start_matches('\u{feff}'))
}

/// Writes indented JSON.
fn write(path: &std::path::Path, value: &impl serde::Serialize) -> Result<(), Failure> {
    let text =
        serde_json::to_string_pretty(value).map_err(|error| Failure::in_file(path, error))?;
    std::fs::write(path, text + "\n")
        .map_err(|error| Failure::in_file(path, format!("cannot be written: {error}")))
}
