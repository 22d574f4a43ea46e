//! What the answer hook reads and returns.

use std::borrow::Cow;

use crate::{Edit, Kind, Role, Segment, Verdict};

/// How an answer guardrail reads a stream.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Reading {
    /// It names what to hold back with [`Review::hold`], so streams are exact.
    /// [`Patterns`](crate::Patterns) does this for you.
    Incremental,
    /// The host holds back a fixed number of bytes. A longer match can slip through.
    Window,
    /// It is called when a text is complete, and nothing is released before.
    Whole,
}

/// The part of one answer text that has not been released yet.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Piece {
    /// The pending text. Offsets in edits and holds count from its first byte.
    pub segment: Segment,
    /// What came just before, unedited: at least 256 bytes, or all there is.
    pub context: String,
    /// Nothing came before `context`.
    pub starts_here: bool,
    /// The text may go on.
    pub more_follows: bool,
}

impl Piece {
    /// A complete answer for a test.
    pub fn whole(text: impl Into<String>) -> Self {
        let segment = Segment::new(Role::Assistant, Kind::Text, text);
        Self { segment, context: String::new(), starts_here: true, more_follows: false }
    }

    /// The context followed by the pending text, which begins at `self.context.len()`.
    pub fn with_context(&self) -> Cow<'_, str> {
        if self.context.is_empty() {
            Cow::Borrowed(&self.segment.text)
        } else {
            Cow::Owned([self.context.as_str(), &self.segment.text].concat())
        }
    }
}

/// An answer guardrail's result.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Review {
    /// A block is final, so give it only for a match that later text cannot undo.
    pub verdict: Verdict,
    /// Edits to the pending text.
    pub edits: Vec<Edit>,
    /// A piece's index, and the offset from which to hold it back.
    pub holds: Vec<(usize, usize)>,
}

impl Review {
    /// Lets everything through. Add edits and holds to it.
    pub fn allow() -> Self {
        Verdict::Allow.into()
    }

    /// Says that later text could change the result for `piece` from `offset` on.
    pub fn hold(&mut self, piece: &Piece, offset: usize) {
        if offset < piece.segment.text.len() {
            self.holds.push((piece.segment.index, offset));
        }
    }
}

impl From<Verdict> for Review {
    fn from(verdict: Verdict) -> Self {
        Self { verdict, edits: Vec::new(), holds: Vec::new() }
    }
}
