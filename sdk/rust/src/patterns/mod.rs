//! Regular expressions that give the same result on a stream as on the whole text.

mod partial;

use regex_automata::nfa::thompson::{self, WhichCaptures};
use regex_automata::{Input, meta};
use regex_syntax::hir::Hir;

use self::partial::{Partial, Progress};
use crate::search::{Found, in_views};
use crate::view::{Depth, View};
use crate::{Edit, Faults, Match, Piece, Review, Scan, Segment, Verdict};

/// A set of named patterns, in the syntax of the `regex` crate.
///
/// Matches do not overlap: the leftmost wins, then the pattern listed first. On answers it works
/// out the least text to hold back, so use it with [`Reading::Incremental`](crate::Reading).
#[derive(Debug)]
pub struct Patterns {
    rules: Vec<String>,
    whole: meta::Regex,
    partial: Partial,
    depths: &'static [Depth],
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
        Ok(Self { rules, whole, partial: Partial::new(nfa), depths: &[Depth::Unchanged] })
    }

    /// Makes it search a text's [`View`] as well as the text, so that a colour code or an escape
    /// hides no match.
    #[must_use]
    pub fn reading_structure(self) -> Self {
        Self { depths: Depth::ALL, ..self }
    }

    /// Whether the set has no patterns.
    pub fn is_empty(&self) -> bool {
        self.rules.is_empty()
    }

    /// The matches in a complete text.
    pub fn find<'p>(&'p self, text: &str) -> impl Iterator<Item = Match<'p>> {
        in_views(text, 0, false, self.depths, |view, from| self.search(view, from, false))
            .matches
            .into_iter()
    }

    /// The settled matches in a piece of an answer, and how much of it to hold back.
    pub fn scan(&self, piece: &Piece) -> Scan<'_> {
        let search = |view: &View<'_>, from| self.search(view, from, piece.more_follows);
        in_views(
            &piece.with_context(),
            piece.context.len(),
            piece.more_follows,
            self.depths,
            search,
        )
    }

    fn search(&self, view: &View<'_>, mut from: usize, more_follows: bool) -> Found<'_> {
        let text = view.text();
        let named = |found: regex_automata::Match| {
            Match::new(&self.rules[found.pattern().as_usize()], found.range())
        };
        let mut found = Found { matches: Vec::new(), hold_from: text.len(), tables: Vec::new() };
        if !more_follows {
            found.matches.extend(self.whole.find_iter(Input::new(text).range(from..)).map(named));
            return found;
        }
        let mut search = self.partial.search(text.as_bytes());
        loop {
            match search.next(from) {
                Progress::Settled(settled) => {
                    found.matches.push(named(settled));
                    from = settled.end();
                }
                Progress::OpenFrom(hold_from) => return Found { hold_from, ..found },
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
