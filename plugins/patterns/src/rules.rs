//! The rules in the settings, and the searches that they become.

use baluster_sdk::{Faults, Match, Patterns, Piece, Scanner, Segment, Words, read_list};
use schemars::JsonSchema;
use serde::Deserialize;

/// It bounds the work at each offset of a text.
const LONGEST_PHRASE: usize = 256;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Rule {
    /// Appears in the placeholder and the audit log.
    name: String,
    /// A regular expression.
    regex: Option<String>,
    /// Whole words or phrases, in any letter case.
    words: Option<Vec<String>>,
    /// A file in a granted folder, with a word or phrase on each line.
    words_file: Option<String>,
    /// What to do with a match.
    #[serde(default)]
    pub(crate) action: Action,
}

#[derive(Clone, Copy, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Action {
    #[default]
    Mask,
    Block,
    Flag,
}

/// All the rules of one action.
#[derive(Default)]
pub(crate) struct Search {
    /// Each expression searches alone, so that a short match of one hides no longer match of another.
    expressions: Vec<Patterns>,
    words: Option<Words>,
}

impl Search {
    pub(crate) fn new(rules: &[Rule], action: Action, faults: &mut Faults) -> Self {
        let (mut expressions, mut words) = (Vec::new(), Vec::new());
        for (index, rule) in rules.iter().enumerate().filter(|(_, rule)| rule.action == action) {
            let mut fault =
                |key: &str, problem: &str| faults.add(format!("rules[{index}]{key}"), problem);
            let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"_-.".contains(&byte);
            if !(1..=48).contains(&rule.name.len()) || !rule.name.bytes().all(is_plain) {
                fault(
                    ".name",
                    "must be 1 to 48 ASCII letters, digits, dots, dashes or underscores",
                );
            }
            if rule.regex.is_none() && rule.words.is_none() && rule.words_file.is_none() {
                fault("", "finds nothing; add regex, words or words_file");
            }
            if rule.regex.as_ref().is_some_and(|regex| regex.contains('\u{8}')) {
                fault(
                    ".regex",
                    "holds a backspace, which is what \\b means in double quotes; use single quotes",
                );
            }
            match rule.regex.as_ref().map(|regex| Patterns::new([(&rule.name, regex)])) {
                Some(Ok(expression)) => expressions.push(expression.reading_structure()),
                Some(Err(problem)) => fault(".regex", &problem.to_string()),
                None => {}
            }
            for (key, list) in [
                (".words", rule.words.clone().map(Ok)),
                (".words_file", rule.words_file.as_deref().map(read_list)),
            ] {
                match list.map(|list| list.and_then(usable)) {
                    Some(Ok(list)) => words.extend(list.into_iter().map(|word| (&rule.name, word))),
                    Some(Err(problem)) => fault(key, &problem),
                    None => {}
                }
            }
        }
        Self { expressions, words: (!words.is_empty()).then(|| Words::new(words)) }
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.expressions.is_empty() && self.words.is_none()
    }

    /// Matches of different rules may overlap. The host merges their edits.
    pub(crate) fn find(&self, segment: &Segment) -> Vec<Match<'_>> {
        let matches = self.expressions.iter().flat_map(|it| it.find(&segment.text));
        matches.chain(self.words.iter().flat_map(|it| it.find(segment))).collect()
    }

    /// The settled matches, and where to hold the piece from.
    pub(crate) fn scan(&self, piece: &Piece) -> (Vec<Match<'_>>, usize) {
        let scans = self
            .expressions
            .iter()
            .map(|it| it.scan(piece))
            .chain(self.words.iter().map(|it| it.scan(piece)));
        let (mut matches, mut hold_from) = (Vec::new(), piece.segment.text.len());
        for scan in scans {
            matches.extend(scan.matches);
            hold_from = hold_from.min(scan.hold_from);
        }
        (matches, hold_from)
    }
}

fn usable(list: Vec<String>) -> Result<Vec<String>, String> {
    if list.is_empty() || list.iter().any(|word| word.trim().is_empty()) {
        return Err("is empty or holds a blank; list some words, or remove the key".into());
    }
    match list.iter().position(|word| word.len() > LONGEST_PHRASE) {
        Some(at) => Err(format!(
            "entry {} is over {LONGEST_PHRASE} bytes; write one word or phrase in each",
            at + 1
        )),
        None => Ok(list),
    }
}
