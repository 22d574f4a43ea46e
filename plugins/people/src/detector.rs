//! Tries the rules and the network at each word.

use std::ops::Range;

use baluster_sdk::{Match, Reader, Scanner, Words};

use crate::features::Features;
use crate::labels::{self, Detail};
use crate::model::{LEXICON, WEIGHTS};
use crate::network::Network;
use crate::{birth_date, candidates, tokens};

/// The rule for a value in `allow`. It is matched so that no part of it is masked.
pub(crate) const ALLOWED: &str = "allowed";
/// A longer run becomes several findings, so that a stream is not held for all of it.
const MOST_WORDS: usize = 16;

pub(crate) struct Detector {
    network: Network,
    threshold: f32,
    allowed: Option<Words>,
}

impl Detector {
    pub(crate) fn new(threshold: f32, allowed: Option<Words>) -> Self {
        Self { network: Network::new(WEIGHTS), threshold, allowed }
    }

    fn allowed(&self, text: &Reader<'_>, at: usize) -> Option<Match<'_>> {
        self.allowed.as_ref()?.match_at(text, at)
    }

    fn judge(&self, text: &Reader<'_>, at: usize, word: &str) -> Option<Detail> {
        if candidates::is_in_code(text, at, word) {
            return None;
        }
        let [_, person, address] =
            self.network.chances(Features::of(LEXICON, text, at, word).rows());
        let detail = if person > address { Detail::Person } else { Detail::Address };
        // One of the two is masked even where the network cannot tell which it is.
        Some(detail).filter(|_| person + address >= self.threshold)
    }

    /// The words from `at` on that the network gives one label.
    fn run<'t>(&self, text: &Reader<'t>, at: usize, mut word: &'t str) -> Option<(Detail, usize)> {
        let (detail, mut end) = (self.judge(text, at, word)?, at + word.len());
        let limit = text.cell(at).map_or(usize::MAX, |cell| cell.range.end);
        for _ in 1..MOST_WORDS {
            let next = tokens::next(text, end);
            let start = end + next.gap.len();
            let joins = match next.gap {
                "'" | "’" => next.word != "s" && word.len() <= 2,
                " " | "\u{A0}" | "-" => true,
                "." | ". " => word.chars().count() == 1 || detail == Detail::Address,
                gap => {
                    detail == Detail::Address
                        && matches!(gap, ", " | "., " | "/" | " #" | ", #" | " - ")
                }
            };
            let is_open = joins
                && start < limit
                && !next.word.is_empty()
                && candidates::may_continue(LEXICON, next.word, detail == Detail::Address)
                && self.allowed(text, start).is_none();
            if !is_open || self.judge(text, start, next.word) != Some(detail) {
                break;
            }
            (word, end) = (next.word, start + next.word.len());
        }
        let whole = text.run(at, end - at, |_| true);
        let is_lone_letter = whole.chars().nth(1).is_none();
        // One short word can be a town or a postcode only at the start of a line or after a comma.
        let is_stray = detail == Detail::Address
            && whole == word
            && word.len() <= 6
            && !text.line_before(at).is_some_and(|line| line.len() <= 2 || line.ends_with(", "));
        (!is_lone_letter && !is_stray && !candidates::is_in_statement(text, at))
            .then_some((detail, end))
    }
}

impl Scanner for Detector {
    fn match_at(&self, text: &Reader<'_>, at: usize) -> Option<Match<'_>> {
        let behind = text.behind(at);
        text.char(at)
            .filter(|c| tokens::is_in_word(*c) && tokens::ends_between_words(behind, *c))?;
        let word = tokens::word_at(text, at);
        if let Some(allowed) = self.allowed(text, at) {
            return Some(allowed);
        }
        let (detail, end) = labels::value(text, at, behind)
            .or_else(|| birth_date::end(text, at, word).map(|end| (Detail::BirthDate, end)))
            .or_else(|| {
                candidates::may_start(LEXICON, text, at, word).then(|| self.run(text, at, word))?
            })?;
        Some(Match::new(detail.rule(), at..end))
    }

    fn candidates(&self, text: &str, from: usize) -> Range<usize> {
        let bytes = text.as_bytes();
        let may_start = |at: &usize| match bytes[..=*at] {
            [.., 0xC0..=0xFF] | [.., b'\\', _, _] => true,
            [.., last, _] if last.is_ascii_alphanumeric() => false,
            _ => bytes[*at].is_ascii_alphanumeric(),
        };
        let mut start = from;
        loop {
            start = (start..bytes.len()).find(may_start).unwrap_or(bytes.len());
            match ordinary_word_at(text, start).filter(|_| self.allowed.is_none()) {
                Some(word) => start += word.len(),
                None => break,
            }
        }
        start..start + 1
    }

    fn reads_structure(&self) -> bool {
        true
    }

    fn reads_column(&self, header: &str) -> bool {
        labels::is_telling(header)
    }
}

/// A complete word in lower case, inside a sentence, that starts nothing. Most words are such.
#[inline]
fn ordinary_word_at(text: &str, at: usize) -> Option<&str> {
    let bytes = text.as_bytes();
    let end = at + bytes[at..].iter().take_while(|byte| byte.is_ascii_lowercase()).count();
    let is_whole = bytes[..at].ends_with(b" ") && bytes.get(end).is_some_and(|next| *next < b'0');
    let word = text.get(at..end).filter(|word| is_whole && !word.is_empty())?;
    let entry = LEXICON.look_up(tokens::hash(word.bytes().map(char::from)));
    (entry.is_ordinary && !birth_date::MONTHS.has(word)).then_some(word)
}
