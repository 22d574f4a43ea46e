//! What a redaction did to each passage, in a form that a later request can do again.

use std::borrow::Cow;
use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::copies::ValueId;
use crate::text::Size;

/// A request with more steps is redacted anew each time.
const MAX_STEPS: usize = 100_000;

/// A plugin is named by its position in the policy.
#[derive(Serialize, Deserialize)]
pub(super) enum Step<'a> {
    /// A plugin has found a value for the first time.
    Found {
        plugin: usize,
        #[serde(borrow)]
        value: Cow<'a, str>,
        #[serde(borrow)]
        rule: Cow<'a, str>,
        #[serde(borrow)]
        replacement: Cow<'a, str>,
        /// Its weak forms count from so many passages before this one.
        passages_before: usize,
    },
    /// The request holds a value from the memory, which is to be renewed.
    Remembered(ValueId),
    /// One finding, for the outcome.
    Counted {
        plugin: usize,
        #[serde(borrow)]
        rule: Cow<'a, str>,
    },
    /// A placeholder that the answer may use.
    Masked {
        #[serde(borrow)]
        run: Cow<'a, str>,
        #[serde(borrow)]
        placeholder: Cow<'a, str>,
    },
    /// A change to the passage's text.
    Spliced { range: Range<usize>, replacement: &'a str },
    /// From this message on, the history is not what the model read or wrote.
    Rewritten(u32),
    /// Some passages have this size together.
    Sized(Size),
}

/// Steps, each with the position of its passage. The default keeps none.
#[derive(Default)]
pub(super) struct Log(Option<Vec<(usize, Step<'static>)>>);

impl Log {
    pub(super) fn new() -> Self {
        Self(Some(Vec::new()))
    }

    pub(super) fn add(&mut self, passage: usize, step: impl FnOnce() -> Step<'static>) {
        self.0.take_if(|steps| steps.len() == MAX_STEPS);
        if let Some(steps) = &mut self.0 {
            steps.push((passage, step()));
        }
    }

    pub(super) fn restart(&mut self) {
        self.0.iter_mut().for_each(Vec::clear);
    }

    /// Gives none unless it has them all.
    pub(super) fn into_steps(self) -> Option<Vec<(usize, Step<'static>)>> {
        self.0
    }
}

/// Adds a step to those that are encoded already.
pub(super) fn encode(bytes: &mut Vec<u8>, passage: usize, step: &Step<'_>) {
    let longer = postcard::to_extend(&(passage, step), std::mem::take(bytes));
    *bytes = longer.expect("every field has a known length");
}

pub(super) fn decode(mut bytes: &[u8]) -> Option<Vec<(usize, Step<'_>)>> {
    let mut steps = Vec::with_capacity(bytes.len() / 16);
    while !bytes.is_empty() {
        let (step, rest) = postcard::take_from_bytes(bytes).ok()?;
        steps.push(step);
        bytes = rest;
    }
    Some(steps)
}
