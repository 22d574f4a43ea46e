//! Regular expressions that give the same result on a stream as on the whole text.

mod partial;

use std::ops::Range;

use regex_automata::nfa::thompson::{self, WhichCaptures};
use regex_automata::{Input, meta};
use regex_syntax::hir::Hir;

use self::partial::{Partial, Progress};
use crate::{Edit, Faults, Piece, Review, Segment, Verdict};

/// A set of named patterns, in the syntax of the `regex` crate.
///
/// Matches do not overlap: the leftmost wins, then the pattern listed first. On answers it works
/// out the least text to hold back, so use it with [`Reading::Incremental`](crate::Reading).
#[derive(Debug)]
pub struct Patterns {
    rules: Vec<String>,
    whole: meta::Regex,
    partial: Partial,
}

/// Where a pattern matched.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Match<'p> {
    /// The pattern's name.
    pub rule: &'p str,
    /// UTF-8 byte offsets.
    pub range: Range<usize>,
}

impl<'p> Match<'p> {
    /// A match that a [`Scanner`](crate::Scanner) found.
    pub fn new(rule: &'p str, range: Range<usize>) -> Self {
        Self { rule, range }
    }
}

/// What is certain about a piece of an answer.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Scan<'p> {
    /// The matches that no later text can change.
    pub matches: Vec<Match<'p>>,
    /// Where a match may still be forming, or the length of the pending text.
    pub hold_from: usize,
}

impl Patterns {
    /// Compiles pairs of rule name and pattern. A fault names its rule.
    pub fn new<R: Into<String>, P: AsRef<str>>(
        patterns: impl IntoIterator<Item = (R, P)>,
    ) -> Result<Self, Faults> {
        Self::compile(patterns, false)
    }

    /// Like [`new`](Self::new), but matching in any letter case.
    pub fn ignoring_case<R: Into<String>, P: AsRef<str>>(
        patterns: impl IntoIterator<Item = (R, P)>,
    ) -> Result<Self, Faults> {
        Self::compile(patterns, true)
    }

    fn compile<R: Into<String>, P: AsRef<str>>(
        patterns: impl IntoIterator<Item = (R, P)>,
        ignore_case: bool,
    ) -> Result<Self, Faults> {
        let (mut rules, mut parsed, mut faults) = (Vec::new(), Vec::new(), Faults::default());
        for (rule, pattern) in patterns {
            let rule: String = rule.into();
            match parse(pattern.as_ref(), ignore_case) {
                Ok(hir) => parsed.push(hir),
                Err(problem) => faults.add(&rule, problem),
            }
            rules.push(rule);
        }
        if !faults.is_empty() {
            return Err(faults);
        }
        let too_large = || Faults::of(rules.join(", "), "too large; use smaller repetition counts");
        // A full automaton is built once and lives in the snapshot. A lazy one would be rebuilt
        // by every fresh instance.
        let config = meta::Config::new()
            .which_captures(WhichCaptures::Implicit)
            .dfa_state_limit(Some(5_000))
            .dfa_size_limit(Some(4 << 20));
        let whole = meta::Builder::new()
            .configure(config)
            .build_many_from_hir(&parsed)
            .map_err(|_| too_large())?;
        let nfa = thompson::Compiler::new()
            .configure(thompson::Config::new().which_captures(WhichCaptures::None))
            .build_many_from_hir(&parsed)
            .map_err(|_| too_large())?;
        // Puts the search cache in the snapshot too.
        whole.find("warm");
        Ok(Self { rules, whole, partial: Partial::new(nfa) })
    }

    /// Whether the set has no patterns.
    pub fn is_empty(&self) -> bool {
        self.rules.is_empty()
    }

    /// The matches in a complete text.
    pub fn find<'p>(&'p self, text: &str) -> impl Iterator<Item = Match<'p>> {
        self.find_from(text, 0)
    }

    fn find_from<'p>(&'p self, text: &str, from: usize) -> impl Iterator<Item = Match<'p>> {
        self.whole.find_iter(Input::new(text).range(from..)).map(move |m| self.named(m, from))
    }

    fn named(&self, found: regex_automata::Match, origin: usize) -> Match<'_> {
        let rule = &self.rules[found.pattern().as_usize()];
        Match { rule, range: found.start() - origin..found.end() - origin }
    }

    /// The settled matches in a piece of an answer, and how much of it to hold back.
    pub fn scan(&self, piece: &Piece) -> Scan<'_> {
        let (text, origin) = (piece.with_context(), piece.context.len());
        if !piece.more_follows {
            let matches = self.find_from(&text, origin).collect();
            return Scan { matches, hold_from: piece.segment.text.len() };
        }
        let mut search = self.partial.search(text.as_bytes());
        let (mut matches, mut from) = (Vec::new(), origin);
        loop {
            match search.next(from) {
                Progress::Settled(found) => {
                    matches.push(self.named(found, origin));
                    from = found.end();
                }
                Progress::OpenFrom(start) => return Scan { matches, hold_from: start - origin },
            }
        }
    }

    /// Edits that replace every match in these segments.
    pub fn redact<'s>(
        &self,
        segments: impl IntoIterator<Item = &'s Segment>,
        replacement: &str,
    ) -> Vec<Edit> {
        let mut edits = Vec::new();
        for segment in segments {
            let found = self.find(&segment.text);
            edits.extend(found.map(|found| segment.edit(found.range, found.rule, replacement)));
        }
        edits
    }

    /// Blocks at the first match in these segments, naming its rule.
    pub fn block<'s>(&self, segments: impl IntoIterator<Item = &'s Segment>) -> Verdict {
        let found = segments.into_iter().find_map(|segment| self.find(&segment.text).next());
        found.map_or(Verdict::Allow, |found| blocked("request", found.rule))
    }

    /// A review that replaces every match in an answer.
    pub fn redact_answer<'s>(
        &self,
        pieces: impl IntoIterator<Item = &'s Piece>,
        replacement: &str,
    ) -> Review {
        let mut review = Review::allow();
        for piece in pieces {
            let Scan { matches, hold_from } = self.scan(piece);
            let edit = |found: Match<'_>| piece.segment.edit(found.range, found.rule, replacement);
            review.edits.extend(matches.into_iter().map(edit));
            review.hold(piece, hold_from);
        }
        review
    }

    /// A review that blocks an answer at the first match, before any of the match is released.
    pub fn block_answer<'s>(&self, pieces: impl IntoIterator<Item = &'s Piece>) -> Review {
        let mut review = Review::allow();
        for piece in pieces {
            let scan = self.scan(piece);
            if let Some(found) = scan.matches.first() {
                return blocked("answer", found.rule).into();
            }
            review.hold(piece, scan.hold_from);
        }
        review
    }
}

fn blocked(side: &str, rule: &str) -> Verdict {
    Verdict::block(rule, format!("the {side} matches {rule}"))
}

fn parse(pattern: &str, ignore_case: bool) -> Result<Hir, String> {
    if pattern.trim().is_empty() {
        return Err("the pattern is blank; write one or remove the entry".into());
    }
    let mut parser = regex_syntax::ParserBuilder::new().case_insensitive(ignore_case).build();
    let hir = parser.parse(pattern).map_err(|error| error.to_string())?;
    if hir.properties().minimum_len() == Some(0) {
        return Err("the pattern can match empty text; make it need at least one character".into());
    }
    Ok(hir)
}

#[cfg(test)]
mod tests;
