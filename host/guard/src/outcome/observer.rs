//! How a session tells its owner what happens, as it happens.

use std::time::Duration;

use baluster_chat::PluginFault;
use baluster_chat::hooks::Hook;

use crate::policy::PluginSummary;

/// Hears what a session's plugins do, such as for metrics. It gets no text, and must not block.
pub trait Observer: Send + Sync {
    /// A plugin has done something.
    fn observe(&self, plugin: &PluginSummary, act: Act<'_>);

    /// The session waits for the bundled extractor to be compiled, which is no fault of its call.
    fn pause(&self);

    /// That wait is over.
    fn resume(&self);
}

/// Something that a plugin has done.
#[derive(Clone, Copy)]
#[expect(missing_docs, reason = "each variant explains its fields")]
pub enum Act<'a> {
    /// One of its hooks is called.
    Started,
    /// That hook has returned or failed.
    Ended { hook: Hook, elapsed: Duration },
    /// It gave so many verdicts or decisions on tools. A block has a rule.
    Judged { verdict: &'static str, rule: Option<&'a str>, count: usize },
    /// It made so many edits by one rule.
    Edited { action: &'static str, rule: &'a str, count: usize },
    /// It raised a flag for the first time in this session.
    Flagged { rule: &'a str },
    /// It gave no usable result. The session goes on if it was skipped.
    Failed { fault: &'a PluginFault, skipped: bool },
}
