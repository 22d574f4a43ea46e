//! Looks up the topic of a word.

use super::{LONGEST_WORD, Topic, words};
use crate::plain::is_unspaced;

const BUCKETS: usize = 512;

pub(crate) struct Vocabulary {
    /// Ordered by [`bucket`]. A stem keeps its `*`.
    spaced: Vec<(&'static str, Topic)>,
    /// Where each bucket starts in `spaced`, and where the last one ends.
    starts: Vec<usize>,
    unspaced: Vec<(&'static str, Topic)>,
}

/// Hashes no more than the shortest stem, so that a word lands with its stem.
fn bucket(word: &[u8]) -> usize {
    word.iter().take(4).fold(0, |hash, byte| hash * 31 + usize::from(byte | 0x20)) % BUCKETS
}

impl Vocabulary {
    pub(crate) fn new() -> Self {
        let entries = |(topic, list): (Topic, &'static str)| {
            list.split_whitespace().map(move |word| (word, topic))
        };
        let (unspaced, mut spaced): (Vec<_>, Vec<_>) = words::BY_TOPIC
            .into_iter()
            .flat_map(entries)
            .partition(|(word, _)| word.starts_with(is_unspaced));
        spaced.sort_unstable_by_key(|(word, _)| (bucket(word.as_bytes()), word.ends_with('*')));
        let start = |index| spaced.partition_point(|(word, _)| bucket(word.as_bytes()) < index);
        Self { starts: (0..=BUCKETS).map(start).collect(), spaced, unspaced }
    }

    /// In an unspaced script a "word" is a whole clause, and its last cue counts.
    pub(super) fn topic(&self, word: &str) -> Option<Topic> {
        if word.is_ascii() {
            self.look_up(word.as_bytes())
        } else if word.starts_with(is_unspaced) {
            let position =
                |(cue, topic): &(&str, Topic)| Some((word.rfind(cue)? + cue.len(), *topic));
            self.unspaced.iter().filter_map(position).max().map(|(_, topic)| topic)
        } else {
            let lower: String =
                word.chars().take(LONGEST_WORD).flat_map(char::to_lowercase).collect();
            self.look_up(lower.as_bytes())
        }
    }

    fn look_up(&self, word: &[u8]) -> Option<Topic> {
        let is_word = |(entry, _): &&(&str, Topic)| match entry.as_bytes() {
            [stem @ .., b'*'] => {
                word.get(..stem.len()).is_some_and(|start| start.eq_ignore_ascii_case(stem))
            }
            entry => word.eq_ignore_ascii_case(entry),
        };
        let [start, end] = *self.starts.get(bucket(word)..)?.first_chunk()?;
        self.spaced.get(start..end)?.iter().find(is_word).map(|(_, topic)| *topic)
    }

    /// Two phrases differ from their words: "my number", and "contact" as a noun.
    pub(super) fn topic_in_phrase(&self, word: &str, gap: &str, following: &str) -> Option<Topic> {
        let precedes_number = words::NUMBER_WORDS.iter().any(|n| n.eq_ignore_ascii_case(following));
        let is_noun = || {
            precedes_number
                || following.eq_ignore_ascii_case("no")
                || (following.is_empty() && (gap.is_empty() || gap.contains(':')))
        };
        if word.eq_ignore_ascii_case("contact") && is_noun() {
            Some(Topic::Phone)
        } else if precedes_number && words::OWNERS.split(' ').any(|o| o.eq_ignore_ascii_case(word))
        {
            Some(Topic::Calling)
        } else {
            self.topic(word)
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_listed_word_is_found_under_its_topic() {
        let vocabulary = Vocabulary::new();
        for (topic, list) in words::BY_TOPIC {
            for word in list.split_whitespace() {
                assert!(vocabulary.topic(&word.replace('*', "en")) == Some(topic), "{word}");
            }
        }
    }
}
