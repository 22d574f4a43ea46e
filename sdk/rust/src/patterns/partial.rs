//! Searches text that may go on.
//!
//! It steps through the patterns' automaton with the priorities of an ordinary search. A match is
//! settled once every attempt that outranks it has died; an attempt that is still alive at the end
//! of the text marks where to hold back.

use regex_automata::Match;
use regex_automata::nfa::thompson::{NFA, State};
use regex_automata::util::primitives::StateID;

#[derive(Debug)]
pub(super) struct Partial {
    nfa: NFA,
    /// The bytes with which a match can begin.
    openers: [bool; 256],
}

pub(super) enum Progress {
    Settled(Match),
    OpenFrom(usize),
}

#[derive(Clone, Copy)]
struct Attempt {
    state: StateID,
    start: usize,
}

impl Partial {
    pub(super) fn new(nfa: NFA) -> Self {
        let mut openers = [false; 256];
        let mut seen = vec![false; nfa.states().len()];
        let mut stack = vec![nfa.start_anchored()];
        while let Some(id) = stack.pop() {
            if std::mem::replace(&mut seen[id.as_usize()], true) {
                continue;
            }
            let state = nfa.state(id);
            push_branches(state, &mut stack);
            for byte in 0..=u8::MAX {
                openers[usize::from(byte)] |= step(state, byte).is_some();
            }
        }
        Self { nfa, openers }
    }

    pub(super) fn search<'a>(&'a self, text: &'a [u8]) -> Search<'a> {
        let seen = vec![0; self.nfa.states().len()];
        Search { partial: self, text, seen, round: 0, stack: Vec::new() }
    }
}

pub(super) struct Search<'a> {
    partial: &'a Partial,
    text: &'a [u8],
    /// The round in which each state was last reached.
    seen: Vec<u32>,
    round: u32,
    stack: Vec<StateID>,
}

impl Search<'_> {
    pub(super) fn next(&mut self, mut at: usize) -> Progress {
        let Partial { nfa, openers } = self.partial;
        let (mut alive, mut next) = (Vec::<Attempt>::new(), Vec::new());
        let mut best = None;
        loop {
            if alive.is_empty() {
                if let Some(found) = best {
                    return Progress::Settled(found);
                }
                at += self.text[at..].iter().take_while(|b| !openers[usize::from(**b)]).count();
                self.round += 1;
            }
            let Some(&byte) = self.text.get(at) else {
                return match alive.first().map(|first| (first.start, nfa.state(first.state))) {
                    Some((start, State::Match { pattern_id })) => {
                        Progress::Settled(Match::new(*pattern_id, start..at))
                    }
                    Some((start, _)) => Progress::OpenFrom(start),
                    None => Progress::OpenFrom(at),
                };
            };
            if best.is_none() && openers[usize::from(byte)] {
                self.reach(Attempt { state: nfa.start_anchored(), start: at }, at, &mut alive);
            }
            self.round += 1;
            for Attempt { state, start } in alive.drain(..) {
                let state = nfa.state(state);
                if let State::Match { pattern_id } = state {
                    best = Some(Match::new(*pattern_id, start..at));
                    break;
                }
                if let Some(state) = step(state, byte) {
                    self.reach(Attempt { state, start }, at + 1, &mut next);
                }
            }
            std::mem::swap(&mut alive, &mut next);
            at += 1;
        }
    }

    /// Adds, in order of priority, every state that `from` reaches without reading a byte.
    fn reach(&mut self, from: Attempt, at: usize, alive: &mut Vec<Attempt>) {
        let nfa = &self.partial.nfa;
        self.stack.push(from.state);
        while let Some(id) = self.stack.pop() {
            if std::mem::replace(&mut self.seen[id.as_usize()], self.round) == self.round {
                continue;
            }
            let attempt = Attempt { state: id, start: from.start };
            match nfa.state(id) {
                // An anchor or word boundary at the very end depends on what comes next.
                State::Look { .. } if at == self.text.len() => alive.push(attempt),
                State::Look { look, .. } if !nfa.look_matcher().matches(*look, self.text, at) => {}
                State::Fail => {}
                state if state.is_epsilon() => push_branches(state, &mut self.stack),
                _ => alive.push(attempt),
            }
        }
    }
}

/// Pushes the successors that need no byte, so that the preferred one is popped first.
fn push_branches(state: &State, stack: &mut Vec<StateID>) {
    match state {
        State::Look { next, .. } | State::Capture { next, .. } => stack.push(*next),
        State::BinaryUnion { alt1, alt2 } => stack.extend([*alt2, *alt1]),
        State::Union { alternates } => stack.extend(alternates.iter().rev()),
        _ => {}
    }
}

fn step(state: &State, byte: u8) -> Option<StateID> {
    match state {
        State::ByteRange { trans } => trans.matches_byte(byte).then_some(trans.next),
        State::Sparse(transitions) => transitions.matches_byte(byte),
        State::Dense(transitions) => transitions.matches_byte(byte),
        _ => None,
    }
}
