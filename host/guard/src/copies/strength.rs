//! How surely a text is a certain value when it stands somewhere else, with no label.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::escapes::is_quoting;

/// No distinctive value has fewer characters.
pub(super) const SHORTEST: usize = 6;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum Strength {
    /// It is also an ordinary word or number, like `root` or `Mark`.
    Weak,
    /// It means one thing, but may be a part of another, like an address or a phone number.
    Distinctive,
    /// It counts even inside a word, like a key.
    Strong,
}

impl Strength {
    pub(super) fn of(value: &str) -> Self {
        let Counts { length, letters, digits, changes, is_varied } = Counts::of(value);
        let is_distinctive = if letters == 0 {
            digits >= 8 && !"01234567890".contains(value)
        } else if is_word(value) {
            length >= 16 || length >= 10 && is_unpronounceable(value)
        } else {
            length >= 8 || length >= SHORTEST && changes >= 2
        };
        let is_strong = length >= 8 && changes >= 3
            || length >= 10 && changes >= 1
            || length >= 16 && letters > 0 && !value.contains('@');
        if !is_distinctive || !is_varied {
            Self::Weak
        } else if is_strong && !value.contains(' ') {
            Self::Strong
        } else {
            Self::Distinctive
        }
    }

    /// Whether a match at `range` is the value, and not a part of something longer.
    pub(super) fn fits(self, text: &[u8], range: &Range<usize>) -> bool {
        if self == Self::Strong {
            return true;
        }
        let near = |at: usize| String::from_utf8_lossy(&text[at.saturating_sub(8)..at]);
        let beyond = |at: usize| String::from_utf8_lossy(&text[at..text.len().min(at + 8)]);
        let before = near(range.start);
        // As in `mysql -pSummer24`.
        let follows_flag = self == Self::Distinctive && before.ends_with(" -p");
        let starts_inside = self.joins(beyond(range.start).chars().next(), before.chars().rev());
        let ends_inside = self.joins(near(range.end).chars().last(), beyond(range.end).chars());
        (follows_flag || !starts_inside) && !ends_inside
    }

    /// Whether the characters that lead away from a match's `edge` continue its word or number.
    fn joins(self, edge: Option<char>, mut outside: impl Iterator<Item = char>) -> bool {
        let Some((edge, next)) = edge.filter(|it| is_in_words(*it)).zip(outside.next()) else {
            return false;
        };
        let after_next = outside.next().unwrap_or(' ');
        match self {
            Self::Weak if next == '_' => is_in_words(after_next),
            Self::Weak if matches!(next, '-' | '.') => edge.is_numeric() && after_next.is_numeric(),
            Self::Distinctive if edge.is_numeric() => next.is_numeric(),
            _ => is_in_words(next),
        }
    }
}

/// Chinese, Japanese, Korean and Thai set no space between a name and what follows it.
fn is_in_words(character: char) -> bool {
    let is_unspaced = matches!(character, '\u{e00}'..='\u{eff}' | '\u{2e80}'..='\u{d7af}');
    character.is_alphanumeric() && !is_unspaced
}

/// Whether it is letters alone, with capitals as a word has them.
pub(super) fn is_word(text: &str) -> bool {
    let has_inner_capital = text.chars().skip(1).any(char::is_uppercase);
    let is_mixed = has_inner_capital && text.chars().any(char::is_lowercase);
    !is_mixed && text.chars().all(char::is_alphabetic)
}

/// Whether it has more consonants in a row than words do.
fn is_unpronounceable(word: &str) -> bool {
    let is_vowel = |it: char| !it.is_ascii() || "aeiouy".contains(it.to_ascii_lowercase());
    word.split(is_vowel).any(|consonants| consonants.len() > 5)
}

/// What a value is made of, without its quoting.
#[derive(Default)]
struct Counts {
    length: usize,
    letters: usize,
    digits: usize,
    /// How often it changes between letters and digits, or from a small letter to a capital.
    changes: usize,
    /// It is not one character repeated.
    is_varied: bool,
}

impl Counts {
    fn of(value: &str) -> Self {
        let mut counts = Self::default();
        let mut first = None;
        let mut last_in_word: Option<char> = None;
        for next in value.chars().filter(|it| !(it.is_ascii() && is_quoting(*it as u8))) {
            counts.length += 1;
            counts.letters += usize::from(next.is_alphabetic());
            counts.digits += usize::from(next.is_numeric());
            counts.is_varied |= *first.get_or_insert(next) != next;
            if next.is_alphanumeric()
                && let Some(last) = last_in_word.replace(next)
            {
                let rises = last.is_lowercase() && next.is_uppercase();
                counts.changes += usize::from(rises || last.is_numeric() != next.is_numeric());
            }
        }
        counts
    }
}

#[cfg(test)]
mod tests {
    use super::Strength::{self, *};

    #[test]
    fn words_and_short_numbers_are_weak() {
        let weak =
            ["root", "postgres", "Christopher", "555-0172", "12345678", "xxxxxxxxxxxxxxxxxx", ""];
        let distinctive =
            ["ada@example.com", "Ada Lovelace", "503-555-0172", "Summer24!", "Xk9#mQ"];
        let strong = ["Tr4m$wQz9", "9f86d081884c7d65"];
        for (values, wanted) in [(&weak[..], Weak), (&distinctive, Distinctive), (&strong, Strong)]
        {
            values.iter().for_each(|value| assert_eq!(Strength::of(value), wanted, "{value}"));
        }
    }

    #[test]
    fn a_match_inside_a_word_or_a_number_does_not_fit() {
        for (value, text, wanted) in [
            ("root", "rootDir", false),
            ("root", "root_dir", false),
            ("root", "_root_", true),
            ("Al", "Alé", false),
            ("田中", "田中さん", true),
            ("555-0172", "800-555-0172", false),
            ("555-0172", "Call 555-0172.", true),
            ("5035550172", "15035550172", false),
            ("5035550172", "tel5035550172_a.pdf", true),
            ("ada@example.com", "canada@example.com", false),
            ("Summer24!", "mysql -pSummer24!", true),
            ("Tr4m9wQz9", "xTr4m9wQz9x", true),
        ] {
            let start = text.find(value).unwrap();
            let fits = Strength::of(value).fits(text.as_bytes(), &(start..start + value.len()));
            assert_eq!(fits, wanted, "{text}");
        }
    }
}
