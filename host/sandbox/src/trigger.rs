//! Spares a plugin the requests in which it can find nothing.
//!
//! The pattern is a stranger's, and runs outside the sandbox. So it gets an automaton of bounded
//! size, which takes constant time for each byte. Whatever that cannot decide counts as a match.

use baluster_chat::hooks::Segment;
use regex_automata::Input;
use regex_automata::hybrid::dfa::{Cache, DFA};
use regex_automata::nfa::thompson::{self, WhichCaptures};
use regex_automata::util::pool::Pool;

use crate::LoadError;

const MAX_PATTERN_BYTES: usize = 16 << 10;
const MAX_NFA_BYTES: usize = 512 << 10;
/// For the states that one thread's searches have reached.
const MAX_STATE_BYTES: usize = 1 << 20;

pub(crate) struct Trigger {
    automaton: DFA,
    states: Pool<Cache, Box<dyn Fn() -> Cache + Send + Sync>>,
}

impl Trigger {
    pub(crate) fn new(pattern: &str) -> Result<Self, LoadError> {
        let unusable = |problem: String| {
            LoadError::Start(format!("its trigger {problem}; declare a simpler one, or none"))
        };
        if pattern.len() > MAX_PATTERN_BYTES {
            return Err(unusable(format!("is longer than {MAX_PATTERN_BYTES} bytes")));
        }
        let nfa = thompson::Config::new()
            .which_captures(WhichCaptures::None)
            .nfa_size_limit(Some(MAX_NFA_BYTES));
        // With its states full, it gives up and does not build them anew.
        let limits = DFA::config()
            .cache_capacity(MAX_STATE_BYTES)
            .minimum_cache_clear_count(Some(0))
            .unicode_word_boundary(true);
        let built = DFA::builder().configure(limits).thompson(nfa).build(pattern);
        let automaton = built.map_err(|error| {
            let causes =
                std::iter::successors(Some(&error as &dyn std::error::Error), |it| it.source());
            unusable(format!("cannot be used: {}", causes.last().unwrap_or(&error)))
        })?;
        let for_pool = automaton.clone();
        Ok(Self { automaton, states: Pool::new(Box::new(move || for_pool.create_cache())) })
    }

    pub(crate) fn may_match(&self, segments: &[Segment<'_>]) -> bool {
        let mut states = self.states.get();
        segments.iter().any(|segment| {
            let input = Input::new(segment.text).earliest(true);
            !matches!(self.automaton.try_search_fwd(&mut states, &input), Ok(None))
        })
    }
}

#[cfg(test)]
mod tests {
    use baluster_chat::Role;
    use baluster_chat::hooks::Kind;

    use super::*;

    fn may_match(pattern: &str, texts: &[&str]) -> bool {
        let segments = texts.iter().map(|text| Segment::new(Role::User, Kind::Text, text));
        Trigger::new(pattern).unwrap().may_match(&Vec::from_iter(segments))
    }

    #[test]
    fn it_is_enough_that_one_text_matches() {
        assert!(may_match(r"(?i)st-\d", &["no", "see ST-4"]));
        assert!(!may_match(r"(?i)st-\d", &["no ST-", "4"]));
    }

    #[test]
    fn what_the_automaton_cannot_decide_counts_as_a_match() {
        assert!(!may_match(r"\bcat\b", &["dog"]));
        assert!(may_match(r"\bcat\b", &["dög"]));
        let bits: String =
            (0..20_000_u32).map(|it| format!("{:b}", it.wrapping_mul(0x9e37_79b9))).collect();
        assert!(may_match("1[01]{24}x", &[&bits]), "it has more states than fit");
    }

    #[test]
    fn a_broken_or_huge_pattern_fails_the_load() {
        for (pattern, problem) in [("(", "unclosed group"), (r"\w{9999}", "limit")] {
            let error = Trigger::new(pattern).err().unwrap().to_string();
            assert!(error.contains(problem), "{error}");
        }
    }
}
