//! Some clients send a streamed answer back as one message for each event, which can cut a value
//! in two. Such pieces are also read as one text.

use std::ops::Range;

use baluster_chat::api::Passage;
use baluster_chat::hooks::{Edit, Kind};
use baluster_chat::{Error, Role};

use crate::text::Texts;

pub(super) struct Pieces {
    /// One text for each answer that is in pieces.
    pub(super) joined: Texts,
    /// For each of those, the segment of its first piece, and where each piece lies in it.
    places: Vec<(usize, Vec<Range<usize>>)>,
}

impl Pieces {
    /// Gives none if no answer is in pieces.
    pub(super) fn of(texts: &Texts) -> Result<Option<Self>, Error> {
        let is_said = |it: &Passage| {
            it.origin.role == Role::Assistant && it.origin.kind == Kind::Text && it.key.is_none()
        };
        let all = Vec::from_iter(texts.open().map(|at| texts.passage(at)));
        let mut passages = Vec::new();
        let mut places = Vec::new();
        let mut first = texts.open().start;
        for pieces in all.chunk_by(|a, b| is_said(a) && is_said(b)) {
            if pieces.len() > 1 {
                let mut text = String::new();
                let ranges = pieces.iter().map(|piece| {
                    text.push_str(&piece.text);
                    text.len() - piece.text.len()..text.len()
                });
                places.push((texts.first_segment_of(first), ranges.collect()));
                passages.push(Passage::new(pieces[0].origin, &*text));
            }
            first += pieces.len();
        }
        if passages.is_empty() {
            return Ok(None);
        }
        Ok(Some(Self { joined: Texts::new(passages, false)?, places }))
    }

    /// Moves an edit of a joined text to its pieces. One within a piece gives none, since that
    /// piece has been read on its own.
    pub(super) fn spread(&self, edit: &Edit) -> Vec<Edit> {
        let (first, ranges) = &self.places[edit.segment];
        let from = ranges.partition_point(|piece| piece.end <= edit.range.start);
        let to = ranges.partition_point(|piece| piece.start < edit.range.end);
        let part = |at: usize| {
            let piece = &ranges[at];
            let start = edit.range.start.max(piece.start) - piece.start;
            let end = edit.range.end.min(piece.end) - piece.start;
            (start < end).then(|| Edit::new(first + at, start..end, &edit.rule, &edit.replacement))
        };
        if from + 1 < to { (from..to).filter_map(part).collect() } else { Vec::new() }
    }
}
