//! A name that was found once counts throughout its text.
//!
//! Only requests get this: a stream has released its start before its end is known.

use std::collections::HashSet;

use baluster_sdk::Match;

use crate::labels::Detail;
use crate::model::LEXICON;
use crate::tokens::{self, is_in_word};

/// Adds the other occurrences of each name's words, unless those are ordinary words too.
pub(crate) fn add<'r>(text: &str, found: Vec<Match<'r>>) -> Vec<Match<'r>> {
    let rule = Detail::Person.rule();
    let is_distinct = |word: &&str| {
        let entry = LEXICON.look_up(tokens::hash(word.chars()));
        let is_known = entry.capitalised_class != 0 || entry.lower_class != 0;
        word.len() > 2
            && word.starts_with(char::is_uppercase)
            && (!is_known || entry.name_score >= 4 && entry.casing >= 3)
    };
    let names = found.iter().filter(|it| it.rule == rule).map(|it| &text[it.range.clone()]);
    let words: HashSet<&str> =
        names.flat_map(|name| name.split(|c| !is_in_word(c))).filter(is_distinct).collect();
    if words.is_empty() {
        return found;
    }

    let (mut all, mut from) = (Vec::new(), 0);
    for next in found.into_iter().map(Some).chain([None]) {
        let between = from..next.as_ref().map_or(text.len(), |it| it.range.start);
        let capitals =
            between.clone().filter(|at| matches!(text.as_bytes()[*at], b'A'..=b'Z' | 0xC0..));
        for at in capitals.filter(|at| !text[..*at].ends_with(is_in_word)) {
            let word = text[at..between.end].split(|c| !is_in_word(c)).next().unwrap_or_default();
            if words.contains(word) && !is_in_identifier(&text[..at], &text[at + word.len()..]) {
                all.push(Match::new(rule, at..at + word.len()));
            }
        }
        from = next.as_ref().map_or(from, |it| it.range.end);
        all.extend(next);
    }
    all
}

fn is_in_identifier(before: &str, after: &str) -> bool {
    ["_", "@", "/", "::", "&", "`"]
        .iter()
        .any(|mark| before.ends_with(mark) || after.starts_with(mark))
        || after.starts_with(['(', '<'])
}
