//! What the words before a value, or the JSON keys above it, say that it is.

mod vocabulary;
mod words;

use std::cell::OnceCell;

use baluster_sdk::Reader;

pub(crate) use self::vocabulary::Vocabulary;
use crate::plain::{self, is_unspaced};

const MOST_WORDS: u8 = 12;
const LONGEST_WORD: usize = 48;

/// What a word speaks of.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Topic {
    Phone,
    /// A verb such as "call", which is weaker evidence than "phone".
    Calling,
    Card,
    Ssn,
    Iban,
    Ip,
    Version,
    /// An IMEI, which shares the cards' check digit.
    Device,
    /// The number of an order, a part or a book.
    Reference,
    /// Any other identifier.
    Other,
    /// An amount or a time, which is never grouped as a phone number is.
    Quantity,
    /// A word that may stand between a label and its value.
    Filler,
}

impl Topic {
    pub(crate) fn is_personal(self) -> bool {
        matches!(self, Self::Phone | Self::Card | Self::Ssn)
    }
}

struct Summary {
    label: Option<Topic>,
    /// For each topic, how many words back its nearest word is.
    distances: [u8; Topic::Filler as usize + 1],
}

impl Summary {
    fn of(mut text: &str, vocabulary: &Vocabulary) -> Self {
        let mut summary = Self { label: None, distances: [u8::MAX; Topic::Filler as usize + 1] };
        let (whole, mut may_label, mut following) = (text, true, "");
        for distance in 1..=MOST_WORDS {
            let Some((rest, word, gap)) = last_word(text) else { break };
            // In code, `call`, `text` and `message` are not about phones.
            let is_prose = || {
                let since = whole.get(text.len() - gap.len()..).unwrap_or_default();
                !since.contains(['=', '_', '{', '}', '[', ';', '"']) && !gap.starts_with('(')
            };
            let topic = vocabulary.topic_in_phrase(word, gap, following);
            let topic = topic.filter(|topic| *topic != Topic::Calling || is_prose());
            if let Some(nearest) = topic.and_then(|topic| summary.distances.get_mut(topic as usize))
            {
                *nearest = distance.min(*nearest);
            }
            may_label = may_label && joins_label(word, gap);
            if may_label && topic != Some(Topic::Filler) {
                (summary.label, may_label) = (topic, false);
            }
            (text, following) = (rest, word);
        }
        summary
    }
}

impl Vocabulary {
    /// Whether a column's header speaks of a value that a cue helps to find.
    pub(crate) fn names_value(&self, header: &str) -> bool {
        let distances = Summary::of(header, self).distances;
        [Topic::Phone, Topic::Card, Topic::Ssn]
            .iter()
            .any(|topic| distances[*topic as usize] < u8::MAX)
    }
}

/// The words before one place.
pub(crate) struct Cues<'t> {
    vocabulary: &'t Vocabulary,
    behind: &'t str,
    key: Option<&'t str>,
    path: Option<&'t str>,
    summary: OnceCell<Summary>,
}

impl<'t> Cues<'t> {
    /// Reads nothing yet: most places are ruled out by their form.
    #[inline]
    pub(crate) fn new(vocabulary: &'t Vocabulary, text: &Reader<'t>, at: usize) -> Self {
        let (mut behind, mut key, mut path) = (text.behind(at), text.key(), text.path());
        // In a table, the header speaks for a cell, and the cells before it do not.
        if let Some(cell) = text.cell(at) {
            behind = &behind[behind.len().saturating_sub(at - cell.range.start)..];
            (key, path) = (Some(cell.header), None);
        }
        Self { vocabulary, behind, key, path, summary: OnceCell::new() }
    }

    /// The text before the value, and the keys above it.
    pub(crate) fn texts(&self) -> [&'t str; 3] {
        [self.behind, self.key.unwrap_or_default(), self.path.unwrap_or_default()]
    }

    fn summary(&self) -> &Summary {
        self.summary.get_or_init(|| {
            let mut summary = Summary::of(self.behind, self.vocabulary);
            // The keys further out count only if the nearest does not say what the value is.
            let says_nothing = |key: &str| self.path.is_some() && key.eq_ignore_ascii_case("value");
            let key = self.key.filter(|key| key.len() <= 2 * LONGEST_WORD && !says_nothing(key));
            let path = self.path.map(|path| match path.rsplit_once('/') {
                Some((outer, last)) if says_nothing(last) => outer,
                _ => path,
            });
            for name in [key, path] {
                let Some(name) = name.map(|name| Summary::of(name, self.vocabulary)) else {
                    continue;
                };
                if !self.behind.contains(char::is_alphanumeric) {
                    // A key such as "message" says nothing about the numbers in its text.
                    summary.label = name.label.filter(|topic| *topic != Topic::Calling);
                }
                for topic in [Topic::Phone, Topic::Card, Topic::Ssn, Topic::Ip] {
                    let distance = &mut summary.distances[topic as usize];
                    *distance = name.distances[topic as usize].min(*distance);
                }
                if name.label.is_some() {
                    break;
                }
            }
            summary
        })
    }

