//! A document's passages as plugins see them, and the way back for their edits.

use std::ops::{Add, Range};
use std::sync::OnceLock;

use baluster_chat::Error;
use baluster_chat::api::{Change, Form, Origin, Passage};
use baluster_chat::hooks::{Edit, Segment};
use baluster_chat::json::Splice;

use super::edits::{merge, splice};
use super::fingerprint::{Fingerprint, Fingerprinter};
use super::json::{Document, JsonEditor};

/// The most strings in one request or answer.
const MAX_STRINGS: usize = 200_000;
/// So many numbers are segments of their own. Plugins see the rest in the outlines.
const MAX_NUMBERS: usize = 20_000;

/// Each passage is one segment, unless it holds JSON: then each text of that [`Document`] is.
pub(crate) struct Texts {
    entries: Vec<Entry>,
    /// The entries that give segments. The others are settled, and no plugin needs them.
    open: Range<usize>,
    /// For each segment, its entry and its position among that entry's texts.
    index: OnceLock<Vec<(usize, usize)>>,
    /// The model's own words were asked to be JSON.
    answer_is_json: bool,
}

struct Entry {
    passage: Passage,
    /// Present if it holds JSON: how many of the numbers in that are segments.
    numbers: Option<usize>,
    /// After an edit it is read again only if somebody asks, and after the last one nobody does.
    document: OnceLock<Option<Document>>,
    fingerprint: OnceLock<Fingerprint>,
    size: Size,
    /// Those of its last edit, if it has had one.
    splices: Option<Vec<Splice>>,
}

/// How many strings and numbers some passages hold.
#[derive(Clone, Copy, Default, serde::Serialize, serde::Deserialize)]
pub(crate) struct Size {
    strings: usize,
    numbers: usize,
}

impl Size {
    /// Whether no limit bears on any of them.
    pub(crate) fn is_within_limits(self) -> bool {
        self.strings <= MAX_STRINGS && self.numbers < MAX_NUMBERS
    }
}

impl Add for Size {
    type Output = Self;

    fn add(self, more: Self) -> Self {
        Self { strings: self.strings + more.strings, numbers: self.numbers + more.numbers }
    }
}

impl Entry {
    fn new(passage: Passage, document: Option<Document>) -> Self {
        let numbers = document.as_ref().map(|document| document.numbers);
        let strings = document.as_ref().map_or(1, |document| document.strings().max(1));
        Self {
            numbers,
            size: Size { strings, numbers: numbers.unwrap_or(0) },
            document: document.into(),
            ..Self::unread(passage)
        }
    }

    /// Its JSON is read only if somebody asks.
    fn unread(passage: Passage) -> Self {
        Self {
            numbers: passage.may_hold_json().then_some(MAX_NUMBERS),
            passage,
            document: OnceLock::new(),
            fingerprint: OnceLock::new(),
            size: Size::default(),
            splices: None,
        }
    }

    fn document(&self) -> Option<&Document> {
        let numbers = self.numbers?;
        let read = || Document::read(&self.passage.text, numbers, usize::MAX);
        self.document.get_or_init(read).as_ref()
    }

    fn edit(&mut self, splices: Vec<Splice>) {
        self.passage.text.splice(&splices);
        self.document.take();
        self.fingerprint.take();
        self.splices = Some(splices);
    }
}

/// Whose edits they are.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Editor {
    /// A plugin, which knows nothing of JSON.
    Plugin,
    /// The host, putting back what a placeholder stands for, as it was spelled.
    Masks,
}

/// Whether this is the text that a request for a JSON answer is about.
pub(crate) fn is_main_answer(origin: Origin, has_key: bool) -> bool {
    origin == Origin::ANSWER && !has_key
}

impl Texts {
    pub(crate) fn new(passages: Vec<Passage>, answer_is_json: bool) -> Result<Self, Error> {
        let all = 0..passages.len();
        Ok(Self { answer_is_json, ..Self::open_in(passages, all)? })
    }

    /// Only the `open` passages give segments, until [`Self::open_all`].
    pub(crate) fn open_in(passages: Vec<Passage>, open: Range<usize>) -> Result<Self, Error> {
        let mut entries = Vec::with_capacity(passages.len());
        let mut size = Size::default();
        for passage in passages {
            let entry = if open.contains(&entries.len()) {
                let read =
                    || Document::read(&passage.text, MAX_NUMBERS - size.numbers, MAX_STRINGS);
                let document = passage.may_hold_json().then(read).flatten();
                Entry::new(passage, document)
            } else {
                Entry::unread(passage)
            };
            size = size + entry.size;
            if size.strings > MAX_STRINGS {
                return Err(Error::TooLarge(format!(
                    "the call holds more than {MAX_STRINGS} separate texts; send fewer"
                )));
            }
            entries.push(entry);
        }
        Ok(Self { entries, open, index: OnceLock::new(), answer_is_json: false })
    }

