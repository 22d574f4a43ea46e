//! Finds the places worth a look, and tries each sort of secret there.

use std::ops::Range;

use baluster_sdk::{Match, Reader, Scanner};

use crate::token::Tokens;
use crate::{assignment, jwt, key_lines, private_key, url};

/// Every secret starts in a run of at least this many printable ASCII characters.
const SHORTEST_RUN: usize = 8;

pub(crate) struct Detector {
    tokens: Tokens,
}

impl Detector {
    pub(crate) fn new() -> Self {
        Self { tokens: Tokens::new() }
    }
}

impl Scanner for Detector {
    #[inline]
    fn match_at(&self, text: &Reader<'_>, at: usize) -> Option<Match<'_>> {
        let behind = text.behind(at);
        let in_word = ends_in_word(behind.as_bytes());
        if in_word && text.char(at) != Some('-') {
            return None;
        }
        let (rule, end) = (private_key::end(text, at).map(|end| ("private-key", end)))
            .or_else(|| if in_word { None } else { self.starting_word(text, at, behind) })?;
        Some(Match::new(rule, at..end))
    }

    /// Steps over short words several bytes at a time. A run that touches either end of the text
    /// may be longer than it looks.
    fn candidates(&self, text: &str, from: usize) -> Range<usize> {
        let bytes = text.as_bytes();
        let is_gap = |byte: &u8| !byte.is_ascii_graphic();
        let mut start = from;
        if bytes.get(..from).is_some_and(ends_in_word) {
            // Nothing starts inside a word.
            start +=
                bytes.iter().skip(from).take_while(|byte| byte.is_ascii_alphanumeric()).count();
        }
        if bytes.get(start).is_some_and(is_gap) {
            while let Some(window) = bytes.get(start..start + SHORTEST_RUN)
                && let Some(gap) = window.iter().rposition(is_gap)
            {
                start += gap + 1;
            }
        }
        start..start + 1
    }
}

impl Detector {
    fn starting_word(
        &self,
        text: &Reader<'_>,
        at: usize,
        behind: &str,
    ) -> Option<(&'static str, usize)> {
        let known = (self.tokens.at(text, at, behind))
            .or_else(|| jwt::end(text, at, behind).map(|end| ("jwt", end)));
        url::password_end(text, at, behind)
            .map(|end| ("url-password", end))
            .or_else(|| key_lines::at(text, at, behind))
            .or(known)
            .or_else(|| assignment::at(text, at, behind))
    }
}

fn ends_in_word(behind: &[u8]) -> bool {
    match behind {
        // In logs and quoted JSON, an escape separates words.
        [.., b'\\', b'n' | b'r' | b't'] => false,
        _ => behind.last().is_some_and(u8::is_ascii_alphanumeric),
    }
}
