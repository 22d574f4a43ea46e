//! A set of fingerprinted values, searched in time that grows with the text and not with the set.

use std::ops::Range;

use baluster_chat::Error;
use foldhash::HashMap;
use smallvec::SmallVec;

use super::filter::Filter;
use super::forms::Fit;
use super::prints::{Key, Value, ValueId, Window};
use super::strength::SHORTEST;

/// A search may try so many lengths for each byte of its text.
const TRIES_PER_BYTE: usize = 32;
/// Hashing so many bytes costs about as much as one try.
const BYTES_PER_TRY: usize = 8;

#[derive(Default)]
pub(crate) struct Index {
    /// In the order in which they were learned.
    values: Vec<Value>,
    by_id: HashMap<ValueId, usize>,
    by_digest: HashMap<u64, (ValueId, Fit)>,
    /// For each head, the lengths of the forms that start so, rising.
    lengths: HashMap<u32, SmallVec<[u16; 8]>>,
    heads: Filter,
    ends: Filter,
    /// The sum of the values' ids, which tells one set of them from another.
    checksum: u64,
}

impl Index {
    pub(crate) fn len(&self) -> usize {
        self.values.len()
    }

    pub(crate) fn checksum(&self) -> u64 {
        self.checksum
    }

    pub(crate) fn get(&self, id: ValueId) -> Option<&Value> {
        Some(&self.values[*self.by_id.get(&id)?])
    }

    pub(crate) fn values(&self) -> impl Iterator<Item = &Value> {
        self.values.iter()
    }

    pub(crate) fn into_values(self) -> Vec<Value> {
        self.values
    }

    /// A value that is here already keeps its finder, and so its placeholder.
    pub(crate) fn add(&mut self, value: Value) {
        if let Some(at) = self.by_id.get(&value.id) {
            let known = &mut self.values[*at];
            known.day = known.day.max(value.day);
            return;
        }
        self.reserve(value.prints.len());
        for print in &value.prints {
            self.by_digest.entry(print.digest).or_insert((value.id, print.fit));
            let lengths = self.lengths.entry(print.head).or_default();
            if let Err(at) = lengths.binary_search(&print.length) {
                lengths.insert(at, print.length);
            }
            self.heads.add(print.head);
            self.ends.add(print.ends);
        }
        self.checksum = self.checksum.wrapping_add(value.id);
        self.by_id.insert(value.id, self.values.len());
        self.values.push(value);
    }

    fn reserve(&mut self, more: usize) {
        let prints = self.by_digest.len() + more;
        if self.heads.holds(prints) {
            return;
        }
        self.heads = Filter::new(prints);
        self.ends = Filter::new(prints);
        for print in self.values.iter().flat_map(|value| &value.prints) {
            self.heads.add(print.head);
            self.ends.add(print.ends);
        }
    }

    /// Reports every match in an unquoted text, also those that overlap.
    pub(super) fn search(
        &self,
        key: &Key,
        text: &[u8],
        mut found: impl FnMut(Range<usize>, ValueId, Fit),
    ) -> Result<(), Error> {
        if self.values.is_empty() {
            return Ok(());
        }
        let mut tries_left = (text.len() + 4096) * TRIES_PER_BYTE;
        let mut from = 0;
        while let Some((start, head)) = self.next_head(key, text, from) {
            from = start + 1;
            for length in self.lengths.get(&head).into_iter().flatten() {
                let range = start..start + usize::from(*length);
                let form = text.get(range.clone()).filter(|form| form.len() >= SHORTEST);
                let Some(form) = form else { continue };
                let is_likely = self.ends.may_have(key.ends(head, form));
                let cost = 1 + if is_likely { form.len() / BYTES_PER_TRY } else { 0 };
                tries_left = tries_left.checked_sub(cost).ok_or_else(too_repetitive)?;
                if is_likely && let Some((id, fit)) = self.by_digest.get(&key.digest(form)) {
                    found(range, *id, *fit);
                }
            }
        }
        Ok(())
    }

    /// The next offset at which a form may start, and the head there. Every byte of a request
    /// passes this loop, which is kept apart so that it runs in registers.
    #[inline(never)]
    fn next_head(&self, key: &Key, text: &[u8], from: usize) -> Option<(usize, u32)> {
        let (first, rest) = text[from..].split_at_checked(SHORTEST - 1)?;
        let mut window = first.iter().fold(Window::default(), |window, byte| window.push(*byte));
        let skipped = rest.iter().position(|byte| {
            window = window.push(*byte);
            self.heads.may_have(key.head(window))
        })?;
        Some((from + skipped, key.head(window)))
    }
}

fn too_repetitive() -> Error {
    Error::TooLarge(
        "the request repeats the start of a masked value too often; send less of it".into(),
    )
}
