//! Masks or blocks credentials in requests and, if asked, in answers.
//!
//! `detector` walks the text and asks one module for each sort of secret whether one starts at an
//! offset. Those read through the SDK's `Reader`, which is what keeps streams exact.

mod assignment;
mod detector;
mod formats;
mod jwt;
mod name;
mod private_key;
mod token;
mod url;
mod value;

use baluster_sdk::{
    AnswerGuardrail, Call, Edit, Faults, Hook, Kind, Match, Piece, Plugin, Reading, Redactor,
    RequestGuardrail, Result, Review, Role, Scanner, Segment, Verdict,
};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::detector::Detector;

const PLACEHOLDER: &str = "[redacted-secret]";

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
struct Settings {
    /// What to do with a secret.
    action: Action,
    /// Values to keep, spelled exactly.
    allow: Vec<String>,
    /// Search answers too.
    answers: bool,
}

#[derive(Clone, Copy, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Action {
    #[default]
    Redact,
    Block,
}

struct Secrets {
    settings: Settings,
    detector: Detector,
}

impl Plugin for Secrets {
    type Settings = Settings;

    fn configure(settings: Settings) -> Result<Self, Faults> {
        let mut faults = Faults::default();
        for (index, _) in settings.allow.iter().enumerate().filter(|(_, v)| v.trim().is_empty()) {
            faults.add(format_args!("allow[{index}]"), "is blank; write a value or remove it");
        }
        if faults.is_empty() {
            Ok(Self { settings, detector: Detector::new() })
        } else {
            Err(faults)
        }
    }

    fn uses(&self, hook: Hook) -> bool {
        match hook {
            Hook::Redactor => self.settings.action == Action::Redact,
            Hook::RequestGuardrail => self.settings.action == Action::Block,
            _ => self.settings.answers,
        }
    }
}

impl Secrets {
    fn edit(&self, segment: &Segment, Match { rule, range, .. }: Match<'_>) -> Option<Edit> {
        let value = segment.text.get(range.clone())?;
        let kept = self.settings.allow.iter().any(|allowed| allowed == value);
        (!kept).then(|| segment.edit(range, rule, PLACEHOLDER))
    }

    /// Signed reasoning cannot be edited, but it can be blocked.
    fn searches(&self, segment: &Segment) -> bool {
        segment.role != Role::Instructions
            && (segment.kind != Kind::SignedReasoning || self.settings.action == Action::Block)
    }

    fn edits(&self, segments: &[Segment]) -> impl Iterator<Item = Edit> {
        segments.iter().filter(|segment| self.searches(segment)).flat_map(|segment| {
            self.detector.find(segment).into_iter().filter_map(|found| self.edit(segment, found))
        })
    }
}

impl Redactor for Secrets {
    fn redact(&self, _: &Call, segments: &[Segment]) -> Result<Vec<Edit>> {
        Ok(self.edits(segments).collect())
    }
}

impl RequestGuardrail for Secrets {
    fn check_request(&self, _: &Call, segments: &[Segment]) -> Result<Verdict> {
        Ok(self
            .edits(segments)
            .next()
            .map_or(Verdict::Allow, |edit| blocked("request", &edit.rule)))
    }
}

impl AnswerGuardrail for Secrets {
    const READING: Reading = Reading::Incremental;

    fn check_answer(&self, _: &Call, pieces: &[Piece]) -> Result<Review> {
        let mut review = Review::allow();
        for piece in pieces.iter().filter(|piece| self.searches(&piece.segment)) {
            let scan = self.detector.scan(piece);
            let found = scan.matches.into_iter();
            review.edits.extend(found.filter_map(|found| self.edit(&piece.segment, found)));
            review.hold(piece, scan.hold_from);
        }
        Ok(match (self.settings.action, review.edits.first()) {
            (Action::Block, Some(edit)) => blocked("answer", &edit.rule).into(),
            _ => review,
        })
    }
}

baluster_sdk::export!(Secrets: Redactor, RequestGuardrail, AnswerGuardrail);

fn blocked(side: &str, rule: &str) -> Verdict {
    Verdict::block(rule, format!("the {side} holds a secret ({rule})"))
}

#[cfg(test)]
mod tests;
