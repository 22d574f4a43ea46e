//! What to look for, once a value is known.

use base64::Engine;
use base64::engine::general_purpose::{STANDARD, STANDARD_NO_PAD};
use serde::{Deserialize, Serialize};

use super::escapes::{Decoded, unquoted};
use super::runs::runs;
use super::strength::{SHORTEST, Strength, is_word};

/// A longer form is sought in pieces, which bounds the work at any one place in a text.
const LONGEST: usize = 1024;
/// The base64 of a shorter value would turn up by chance.
const SHORTEST_ENCODED: usize = 8;

/// What may stand round a match.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum Fit {
    Plain(Strength),
    /// The match lies in a word of base64, which is masked with it.
    Encoded,
}

/// The forms of one value.
#[derive(Default)]
pub(super) struct Forms {
    /// With no quoting. If the value itself is distinctive, it comes first.
    pub(super) distinctive: Vec<(Vec<u8>, Fit)>,
    pub(super) weak: Vec<String>,
    /// The distinctive forms are left out, since their fingerprints are known.
    is_remembered: bool,
}

impl Forms {
    pub(super) fn of(value: &str, is_remembered: bool) -> Self {
        let mut forms = Self { is_remembered, ..Self::default() };
        forms.add_whole(value);
        let unescaped =
            Decoded::of(value.as_bytes()).and_then(|it| String::from_utf8(it.bytes).ok());
        if let Some(unescaped) = unescaped {
            forms.add_whole(&unescaped);
        }
        if let Some(decoded) = from_base64(value) {
            forms.add_whole(&decoded);
            // HTTP's basic authentication encodes `user:password`.
            decoded.split_once(':').inspect(|(_, password)| forms.add_whole(password));
        }
        forms
    }

    fn add_whole(&mut self, text: &str) {
        let strength = self.add(text);
        if strength != Strength::Weak && text.contains(' ') {
            self.add(&text.replace(' ', "+"));
        }
        if strength != Strength::Weak && text.len() >= SHORTEST_ENCODED {
            self.add_encoded(text.as_bytes());
        } else if text.len() >= 4 {
            self.weak.push(STANDARD.encode(text));
        }
        let parts = runs(text).into_iter().map(|run| &text[run]);
        for part in parts.filter(|part| part.len() < text.len() && is_telling(part)) {
            self.add(part);
        }
    }

    fn add(&mut self, text: &str) -> Strength {
        let strength = Strength::of(text);
        if strength != Strength::Weak {
            self.add_distinctive(&unquoted(text.as_bytes()), Fit::Plain(strength));
        } else if text.contains(char::is_alphanumeric) {
            self.weak.push(text.into());
        }
        strength
    }

    /// A value is spelled in three ways, by where it starts in what was encoded. The characters
    /// that it shares with its neighbours are left out.
    fn add_encoded(&mut self, value: &[u8]) {
        if self.is_remembered {
            return;
        }
        let padded = [&[0; 2], value].concat();
        for offset in 0..3 {
            let encoded = STANDARD_NO_PAD.encode(&padded[2 - offset..]);
            let own = &encoded[(offset * 8).div_ceil(6)..(offset + value.len()) * 8 / 6];
            self.add_distinctive(own.as_bytes(), Fit::Encoded);
            if own.bytes().any(|byte| matches!(byte, b'+' | b'/')) {
                let for_urls = own.replace('+', "-").replace('/', "_");
                self.add_distinctive(for_urls.as_bytes(), Fit::Encoded);
            }
        }
    }

    fn add_distinctive(&mut self, form: &[u8], fit: Fit) {
        if self.is_remembered {
            return;
        }
        if form.len() <= LONGEST {
            return self.distinctive.push((form.into(), fit));
        }
        // The pieces overlap, so that their matches join.
        for start in (0..form.len() - SHORTEST).step_by(LONGEST - SHORTEST) {
            let piece = &form[start..form.len().min(start + LONGEST)];
            self.distinctive.push((piece.into(), Fit::Plain(Strength::Strong)));
        }
    }
}

/// Whether a part of a value says anything on its own. The first and last lines of a key do not.
fn is_telling(part: &str) -> bool {
    let is_plain = is_word(part) || part.chars().all(char::is_numeric);
    part.len() >= if is_plain { 5 } else { 3 } && !part.starts_with("-----")
}

fn from_base64(value: &str) -> Option<String> {
    if !value.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"+/-_=".contains(&byte)) {
        return None;
    }
    let standard = value.trim_end_matches('=').replace('-', "+").replace('_', "/");
    let text = String::from_utf8(STANDARD_NO_PAD.decode(standard).ok()?).ok()?;
    let text = text.trim_end();
    let is_text = !text.contains(|it: char| it.is_control() && !it.is_whitespace());
    (is_text && text.len() >= SHORTEST).then(|| text.into())
}
