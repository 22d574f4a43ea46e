//! Plays the host's side of a stream, so that a native test can show that a plugin is exact.

use crate::reader::LOOK_BEHIND;
use crate::{Piece, Review, Verdict, apply};

/// What a client would have received.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Streamed {
    /// The released text, with its edits applied.
    pub text: String,
    /// The block that ended the stream, if any.
    pub verdict: Verdict,
    /// The bytes held back after each fragment.
    pub held: Vec<usize>,
}

/// Feeds fragments to an answer hook as a host does, with the least context that a host may give.
///
/// # Panics
/// If an edit or hold is out of bounds or inside a character, for which a host fails the plugin.
pub fn stream<'f>(
    fragments: impl IntoIterator<Item = &'f str>,
    check: impl Fn(&Piece) -> Review,
) -> Streamed {
    let mut piece = Piece::whole("");
    let mut client = Streamed { text: String::new(), verdict: Verdict::Allow, held: Vec::new() };
    for fragment in fragments.into_iter().map(Some).chain([None]) {
        piece.segment.text.push_str(fragment.unwrap_or_default());
        piece.more_follows = fragment.is_some();
        let Review { verdict, mut edits, holds } = check(&piece);
        if verdict != Verdict::Allow {
            return Streamed { verdict, ..client };
        }
        let hold = holds.first().filter(|_| piece.more_follows);
        let mut cut = hold.map_or(piece.segment.text.len(), |(_, offset)| *offset);
        while let Some(edit) = edits.iter().find(|e| e.range.start < cut && cut < e.range.end) {
            cut = edit.range.start;
        }
        // An insertion at the hold is given again, with the held text.
        let is_held = cut < piece.segment.text.len();
        edits.retain(|edit| edit.range.end <= cut && !(is_held && edit.range.start == cut));
        let settled: String = piece.segment.text.drain(..cut).collect();
        client.text += &apply(&settled, &edits);
        client.held.extend(fragment.map(|_| piece.segment.text.len()));
        piece.context += &settled;
        let stale =
            piece.context.floor_char_boundary(piece.context.len().saturating_sub(LOOK_BEHIND));
        piece.context.drain(..stale);
        piece.starts_here &= stale == 0;
    }
    client
}

/// Cuts a text into fragments of about `size()` bytes each, keeping characters whole.
pub fn cut(mut text: &str, mut size: impl FnMut() -> usize) -> Vec<&str> {
    let mut fragments = Vec::new();
    while !text.is_empty() {
        let (fragment, rest) = text.split_at(text.ceil_char_boundary(size().max(1)));
        fragments.push(fragment);
        text = rest;
    }
    fragments
}
