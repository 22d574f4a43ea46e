//! The starts of a conversation that an earlier or a later request may share.

use std::ops::Range;

use baluster_chat::Role;
use baluster_chat::api::Passage;

use crate::text::{Fingerprint, Fingerprinter};

/// So many of the longest prefixes are looked for.
const MOST_TRIED: usize = 64;

/// Every passage outside the messages, and the messages up to some point.
#[derive(Clone, Copy)]
pub(super) struct Prefix {
    /// The position of the first passage of a message that it leaves out.
    pub(super) end: usize,
    pub(super) fingerprint: Fingerprint,
}

pub(super) struct Prefixes {
    /// The positions of the messages' passages. The tools' descriptions follow them.
    pub(super) messages: Range<usize>,
    /// How many passages follow the messages.
    following: usize,
    /// From the shortest to the longest.
    pub(super) all: Vec<Prefix>,
}

impl Prefixes {
    /// Gives none unless the messages stand together, and in their order.
    pub(super) fn of(passages: &[Passage]) -> Option<Self> {
        let start = passages.iter().position(|it| it.origin.message.is_some())?;
        let end = passages.iter().rposition(|it| it.origin.message.is_some())? + 1;
        if !passages[start..end].is_sorted_by_key(|it| it.origin.message) {
            return None;
        }
        let mut hash = Fingerprinter::new();
        let add = |hash: &mut Fingerprinter, passage: &Passage| {
            hash.add(passage, passage.may_hold_json().then_some(0));
        };
        passages[..start].iter().chain(&passages[end..]).for_each(|it| add(&mut hash, it));
        let mut all = Vec::new();
        for at in start..end {
            let origin = passages[at].origin;
            add(&mut hash, &passages[at]);
            let goes_on = at + 1 < end && passages[at + 1].origin.message == origin.message;
            // The model's messages in a row may be the pieces of one text.
            if !goes_on && origin.role != Role::Assistant {
                all.push(Prefix { end: at + 1, fingerprint: hash.finish() });
            }
        }
        all.drain(..all.len().saturating_sub(MOST_TRIED));
        Some(Self { messages: start..end, following: passages.len() - end, all })
    }

    /// Whether a prefix holds the passage at this position.
    pub(super) fn holds(&self, prefix: &Prefix, position: usize) -> bool {
        !(prefix.end..self.messages.end).contains(&position)
    }

    /// A number for a passage that stays the same when messages are added.
    pub(super) fn lasting_number(&self, position: usize) -> usize {
        match position.checked_sub(self.messages.end) {
            Some(among_following) => among_following,
            None => self.following + position,
        }
    }

    /// The position of the passage with this [lasting number](Self::lasting_number).
    pub(super) fn position(&self, number: usize) -> usize {
        number.checked_sub(self.following).unwrap_or(self.messages.end + number)
    }
}
