//! Masks or blocks credentials in requests and, if asked, in answers.

use baluster_sdk::{
    AnswerGuardrail, Call, Edit, Faults, Hook, Match, Patterns, Piece, Plugin, Reading, Redactor,
    RequestGuardrail, Result, Review, Segment, Verdict,
};
use schemars::JsonSchema;
use serde::Deserialize;

const PLACEHOLDER: &str = "[redacted-secret]";
const PATTERNS: [(&str, &str); 3] = [
    ("aws-access-key", r"(?-u:\b)AKIA[A-Z2-7]{16}"),
    ("github-token", r"(?-u:\b)gh[pousr]_[A-Za-z0-9]{36,}"),
    ("openai-key", r"(?-u:\b)sk-[A-Za-z0-9_-]{32,}"),
];

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
struct Settings {
    /// What to do with a secret.
    action: Action,
    /// Values to keep.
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
    patterns: Patterns,
}

impl Plugin for Secrets {
    type Settings = Settings;

    fn configure(settings: Settings) -> Result<Self, Faults> {
        Ok(Self { patterns: Patterns::new(PATTERNS)?, settings })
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
    fn edit(&self, segment: &Segment, found: Match<'_>) -> Option<Edit> {
        let kept =
            self.settings.allow.iter().any(|value| *value == segment.text[found.range.clone()]);
        (!kept).then(|| segment.edit(found.range, found.rule, PLACEHOLDER))
    }
}

fn verdict(side: &str, edits: &[Edit]) -> Verdict {
    edits.first().map_or(Verdict::Allow, |edit| {
        Verdict::block(&edit.rule, format!("the {side} holds a secret ({})", edit.rule))
    })
}

impl Redactor for Secrets {
    fn redact(&self, _: &Call, segments: &[Segment]) -> Result<Vec<Edit>> {
        let found =
            |s| self.patterns.find(&(s as &Segment).text).filter_map(move |m| self.edit(s, m));
        Ok(segments.iter().flat_map(found).collect())
    }
}

impl RequestGuardrail for Secrets {
    fn check_request(&self, call: &Call, segments: &[Segment]) -> Result<Verdict> {
        Ok(verdict("request", &self.redact(call, segments)?))
    }
}

impl AnswerGuardrail for Secrets {
    const READING: Reading = Reading::Incremental;

    fn check_answer(&self, _: &Call, pieces: &[Piece]) -> Result<Review> {
        let mut review = Review::allow();
        for piece in pieces {
            let scan = self.patterns.scan(piece);
            review
                .edits
                .extend(scan.matches.into_iter().filter_map(|m| self.edit(&piece.segment, m)));
            review.hold(piece, scan.hold_from);
        }
        if self.settings.action == Action::Block {
            review.verdict = verdict("answer", &std::mem::take(&mut review.edits));
        }
        Ok(review)
    }
}

baluster_sdk::export!(Secrets: Redactor, RequestGuardrail, AnswerGuardrail);
