//! What a scanner reads through.

use std::cell::Cell as Flag;
use std::ops::Range;

use crate::Segment;
use crate::view::{LONGEST_CHANGE, View};

/// The context that a host always provides.
pub(crate) const LOOK_BEHIND: usize = 256;

/// A value in a table.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Cell<'t> {
    /// The name of its column.
    pub header: &'t str,
    /// Where it stands, without its padding and quotes.
    pub range: Range<usize>,
}

/// A [`Scanner`](crate::Scanner)'s view of a text that may go on. Offsets are UTF-8 bytes.
#[derive(Debug)]
pub struct Reader<'t> {
    pub(crate) text: &'t str,
    key: Option<&'t str>,
    path: Option<&'t str>,
    pub(crate) cells: Vec<Cell<'t>>,
    /// For a scanner that reads structure, the view that the text came from.
    pub(crate) limiting_view: Option<&'t View<'t>>,
    pub(crate) reached_end: Flag<bool>,
}

impl<'t> Reader<'t> {
    pub(crate) fn new(text: &'t str, segment: &'t Segment) -> Self {
        let (key, path) = (segment.key.as_deref(), segment.path.as_deref());
        Self {
            text,
            key,
            path,
            cells: Vec::new(),
            limiting_view: None,
            reached_end: Flag::new(false),
        }
    }

    /// The table cell that holds an offset, if the scanner [reads that table](crate::Scanner::reads_column).
    #[inline]
    pub fn cell(&self, at: usize) -> Option<&Cell<'t>> {
        let next = self.cells.partition_point(|cell| cell.range.end <= at);
        self.cells.get(next).filter(|cell| cell.range.start <= at)
    }

    /// The JSON key above the text, if it has one.
    pub fn key(&self) -> Option<&'t str> {
        self.key
    }

    /// The [keys down to the text](Segment::path), if it is nested in JSON.
    pub fn path(&self) -> Option<&'t str> {
        self.path
    }

    /// The character at an offset, or `None` at the end.
    #[inline]
    pub fn char(&self, at: usize) -> Option<char> {
        match self.text.as_bytes().get(at) {
            Some(byte) if byte.is_ascii() => Some(char::from(*byte)),
            _ => self.wide_char(at),
        }
    }

    #[cold]
    fn wide_char(&self, at: usize) -> Option<char> {
        if at >= self.text.len() {
            self.reached_end.set(true);
        }
        self.text.get(at..)?.chars().next()
    }

    /// The offset after `literal`, if the text has it at `at`.
    #[inline]
    pub fn after(&self, at: usize, literal: &str) -> Option<usize> {
        literal.chars().try_fold(at, |at, c| (self.char(at)? == c).then(|| at + c.len_utf8()))
    }

    /// The characters from `at` that `accept` takes, stopping once they fill `limit` bytes.
    #[inline]
    pub fn run(&self, at: usize, limit: usize, mut accept: impl FnMut(char) -> bool) -> &'t str {
        let mut end = at;
        while end - at < limit
            && let Some(c) = self.char(end).filter(|c| accept(*c))
        {
            end += c.len_utf8();
        }
        self.text.get(at..end).unwrap_or_default()
    }

    /// Whether the text has `limit` bytes from `at`, and `wanted` takes none of them. It rules a
    /// place out several times faster than [`run`](Self::run), if `wanted` has no branches.
    #[inline]
    pub fn lacks(&self, at: usize, limit: usize, wanted: impl Fn(u8) -> bool) -> bool {
        let ahead = self.text.as_bytes().get(at..).and_then(|rest| rest.get(..limit));
        ahead.is_some_and(|bytes| bytes.iter().fold(0, |any, b| any | u8::from(wanted(*b))) == 0)
    }

    /// The offset of the next such byte that has arrived.
    pub(crate) fn next_byte(&self, from: usize, wanted: u8) -> Option<usize> {
        let rest = self.text.as_bytes().get(from..)?;
        // Branch-free, so that a block becomes a few vector instructions. In wasm, `find` does not.
        let lacks = |block: &&[u8; 16]| {
            block.iter().fold(0, |any, byte| any | u8::from(*byte == wanted)) == 0
        };
        let skipped = 16 * rest.as_chunks().0.iter().take_while(lacks).count();
        Some(from + skipped + rest[skipped..].iter().position(|byte| *byte == wanted)?)
    }

    /// The next `N` bytes, if they have all arrived. It is for ruling a place out quickly, so a
    /// scanner must come to the same result without it.
    #[inline]
    pub fn ahead<const N: usize>(&self, at: usize) -> Option<&'t [u8; N]> {
        self.text.as_bytes().get(at..)?.first_chunk()
    }

    /// The whole characters in the 256 bytes before `at`. A stream keeps no more than that. A
    /// scanner that [reads structure](crate::Scanner::reads_structure) gets 200, colour codes included.
    #[inline]
    pub fn behind(&self, at: usize) -> &'t str {
        let start = match self.limiting_view {
            // A context may be cut inside an escape, so its first bytes can read differently.
            Some(view) => view.back(at, LOOK_BEHIND - LONGEST_CHANGE),
            None => at.saturating_sub(LOOK_BEHIND),
        };
        self.text.get(self.text.ceil_char_boundary(start)..at).unwrap_or_default()
    }

    /// The line up to `at`, if its start is within [`behind`](Self::behind).
    pub fn line_before(&self, at: usize) -> Option<&'t str> {
        let behind = self.behind(at);
        let original = self.limiting_view.map_or(at, |view| view.start(at));
        let is_first = original < LOOK_BEHIND - LONGEST_CHANGE;
        behind.rsplit_once('\n').map(|(_, line)| line).or(is_first.then_some(behind))
    }
}
