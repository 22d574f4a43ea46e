//! A document's strings as plugins see them, and the way back for their edits.

use baluster_chat::hooks::{Edit, Segment};
use baluster_chat::json::{Embedded, Splice, embedded_strings};
use baluster_chat::wire::Slot;

use super::edits::splices;
use crate::Error;

/// The most segments in one request or answer.
const MAX_SEGMENTS: usize = 200_000;

/// Each slot is one segment, unless it holds a JSON document: then each string value in that is.
pub(crate) struct Texts<'a> {
    slots: Vec<(Slot<'a>, Option<Vec<Embedded>>)>,
    /// For each segment, its slot and its position among that slot's values.
    index: Vec<(usize, usize)>,
}

impl<'a> Texts<'a> {
    pub(crate) fn new(slots: Vec<Slot<'a>>) -> Result<Self, Error> {
        let mut texts =
            Self { index: Vec::with_capacity(slots.len()), slots: Vec::with_capacity(slots.len()) };
        for (at, slot) in slots.into_iter().enumerate() {
            let values = slot.may_hold_json().then(|| embedded_strings(slot.text)).flatten();
            texts.index.extend((0..values.as_ref().map_or(1, Vec::len)).map(|value| (at, value)));
            texts.slots.push((slot, values));
            if texts.index.len() > MAX_SEGMENTS {
                return Err(Error::TooLarge(format!(
                    "the call holds more than {MAX_SEGMENTS} separate texts; send fewer"
                )));
            }
        }
        Ok(texts)
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.index.is_empty()
    }

    pub(crate) fn segments(&self) -> Vec<Segment<'_>> {
        let segments = self.index.iter().map(|&(at, value)| {
            let (slot, values) = &self.slots[at];
            let value = values.as_ref().and_then(|values| values.get(value));
            let mut segment = Segment::new(
                slot.place.role,
                slot.place.kind,
                value.map_or(&*slot.text, |value| &value.text),
            );
            segment.message = slot.place.message;
            segment.key = value.map_or(slot.key, |value| value.key.as_deref());
            segment
        });
        segments.collect()
    }

    /// For each accepted edit, its slot and what it does to that slot's whole text.
    pub(super) fn locate(&self, edits: &[Edit]) -> Vec<(usize, Splice)> {
        let mut located = Vec::with_capacity(edits.len());
        for edits in edits.chunk_by(|a, b| a.segment == b.segment) {
            let (at, value) = self.index[edits[0].segment];
            let mut splices = splices(edits);
            if let Some(Embedded { offset, text, .. }) =
                self.slots[at].1.as_ref().and_then(|values| values.get(value))
            {
                splices = text.respell(&splices);
                splices.iter_mut().for_each(|splice| {
                    splice.range = splice.range.start + offset..splice.range.end + offset
                });
            }
            located.extend(splices.into_iter().map(|splice| (at, splice)));
        }
        located
    }

    /// Makes accepted edits. Every segment keeps its position.
    pub(super) fn apply(&mut self, edits: &[Edit]) {
        let mut located = self.locate(edits).into_iter().peekable();
        while let Some(&(at, _)) = located.peek() {
            let splices: Vec<_> = std::iter::from_fn(|| located.next_if(|(next, _)| *next == at))
                .map(|(_, splice)| splice)
                .collect();
            let (slot, values) = &mut self.slots[at];
            slot.text.splice(&splices);
            if values.is_some() {
                *values = embedded_strings(slot.text);
            }
        }
    }
}