    /// What the value is called, as in "order no. " or `"phone": "`.
    pub(crate) fn label(&self) -> Option<Topic> {
        self.summary().label
    }

    /// Whether one of the last few words is about a topic.
    pub(crate) fn within(&self, topic: Topic, words: u8) -> bool {
        self.summary().distances.get(topic as usize).is_some_and(|distance| *distance <= words)
    }

    /// Whether any word in reach speaks of a card, an SSN or a phone.
    #[inline]
    pub(crate) fn has_any_for_numbers(&self) -> bool {
        let has_letters = self.behind.bytes().fold(0, |any, byte| any | byte) >= 0x40;
        let topics = [Topic::Phone, Topic::Calling, Topic::Card, Topic::Ssn];
        (has_letters || self.key.is_some() || self.path.is_some())
            && topics.iter().any(|topic| self.within(*topic, MOST_WORDS))
    }

    /// Whether the value fills a field, rather than standing in a sentence.
    pub(crate) fn is_field(&self) -> bool {
        let lead = self.behind.trim_end_matches([' ', '"', '\'']);
        lead.is_empty() || lead.ends_with(':')
    }

    /// As in a signature's "555 0172 (mobile)". A word with a colon labels the next value instead.
    pub(crate) fn has_phone_label_after(&self, text: &Reader<'_>, end: usize) -> bool {
        let at = end + text.run(end, 3, |c| matches!(plain::fold(c), ' ' | '(' | '-')).len();
        let word = text.run(at, LONGEST_WORD, char::is_alphabetic);
        let rest = at + word.len();
        let next = text.char(rest + text.run(rest, 1, |c| c == ' ').len());
        let is_place = words::PLACES.split(' ').any(|place| place.eq_ignore_ascii_case(word));
        (is_place || self.vocabulary.topic(word) == Some(Topic::Phone))
            && !next.is_some_and(|c| c == ':' || c.is_alphabetic())
    }
}

/// Splits off the last word, and what follows it. `homePhone` and `home_phone` are two words each.
fn last_word(text: &str) -> Option<(&str, &str, &str)> {
    let (start, end) =
        last_ascii_word(text.as_bytes()).or_else(|| last_word_in_any_script(text))?;
    let (rest, word, gap) = (text.get(..start)?, text.get(start..end)?, text.get(end..)?);
    let escaped = word.strip_prefix(['n', 'r', 't']).filter(|_| rest.ends_with('\\'));
    (end > 0).then_some((rest, escaped.unwrap_or(word), gap))
}

/// The common case, without decoding. Gives up where it meets another script.
fn last_ascii_word(mut text: &[u8]) -> Option<(usize, usize)> {
    let is_letter = |byte: &u8| ((byte | 0x20).wrapping_sub(b'a') < 26) | (*byte >= 0x80);
    // Tables of figures have no word in reach. Branch-free, a block is a few vector instructions.
    while let Some((rest, block)) = text.split_last_chunk::<16>()
        && block.iter().fold(0, |any, byte| any | u8::from(is_letter(byte))) == 0
    {
        text = rest;
    }
    let end = text.iter().rposition(is_letter).map_or(0, |last| last + 1);
    let run =
        |end, is_in: fn(&u8) -> bool| text.iter().take(end).rev().take_while(|b| is_in(b)).count();
    let small = end - run(end, u8::is_ascii_lowercase);
    let start = small - run(small, u8::is_ascii_uppercase);
    text.get(..start)?.last().is_none_or(u8::is_ascii).then_some((start, end))
}

fn last_word_in_any_script(text: &str) -> Option<(usize, usize)> {
    let is_letter = |c: char| is_unspaced(c) || (plain::is_wordlike(c) && !c.is_numeric());
    let head = text.trim_end_matches(|c| !is_letter(c));
    let script = head.ends_with(is_unspaced);
    let rest = head.trim_end_matches(|c| is_letter(c) && is_unspaced(c) == script);
    Some((rest.len(), head.len()))
}

/// Whether a word can be a label of what comes after the gap.
fn joins_label(word: &str, gap: &str) -> bool {
    gap.chars().map(plain::fold).all(|c| match c {
        // After an abbreviation.
        '.' => word.chars().count() <= 4,
        '\n' => gap.contains(':'),
        ',' | ';' | '?' | '!' | '|' | '。' => false,
        _ => !c.is_ascii_digit(),
    })
}