    /// Keeps passages that no plugin will see.
    pub(crate) fn unread(passages: Vec<Passage>) -> Self {
        let entries = passages.into_iter().map(Entry::unread).collect();
        Self { entries, open: 0..0, index: OnceLock::new(), answer_is_json: false }
    }

    /// The positions of the passages that give segments.
    pub(crate) fn open(&self) -> Range<usize> {
        self.open.clone()
    }

    pub(crate) fn has_settled(&self) -> bool {
        self.open.len() < self.entries.len()
    }

    pub(crate) fn open_all(&mut self) {
        self.open = 0..self.entries.len();
        self.index.take();
    }

    fn index(&self) -> &[(usize, usize)] {
        self.index.get_or_init(|| {
            let mut index = Vec::with_capacity(self.open.len());
            for at in self.open() {
                let parts = self.entries[at].document().map_or(1, Document::len);
                index.extend((0..parts).map(|part| (at, part)));
            }
            index
        })
    }

    /// The entry of a segment, and its position among that entry's texts.
    fn find(&self, segment: usize) -> (&Entry, usize) {
        let (at, part) = self.index()[segment];
        (&self.entries[at], part)
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.index().is_empty()
    }

    /// The fingerprint of the passage that starts with this segment, if one does.
    pub(crate) fn fingerprint(&self, segment: usize) -> Option<Fingerprint> {
        let (Entry { passage, numbers, fingerprint, .. }, part) = self.find(segment);
        let take = || {
            let mut hash = Fingerprinter::new();
            hash.add(passage, *numbers);
            hash.finish()
        };
        (part == 0).then(|| *fingerprint.get_or_init(take))
    }

