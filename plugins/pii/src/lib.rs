//! Masks personal identifiers in requests and, if asked, in answers.
//!
//! `detector` walks the text and asks one module for each kind whether a value starts at an
//! offset. Those read through the SDK's `Reader`, which is what keeps streams exact.

mod card;
mod cues;
mod detector;
mod email;
mod iban;
mod ip;
mod labelled;
mod national_id;
mod number;
mod phone;
mod plain;
mod sieve;
mod ssn;

use baluster_sdk::{
    AnswerGuardrail, Call, Edit, Faults, Hook, Match, Piece, Plugin, Reading, Redactor, Result,
    Review, Role, Scanner, Segment,
};
use schemars::JsonSchema;
use serde::Deserialize;
use wildmatch::WildMatchPattern;

use crate::detector::{Detector, Identifier};

#[derive(Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
struct Settings {
    /// What to mask. The default is every kind but `ip` and `national_id`.
    kinds: Vec<Identifier>,
    /// Whose text is masked in a request. The default is every role but `instructions`.
    #[schemars(extend("default" = ["system", "user", "assistant", "tool"]))]
    roles: Option<Vec<Role>>,
    /// Values to keep, in any letter case and, for numbers, any grouping. A `*` stands for any text.
    allow: Vec<String>,
    /// Mask answers too.
    answers: bool,
}

impl Default for Settings {
    fn default() -> Self {
        use Identifier::{Card, DrivingLicence, Email, Iban, Passport, Phone, Ssn};
        let kinds = vec![Email, Phone, Card, Iban, Ssn, Passport, DrivingLicence];
        Self { kinds, roles: None, allow: Vec::new(), answers: false }
    }
}

struct Pii {
    detector: Detector,
    roles: Option<Vec<Role>>,
    /// Sorted, and spelled by [`comparable`].
    allowed: Vec<String>,
    allowed_patterns: Vec<WildMatchPattern<'*', '\0'>>,
    answers: bool,
}

impl Plugin for Pii {
    type Settings = Settings;

    fn configure(Settings { kinds, roles, allow, answers }: Settings) -> Result<Self, Faults> {
        let mut faults = Faults::default();
        if kinds.is_empty() {
            faults.add("kinds", "is empty; name a kind, or remove the key for the default");
        }
        if roles.as_ref().is_some_and(Vec::is_empty) && !answers {
            faults.add("roles", "is empty; name a role, or set answers = true");
        }
        for (index, value) in allow.iter().enumerate() {
            if !value.contains(char::is_alphanumeric) && value.trim() != "::" {
                faults.add(
                    format_args!("allow[{index}]"),
                    "is blank, or would keep everything; write a value or remove it",
                );
            }
        }
        let (patterns, values): (Vec<_>, Vec<_>) =
            allow.iter().partition(|value| value.contains('*'));
        let mut allowed: Vec<String> = values.iter().map(|value| comparable(value)).collect();
        allowed.sort_unstable();
        let allowed_patterns =
            patterns.iter().map(|it| WildMatchPattern::new(&comparable(it))).collect();
        let pii =
            Self { detector: Detector::new(kinds), roles, allowed, allowed_patterns, answers };
        if faults.is_empty() { Ok(pii) } else { Err(faults) }
    }

    fn uses(&self, hook: Hook) -> bool {
        match hook {
            Hook::Redactor => self.roles.as_ref().is_none_or(|roles| !roles.is_empty()),
            _ => self.answers,
        }
    }

    fn judges_messages_alone(&self) -> bool {
        true
    }

    /// Every value has a digit, `@` or `:`, for which an entity or a wide character may stand.
    fn trigger(&self) -> Option<String> {
        Some(r"[0-9@:&[:^ascii:]]".into())
    }
}

impl Pii {
    fn edit(&self, segment: &Segment, Match { rule, range, .. }: Match<'_>) -> Option<Edit> {
        let value = segment.text.get(range.clone()).filter(|_| self.detector.wants(rule))?;
        let kept = self.allowed.len() + self.allowed_patterns.len() > 0 && {
            let value = comparable(value);
            self.allowed.binary_search(&value).is_ok()
                || self.allowed_patterns.iter().any(|it| it.matches(&value))
        };
        (!kept).then(|| segment.edit(range, rule, ["[redacted-", rule, "]"].concat()))
    }
}

impl Redactor for Pii {
    fn redact(&self, _: &Call, segments: &[Segment]) -> Result<Vec<Edit>> {
        let mut edits = Vec::new();
        for segment in segments.iter().filter(|segment| segment.is_editable()) {
            let by_default = segment.role != Role::Instructions;
            if self.roles.as_ref().map_or(by_default, |roles| roles.contains(&segment.role)) {
                let search = self.detector.on(segment);
                let found = search.find(segment).into_iter();
                edits.extend(found.filter_map(|found| self.edit(segment, found)));
            }
        }
        Ok(edits)
    }
}

impl AnswerGuardrail for Pii {
    const READING: Reading = Reading::Incremental;

    fn check_answer(&self, _: &Call, pieces: &[Piece]) -> Result<Review> {
        let mut review = Review::allow();
        let covered = |p: &&Piece| p.segment.is_editable() && p.segment.role != Role::Instructions;
        for piece in pieces.iter().filter(covered) {
            let search = self.detector.on(&piece.segment);
            let scan = search.scan(piece);
            let found = scan.matches.into_iter();
            review.edits.extend(found.filter_map(|found| self.edit(&piece.segment, found)));
            review.hold(piece, scan.hold_from);
        }
        Ok(review)
    }
}

baluster_sdk::export!(Pii: Redactor, AnswerGuardrail);

/// Drops what two spellings of one value may differ in. Punctuation matters only in an address.
fn comparable(value: &str) -> String {
    let plain = value.trim().chars().map(plain::fold).flat_map(char::to_lowercase);
    let plain: String = plain.collect();
    // `10.*` and `*.example.org` are patterns of addresses too.
    let is_address_pattern = plain.contains('*') && plain.contains(['.', ':']);
    if is_address_pattern || plain.contains('@') || plain.parse::<std::net::IpAddr>().is_ok() {
        return plain;
    }
    plain.chars().filter(|c| c.is_alphanumeric() || *c == '*').collect()
}

#[cfg(test)]
mod tests;
