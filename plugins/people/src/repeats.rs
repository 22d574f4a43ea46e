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

    let (mut all, mut at) = (Vec::new(), 0);
    for next in found.into_iter().map(Some).chain([None]) {
        let between = &text[at..next.as_ref().map_or(text.len(), |it| it.range.start)];
        // A word beside one of these marks is part of an identifier.
        for piece in
            between.split_inclusive(|c| !is_in_word(c) && !matches!(c, '_' | '@' | '/' | '(' | '<'))
        {
            let word = piece.trim_end_matches(|c| !is_in_word(c) && c != '(' && c != '<');
            let is_path =
                || text[..at].ends_with("::") || text[at + word.len()..].starts_with("::");
            if word.starts_with(char::is_uppercase) && words.contains(word) && !is_path() {
                all.push(Match::new(rule, at..at + word.len()));
            }
            at += piece.len();
        }
        at = next.as_ref().map_or(at, |it| it.range.end);
        all.extend(next);
    }
    all
}
