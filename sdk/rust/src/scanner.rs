//! Hand-written searches that give the same result on a stream as on the whole text.
//!
//! A [`Scanner`] decides, for one offset at a time, whether a match starts there. It reads through
//! a [`Reader`], which notices when a decision needed text that has not arrived. That offset is
//! where the stream is held, so a scanner needs no streaming logic of its own.

use std::cell::Cell;
use std::ops::Range;

use crate::{Match, Piece, Scan, Segment};

/// The context that a host always provides.
pub(crate) const LOOK_BEHIND: usize = 256;

/// A search for what regular expressions cannot validate, or cannot find quickly enough.
///
/// Matches do not overlap, and the leftmost wins. Use it with
/// [`Reading::Incremental`](crate::Reading).
///
/// ```
/// use baluster_sdk::{Match, Reader, Scanner, Segment};
///
/// struct Tickets;
///
/// impl Scanner for Tickets {
///     fn match_at(&self, text: &Reader<'_>, at: usize) -> Option<Match<'_>> {
///         let digits = text.after(at, "T-")?;
///         let number = text.run(digits, 9, |c| c.is_ascii_digit());
///         (!number.is_empty()).then(|| Match::new("ticket", at..digits + number.len()))
///     }
/// }
///
/// assert_eq!(Tickets.find(&Segment::user("See T-42."))[0].range, 4..8);
/// ```
pub trait Scanner {
    /// The match that starts at `at`, which must depend on nothing but what `text` returns.
    fn match_at(&self, text: &Reader<'_>, at: usize) -> Option<Match<'_>>;

    /// The next offsets worth trying, from `from` on. Overriding it only saves time: it must skip
    /// no offset at which a match starts, or would start if the text went on.
    fn candidates(&self, text: &str, from: usize) -> Range<usize> {
        from..text.len()
    }

    /// The matches in a complete text.
    fn find(&self, segment: &Segment) -> Vec<Match<'_>> {
        search(self, &Reader::new(&segment.text, segment), 0, false).matches
    }

    /// The settled matches in a piece of an answer, and how much of it to hold back.
    fn scan(&self, piece: &Piece) -> Scan<'_> {
        let text = piece.with_context();
        search(self, &Reader::new(&text, &piece.segment), piece.context.len(), piece.more_follows)
    }
}

fn search<'s, S: Scanner + ?Sized>(
    scanner: &'s S,
    reader: &Reader<'_>,
    origin: usize,
    more_follows: bool,
) -> Scan<'s> {
    let (text, mut at, mut matches) = (reader.text, origin, Vec::new());
    while at < text.len() {
        let candidates = scanner.candidates(text, at);
        at = text.ceil_char_boundary(at.max(candidates.start));
        let stop = candidates.end.max(at + 1).min(text.len());
        while at < stop {
            let found = scanner.match_at(reader, at);
            if more_follows && reader.reached_end.get() {
                return Scan { matches, hold_from: at - origin };
            }
            let mut next = at + 1;
            if let Some(Match { rule, range }) = found {
                matches.push(Match::new(rule, at - origin..range.end.max(next) - origin));
                next = next.max(range.end);
            }
            at = text.ceil_char_boundary(next);
        }
    }
    Scan { matches, hold_from: text.len() - origin }
}

/// A [`Scanner`]'s view of a text that may go on. Offsets are UTF-8 bytes.
#[derive(Debug)]
pub struct Reader<'t> {
    text: &'t str,
    key: Option<&'t str>,
    path: Option<&'t str>,
    reached_end: Cell<bool>,
}

impl<'t> Reader<'t> {
    fn new(text: &'t str, segment: &'t Segment) -> Self {
        let (key, path) = (segment.key.as_deref(), segment.path.as_deref());
        Self { text, key, path, reached_end: Cell::new(false) }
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

    /// The whole characters in the 256 bytes before `at`. A stream keeps no more than that.
    #[inline]
    pub fn behind(&self, at: usize) -> &'t str {
        let start = self.text.ceil_char_boundary(at.saturating_sub(LOOK_BEHIND));
        self.text.get(start..at).unwrap_or_default()
    }
}
