//! What the words before a value, or the JSON key above it, say that it is.

mod words;

use std::cell::OnceCell;

use baluster_sdk::Reader;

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
    /// Any other identifier or quantity.
    Other,
    /// A word that may stand between a label and its value.
    Filler,
}

impl Topic {
    pub(crate) fn is_personal(self) -> bool {
        matches!(self, Self::Phone | Self::Card | Self::Ssn)
    }
}

/// The cue words, sorted for look-up.
pub(crate) struct Vocabulary {
    words: Vec<(&'static str, Topic)>,
    stems: Vec<(&'static str, Topic)>,
    unspaced: Vec<(&'static str, Topic)>,
}

impl Vocabulary {
    pub(crate) fn new() -> Self {
        let mut vocabulary = Self { words: Vec::new(), stems: Vec::new(), unspaced: Vec::new() };
        for (topic, list) in words::BY_TOPIC {
            for word in list.split_whitespace() {
                match word.strip_suffix('*') {
                    Some(stem) => vocabulary.stems.push((stem, topic)),
                    None if word.starts_with(is_unspaced) => {
                        vocabulary.unspaced.push((word, topic))
                    }
                    None => vocabulary.words.push((word, topic)),
                }
            }
        }
        vocabulary.words.sort_unstable();
        vocabulary.stems.sort_unstable();
        vocabulary
    }

    /// Reads nothing yet: most places are ruled out by their form.
    pub(crate) fn before<'t>(&'t self, behind: &'t str, key: Option<&'t str>) -> Cues<'t> {
        Cues { vocabulary: self, behind, key, summary: OnceCell::new() }
    }

    fn topic(&self, word: &str) -> Option<Topic> {
        if word.starts_with(is_unspaced) {
            let position =
                |(cue, topic): &(&str, Topic)| Some((word.rfind(cue)? + cue.len(), *topic));
            return self.unspaced.iter().filter_map(position).max().map(|(_, topic)| topic);
        }
        let mut buffer = [0; LONGEST_WORD];
        let word = lower_case(word, &mut buffer)?;
        let nearest = |list: &[(&'static str, Topic)]| {
            list.get(list.partition_point(|(entry, _)| entry.as_bytes() <= word).checked_sub(1)?)
                .copied()
        };
        let exact = nearest(&self.words).filter(|(entry, _)| entry.as_bytes() == word);
        let stem = || nearest(&self.stems).filter(|(stem, _)| word.starts_with(stem.as_bytes()));
        exact.or_else(stem).map(|(_, topic)| topic)
    }

    /// Two words change their meaning with what follows: "my number", and "contact" as a noun.
    fn topic_in_phrase(&self, word: &str, gap: &str, following: &str) -> Option<Topic> {
        let precedes_number = ["number", "no"].iter().any(|n| n.eq_ignore_ascii_case(following));
        let is_field_name = following.is_empty() && (gap.is_empty() || gap.contains(':'));
        if word.eq_ignore_ascii_case("contact") && (precedes_number || is_field_name) {
            Some(Topic::Phone)
        } else if precedes_number && words::OWNERS.split(' ').any(|o| o.eq_ignore_ascii_case(word))
        {
            Some(Topic::Calling)
        } else {
            self.topic(word)
        }
    }

    fn summarise(&self, mut text: &str) -> Summary {
        let mut summary = Summary { label: None, distances: [u8::MAX; Topic::Filler as usize + 1] };
        let (mut may_label, mut is_prose, mut following) = (true, true, "");
        for distance in 1..=MOST_WORDS {
            let Some((rest, word, gap)) = last_word(text) else { break };
            let topic = self.topic_in_phrase(word, gap, following);
            may_label &= joins_label(word, gap);
            // In code, `call`, `text` and `message` are not about phones.
            is_prose &= !gap.contains(['=', '_', '{', '}', '[', ';', '"']) && !gap.starts_with('(');
            let topic = topic.filter(|topic| is_prose || *topic != Topic::Calling);
            if let Some(nearest) = topic.and_then(|topic| summary.distances.get_mut(topic as usize))
            {
                *nearest = distance.min(*nearest);
            }
            if may_label && topic != Some(Topic::Filler) {
                (summary.label, may_label) = (topic, false);
            }
            (text, following) = (rest, word);
        }
        summary
    }
}

struct Summary {
    label: Option<Topic>,
    /// For each topic, how many words back its nearest word is.
    distances: [u8; Topic::Filler as usize + 1],
}

/// The words before one place.
pub(crate) struct Cues<'t> {
    vocabulary: &'t Vocabulary,
    behind: &'t str,
    key: Option<&'t str>,
    summary: OnceCell<Summary>,
}

impl Cues<'_> {
    fn summary(&self) -> &Summary {
        self.summary.get_or_init(|| {
            let mut summary = self.vocabulary.summarise(self.behind);
            let key = self.key.filter(|key| key.len() <= 2 * LONGEST_WORD);
            if let Some(key) = key.map(|key| self.vocabulary.summarise(key)) {
                if !self.behind.contains(char::is_alphanumeric) {
                    // A key such as "message" says nothing about the numbers in its text.
                    summary.label = key.label.filter(|topic| *topic != Topic::Calling);
                }
                for topic in [Topic::Phone, Topic::Card, Topic::Ssn, Topic::Ip] {
                    let distance = &mut summary.distances[topic as usize];
                    *distance = key.distances[topic as usize].min(*distance);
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
    let is_letter = |c: char| is_unspaced(c) || (plain::is_wordlike(c) && !c.is_numeric());
    let (head, gap) = text.split_at_checked(text.trim_end_matches(|c| !is_letter(c)).len())?;
    let mut following = head.chars().next_back()?;
    let rest = head.char_indices().rev().find(|(_, c)| {
        let is_hump = c.is_ascii_lowercase() && following.is_ascii_uppercase();
        let changes_script = is_unspaced(*c) != is_unspaced(following);
        following = *c;
        !is_letter(*c) || is_hump || changes_script
    });
    let (rest, word) = head.split_at_checked(rest.map_or(0, |(at, c)| at + c.len_utf8()))?;
    let is_escaped = rest.ends_with('\\');
    Some((rest, word.strip_prefix(['n', 'r', 't']).filter(|_| is_escaped).unwrap_or(word), gap))
}

/// Whether a word can be a label of what comes after the gap.
fn joins_label(word: &str, gap: &str) -> bool {
    let is_abbreviation = word.chars().count() <= 4;
    gap.chars().map(plain::fold).all(|c| match c {
        '.' => is_abbreviation,
        '\n' => gap.contains(':'),
        ',' | ';' | '?' | '!' | '|' | '。' => false,
        _ => !c.is_ascii_digit(),
    })
}

fn lower_case<'b>(word: &str, buffer: &'b mut [u8; LONGEST_WORD]) -> Option<&'b [u8]> {
    let mut length = 0;
    for c in word.chars().flat_map(char::to_lowercase) {
        length += c.encode_utf8(buffer.get_mut(length..length + c.len_utf8())?).len();
    }
    buffer.get(..length)
}
