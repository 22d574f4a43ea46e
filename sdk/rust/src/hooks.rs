//! The traits that a plugin implements. No hook has a default, so none allows by omission.

use std::fmt;

use crate::{Call, Edit, Extraction, File, Piece, Reading, Review, Segment};

/// A hook's result. An error fails the call, unless the operator chose `on_error = "allow"`.
pub type Result<T, E = Box<dyn std::error::Error>> = std::result::Result<T, E>;

/// What every plugin implements.
pub trait Plugin: Sized + 'static {
    /// The `[settings]` table. Its doc comments reach `baluster plugin inspect`.
    type Settings: serde::de::DeserializeOwned + schemars::JsonSchema;

    /// Runs once, at load. Do the slow work here: every call starts from a copy of the result.
    fn configure(settings: Self::Settings) -> Result<Self, Faults>;

    /// Whether these settings need an exported hook. One that is not needed costs nothing.
    fn uses(&self, _hook: Hook) -> bool {
        true
    }

    /// Whether its [`Redactor`]'s edits to a message depend on no other message, and on no clock,
    /// chance or file. The host then remembers them, and passes only the messages that are new.
    ///
    /// Outside the messages, the segments of one kind count as a message. Such a redactor can use
    /// [`Call::get`], but finds the conversation empty.
    fn judges_messages_alone(&self) -> bool {
        false
    }

    /// Whether its request guardrail runs before the redactors, and its answer guardrail before
    /// the others, so that no edit hides a text from it. Such a plugin gets no network.
    fn judges_first(&self) -> bool {
        false
    }

    /// Whether its [`ToolPolicy`] needs none of the request's text. It then gets no segments.
    fn judges_tools_alone(&self) -> bool {
        false
    }

    /// A regular expression that some segment's text must match for its [`Redactor`] or its
    /// [`RequestGuardrail`] to do anything. The host may skip both on any other request, so the
    /// pattern must miss nothing that they would find.
    fn trigger(&self) -> Option<String> {
        None
    }
}

/// Names a hook in [`Plugin::uses`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Hook {
    /// [`Redactor`]
    Redactor,
    /// [`RequestGuardrail`]
    RequestGuardrail,
    /// [`AnswerGuardrail`]
    AnswerGuardrail,
    /// [`ToolPolicy`]
    ToolPolicy,
    /// [`ToolCallGuardrail`]
    ToolCallGuardrail,
    /// [`Extractor`]
    Extractor,
}

/// Rewrites a request before any guardrail or provider sees it.
pub trait Redactor: Plugin {
    /// Returns the edits to make.
    fn redact(&self, call: &Call, segments: &[Segment]) -> Result<Vec<Edit>>;
}

/// Allows or blocks a request, after every redactor has run.
pub trait RequestGuardrail: Plugin {
    /// Judges the request.
    fn check_request(&self, call: &Call, segments: &[Segment]) -> Result<Verdict>;
}

/// Allows, edits or blocks an answer, buffered or streamed.
pub trait AnswerGuardrail: Plugin {
    /// How it reads a stream. By default, nothing leaves before it has judged the whole text.
    const READING: Reading = Reading::Whole;

    /// It runs last, after masked values are put back. Such a plugin gets no network.
    const READS_RESTORED: bool = false;

    /// Judges the text that has not been released yet.
    fn check_answer(&self, call: &Call, pieces: &[Piece]) -> Result<Review>;
}

/// Decides which of a request's tools the model may see.
pub trait ToolPolicy: Plugin {
    /// Judges one tool. The segments are not yet redacted, and are empty for a plugin with a
    /// network grant.
    fn judge_tool(&self, call: &Call, tool: &Tool, segments: &[Segment]) -> Result<Decision>;
}

/// Allows, blocks or asks about a complete tool call, before the client sees any of it.
pub trait ToolCallGuardrail: Plugin {
    /// Judges the tool call.
    fn check_tool_call(&self, call: &Call, tool_call: &ToolCall) -> Result<Verdict>;
}

/// Reads a file that is not text, so that the other hooks can inspect what it says.
pub trait Extractor: Plugin {
    /// Reads the file, if it knows its format.
    fn extract(&self, call: &Call, file: &File) -> Result<Extraction>;
}

/// A guardrail's decision.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Verdict {
    /// The call goes on.
    Allow,
    /// The call ends. Neither field may quote the inspected text.
    Block {
        /// A fixed name: 1 to 64 ASCII letters, digits or `_-.:/[]`.
        rule: String,
        /// A sentence for the caller.
        reason: String,
    },
    /// A tool call goes on if a person approves it. From any other hook, this is a block.
    Ask {
        /// Spelled like the rule of a block.
        rule: String,
        /// A sentence for the approver, and for the caller if the answer is no.
        reason: String,
    },
}

impl Verdict {
    /// Ends the call.
    pub fn block(rule: impl Into<String>, reason: impl Into<String>) -> Self {
        Self::Block { rule: rule.into(), reason: reason.into() }
    }

    /// Leaves a tool call to a person.
    pub fn ask(rule: impl Into<String>, reason: impl Into<String>) -> Self {
        Self::Ask { rule: rule.into(), reason: reason.into() }
    }
}

/// A tool that a request offers.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Tool {
    /// Its name, or its type if it has none.
    pub name: String,
    /// The provider runs it, so no guardrail can stop a call to it.
    pub run_by_provider: bool,
}

impl Tool {
    /// A tool that the client runs, for a test.
    pub fn new(name: impl Into<String>) -> Self {
        Self { name: name.into(), run_by_provider: false }
    }
}

/// A policy's decision on one tool.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Decision {
    /// Offer it.
    Allow,
    /// Offer it only if the request lists it as confirmed.
    Confirm,
    /// Remove it.
    Deny,
}

/// A complete call from the model.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ToolCall {
    /// The tool's name.
    pub name: String,
    /// As the tool will get them: usually JSON, but possibly invalid.
    pub arguments: String,
}

impl ToolCall {
    /// A tool call for a test.
    pub fn new(name: impl Into<String>, arguments: impl Into<String>) -> Self {
        Self { name: name.into(), arguments: arguments.into() }
    }
}

/// Everything that is wrong with some settings. The host reports each fault with its file.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Faults(pub(crate) Vec<String>);

impl Faults {
    /// One fault.
    pub fn of(key: impl fmt::Display, problem: impl fmt::Display) -> Self {
        Self(vec![format!("{key}: {problem}")])
    }

    /// Adds a fault.
    pub fn add(&mut self, key: impl fmt::Display, problem: impl fmt::Display) {
        self.0.extend(Self::of(key, problem).0);
    }

    /// Takes a result's value, or keeps its faults, so that all are reported at once.
    pub fn keep<T>(&mut self, result: Result<T, Self>) -> Option<T> {
        result.map_err(|faults| self.0.extend(faults.0)).ok()
    }

    /// Whether nothing is wrong.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

impl fmt::Display for Faults {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.join("\n"))
    }
}

impl std::error::Error for Faults {}