    pub(crate) fn segments(&self) -> Vec<Segment<'_>> {
        let segment = |&(at, part): &(usize, usize)| {
            let (passage, document) = (&self.entries[at].passage, self.entries[at].document());
            let (text, key) = match document {
                Some(document) => document.text(&passage.text, part),
                None => (passage.text.as_str(), None),
            };
            let mut segment = Segment::new(passage.origin.role, passage.origin.kind, text);
            (segment.message, segment.key) =
                (passage.origin.message, key.or(passage.key.as_deref()));
            segment.path = document.and_then(|document| document.path(part));
            segment
        };
        self.index().iter().map(segment).collect()
    }

    pub(crate) fn origin(&self, segment: usize) -> Origin {
        self.find(segment).0.passage.origin
    }

    /// The position of the passage in which a segment lies. Edits do not change it.
    pub(crate) fn passage_of(&self, segment: usize) -> usize {
        self.index()[segment].0
    }

    pub(crate) fn first_segment_of(&self, passage: usize) -> usize {
        self.index().partition_point(|(at, _)| *at < passage)
    }

    /// For each passage, the position of the first one in its message.
    pub(crate) fn message_starts(&self) -> Vec<usize> {
        let mut starts = Vec::with_capacity(self.entries.len());
        let are_together =
            |a: &Entry, b: &Entry| a.passage.origin.message == b.passage.origin.message;
        for message in self.entries.chunk_by(are_together) {
            starts.resize(starts.len() + message.len(), starts.len());
        }
        starts
    }

    /// The passages as they would be after aligned edits.
    pub(crate) fn preview(&self, edits: &[Edit]) -> Vec<Passage> {
        let mut passages = Vec::from_iter(self.passages().cloned());
        for (at, located) in self.locate(edits, Editor::Plugin) {
            passages[at].text.splice(&Vec::from_iter(located.into_iter().map(|(_, it)| it)));
        }
        passages
    }

    /// Takes out the edits to URLs that the provider must fetch.
    pub(crate) fn spare_references(&self, edits: &mut Vec<Edit>) -> Vec<Edit> {
        let form = |edit: &Edit| &self.find(edit.segment).0.passage.form;
        edits.extract_if(.., |edit| matches!(form(edit), Form::Reference)).collect()
    }

    /// Moves accepted edits from outlines to the values that they cover, where they may meet the
    /// same edit again. Every edit passes here before it is counted or made.
    pub(crate) fn align(&self, mut edits: Vec<Edit>) -> Vec<Edit> {
        self.spare_references(&mut edits);
        let in_outline = |edit: &mut Edit| {
            let (entry, part) = self.find(edit.segment);
            entry.document().is_some_and(|document| document.is_outline(part))
        };
        // An outline only repeats the values, each of which has had its own insertions.
        let moving: Vec<_> =
            edits.extract_if(.., in_outline).filter(|edit| !edit.range.is_empty()).collect();
        for alike in moving.chunk_by(|a, b| a.segment == b.segment) {
            let (entry, outline) = self.find(alike[0].segment);
            let Some(document) = entry.document() else { continue };
            let ranges: Vec<_> = alike.iter().map(|edit| edit.range.clone()).collect();
            for (source, part, range) in document.split(&entry.passage.text, &ranges) {
                let Edit { segment, rule, replacement, .. } = &alike[source];
                edits.push(Edit::new(segment - outline + part, range, rule, replacement));
            }
        }
        if moving.is_empty() { edits } else { merge(edits) }
    }

    /// What aligned edits do to each passage's whole text: its position, and its sorted splices,
    /// each with the edit that it comes from.
    pub(crate) fn locate<'e>(
        &self,
        edits: &'e [Edit],
        editor: Editor,
    ) -> Vec<(usize, Vec<(&'e Edit, Splice)>)> {
        let entry_of = |edit: &Edit| self.index()[edit.segment].0;
        let locate = |edits: &'e [Edit]| {
            let at = entry_of(&edits[0]);
            let (passage, document) = (&self.entries[at].passage, self.entries[at].document());
            let mut located = Vec::new();
            for edits in edits.chunk_by(|a, b| a.segment == b.segment) {
                let mut own = edits.iter().map(|edit| (edit, splice(edit))).collect();
                if let Some(document) = document {
                    own =
                        place(document, &passage.text, self.find(edits[0].segment).1, own, editor);
                }
                if located.is_empty() {
                    located = own;
                } else {
                    located.append(&mut own);
                }
            }
            located.sort_by_key(|(_, splice)| splice.range.start);
            let is_json_answer =
                self.answer_is_json && is_main_answer(passage.origin, passage.key.is_some());
            if document.is_some() || is_json_answer && editor == Editor::Plugin {
                located = fit(&passage.text, located);
            }
            (at, located)
        };
        edits.chunk_by(|a, b| entry_of(a) == entry_of(b)).map(locate).collect()
    }

    /// Makes aligned edits. Segments are numbered anew afterwards.
    pub(crate) fn apply(&mut self, edits: &[Edit], editor: Editor) {
        for (at, located) in self.locate(edits, editor) {
            self.splice(at, located.into_iter().map(|(_, splice)| splice).collect());
        }
    }

    /// Changes the whole text of the passage at this position.
    pub(crate) fn splice(&mut self, passage: usize, splices: Vec<Splice>) {
        self.entries[passage].edit(splices);
        self.index.take();
    }

    /// The splices of a passage's last edit.
    pub(crate) fn splices(&self, passage: usize) -> &[Splice] {
        self.entries[passage].splices.as_deref().unwrap_or_default()
    }

    /// The size of an open passage before any edit.
    pub(crate) fn size(&self, passage: usize) -> Size {
        self.entries[passage].size
    }

    pub(crate) fn passage(&self, at: usize) -> &Passage {
        &self.entries[at].passage
    }

    /// The passages in their order, as they now are.
    pub(crate) fn into_passages(self) -> impl Iterator<Item = Passage> {
        self.entries.into_iter().map(|entry| entry.passage)
    }

    pub(crate) fn passages(&self) -> impl Iterator<Item = &Passage> {
        self.entries.iter().map(|entry| &entry.passage)
    }

    pub(crate) fn first(&self) -> Option<&Passage> {
        self.entries.first().map(|entry| &entry.passage)
    }

    /// What writes the edits back into the document that the passages were read from.
    pub(crate) fn changes(&self) -> Vec<Change> {
        let edited = self
            .entries
            .iter()
            .filter(|it| it.splices.is_some() && !matches!(it.passage.form, Form::Extracted(_)));
        edited.map(|entry| entry.passage.clone().into_change()).collect()
    }
}

/// Moves the splices of one of a document's texts to where they lie in the document.
fn place<'e>(
    document: &Document,
    source: &str,
    part: usize,
    mut own: Vec<(&'e Edit, Splice)>,
    editor: Editor,
) -> Vec<(&'e Edit, Splice)> {
    let (text, _) = document.text(source, part);
    // A value may be JSON in its turn, as the body of an HTTP response is.
    if editor == Editor::Plugin && !document.is_outline(part) && Document::is_json(text) {
        own = fit(text, own);
    }
    let (edits, mut splices): (Vec<_>, Vec<_>) = own.into_iter().unzip();
    document.place(source, part, &mut splices);
    edits.into_iter().zip(splices).collect()
}

fn fit<'e>(json: &str, located: Vec<(&'e Edit, Splice)>) -> Vec<(&'e Edit, Splice)> {
    let (edits, splices): (Vec<_>, Vec<_>) = located.into_iter().unzip();
    let fitted = JsonEditor::default().fit(json, splices);
    fitted.into_iter().map(|(source, splice)| (edits[source], splice)).collect()
}
