//! Finds the places worth a look, and tries each kind there.

use std::ops::Range;

use baluster_sdk::{Match, Reader, Scanner};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::cues::Vocabulary;
use crate::number::Figures;
use crate::{card, email, iban, ip, phone, plain, ssn};

/// A kind of personal identifier.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Identifier {
    Email,
    Phone,
    Card,
    Iban,
    Ssn,
    Ip,
}

impl Identifier {
    fn rule(self) -> &'static str {
        match self {
            Self::Email => "email",
            Self::Phone => "phone",
            Self::Card => "card",
            Self::Iban => "iban",
            Self::Ssn => "ssn",
            Self::Ip => "ip",
        }
    }
}

pub(crate) struct Detector {
    kinds: Vec<Identifier>,
    vocabulary: Vocabulary,
}

impl Detector {
    pub(crate) fn new(kinds: Vec<Identifier>) -> Self {
        Self { kinds, vocabulary: Vocabulary::new() }
    }

    pub(crate) fn wants(&self, rule: &str) -> bool {
        self.kinds.iter().any(|kind| kind.rule() == rule)
    }

    /// Strictest format first. Kinds that are off are found too, so that no part of an IBAN or an
    /// IP address is taken for a phone number.
    fn identify(&self, text: &Reader<'_>, at: usize) -> Option<(Identifier, usize)> {
        let first = plain::fold(text.char(at)?);
        let behind = text.behind(at);
        let starts_word = plain::starts_word(behind);
        let opens_number = matches!(first, '+' | '(');
        if !starts_word && !opens_number && !plain::is_unspaced(first) {
            return None;
        }
        let cues = self.vocabulary.before(behind, text.key());
        if let Some(end) = email::end(text, at) {
            return Some((Identifier::Email, end));
        }
        if let Some(end) = iban::end(text, at, &cues) {
            return Some((Identifier::Iban, end));
        }
        if let Some(end) = ip::end(text, at, &cues) {
            return Some((Identifier::Ip, end));
        }
        if !first.is_ascii_digit() && !opens_number {
            return None;
        }
        let figures = Figures::read(text, at, &cues)?;
        (card::end(&figures, &cues).map(|end| (Identifier::Card, end)))
            .or_else(|| ssn::end(&figures, &cues).map(|end| (Identifier::Ssn, end)))
            .or_else(|| phone::end(text, &figures, &cues).map(|end| (Identifier::Phone, end)))
    }
}

impl Scanner for Detector {
    fn match_at(&self, text: &Reader<'_>, at: usize) -> Option<Match<'_>> {
        self.identify(text, at).map(|(kind, end)| Match::new(kind.rule(), at..end))
    }

    /// Every value has a digit, `@` or `:` in its first word, and so may the text's last word.
    fn candidates(&self, text: &str, from: usize) -> Range<usize> {
        let sign = next_sign(text, from);
        let word = text.as_bytes().get(from..sign).unwrap_or_default().iter().rev();
        let lead = word.take(email::LONGEST_LOCAL_PART + 4).take_while(|byte| **byte > b' ');
        sign - lead.count()..sign + 1
    }
}

/// The offset of the next digit, `@` or `:` in any form, or the text's length.
fn next_sign(text: &str, mut at: usize) -> usize {
    const BLOCK: usize = 16;
    // Branch-free, so that a block becomes a few vector instructions.
    let may_be_sign = |byte: u8| {
        (byte.wrapping_sub(b'0') <= 10)
            | (byte == b'@')
            | (byte | 2 == 0xDB)
            | (byte == 0xE0)
            | (byte == 0xEF)
    };
    let is_sign = |c: char| matches!(plain::fold(c), '0'..='9' | ':' | '@');
    let bytes = text.as_bytes();
    loop {
        while let Some(block) = bytes.get(at..).and_then(<[u8]>::first_chunk::<BLOCK>)
            && block.iter().fold(0, |any, byte| any | u8::from(may_be_sign(*byte))) == 0
        {
            at += BLOCK;
        }
        let rest = bytes.get(at..).unwrap_or_default();
        let Some(offset) = rest.iter().position(|byte| may_be_sign(*byte)) else {
            return text.len();
        };
        at += offset;
        if text.get(at..).is_some_and(|rest| rest.starts_with(is_sign)) {
            return at;
        }
        at += 1;
    }
}
