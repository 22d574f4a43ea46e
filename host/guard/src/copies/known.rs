//! The values that plugins have found in one request, and the search for their other copies.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::ops::Range;
use std::sync::Arc;

use aho_corasick::{AhoCorasick, AhoCorasickKind};
use baluster_chat::Error;
use baluster_chat::hooks::Segment;

use super::forms::Forms;
use super::index::Index;
use super::prints::{Finder, Key, Value, ValueId};
use super::search::{Match, Search};
use crate::text::edits::{MAX_EDITS, too_many};

/// Where and how a value was first found in a request.
pub(crate) struct Sighting {
    /// The plugin's position in the policy.
    pub(crate) plugin: usize,
    pub(crate) finder: Arc<Finder>,
    pub(crate) replacement: String,
    pub(crate) message: Option<u32>,
    /// The first passage of its message.
    pub(crate) place: usize,
    /// Its weak forms count from that passage on.
    pub(crate) has_weak_forms: bool,
    /// Masking it changes what the provider has already read or written.
    pub(crate) came_late: bool,
    /// It is not remembered from an earlier request.
    pub(crate) is_new: bool,
}

/// One place where a known value stands.
pub(crate) struct Copy {
    pub(crate) segment: usize,
    pub(crate) range: Range<usize>,
    pub(crate) value: ValueId,
    pub(crate) is_weak: bool,
}

pub(crate) struct Known {
    key: Key,
    pub(crate) sightings: foldhash::HashMap<ValueId, Sighting>,
    /// The distinctive ones that are not remembered yet.
    pub(crate) new: Index,
    /// Each weak form, with the first value that has it.
    weak: HashMap<String, ValueId>,
}

impl Known {
    pub(crate) fn new(key: Key) -> Self {
        Self { key, sightings: HashMap::default(), new: Index::default(), weak: HashMap::new() }
    }

    /// Notes a value. `sighting` is asked only the first time, and is told what is remembered of it.
    pub(crate) fn note(
        &mut self,
        text: &str,
        remembered: &Index,
        sighting: impl FnOnce(Option<&Value>) -> Sighting,
    ) -> (ValueId, &Sighting) {
        let id = self.key.digest(text.as_bytes());
        let vacant = match self.sightings.entry(id) {
            Entry::Occupied(known) => return (id, known.into_mut()),
            Entry::Vacant(vacant) => vacant,
        };
        let sighting = vacant.insert(sighting(remembered.get(id)));
        let forms = Forms::of(text, remembered.get(id).is_some());
        if !forms.distinctive.is_empty() {
            let finder = Arc::clone(&sighting.finder);
            let prints = self.key.prints(&forms);
            self.new.add(Value { id, finder, day: 0, came_late: false, prints });
        }
        for form in forms.weak.into_iter().filter(|_| sighting.has_weak_forms) {
            self.weak.entry(form).or_insert(id);
        }
        (id, sighting)
    }

    /// Searches the segments that come with their numbers.
    pub(crate) fn copies<'a>(
        &self,
        remembered: &Index,
        segments: impl Iterator<Item = (usize, &'a Segment<'a>)>,
        with_weak: bool,
    ) -> Result<Vec<Copy>, Error> {
        let weak = Vec::from_iter(self.weak.iter().filter(|_| with_weak));
        let mut indexes = vec![remembered, &self.new];
        indexes.retain(|index| index.len() > 0);
        if weak.is_empty() && indexes.is_empty() {
            return Ok(Vec::new());
        }
        let automaton = (!weak.is_empty()).then(|| {
            let patterns = weak.iter().map(|(form, _)| form);
            AhoCorasick::builder().kind(Some(AhoCorasickKind::ContiguousNFA)).build(patterns)
        });
        let automaton = automaton.transpose().map_err(|_| too_many())?;
        let search = Search { key: &self.key, indexes, weak: automaton };

        let mut copies = Vec::new();
        for (segment, Segment { text, .. }) in segments {
            copies.extend(search.find(text)?.into_iter().map(|(range, of)| match of {
                Match::Distinctive(value) => Copy { segment, range, value, is_weak: false },
                Match::Weak(at) => Copy { segment, range, value: *weak[at].1, is_weak: true },
            }));
            if copies.len() > 8 * MAX_EDITS {
                return Err(too_many());
            }
        }
        Ok(copies)
    }
}
