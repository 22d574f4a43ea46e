//! Masks personal identifiers in requests and, if asked, in answers.

use baluster_sdk::{
    AnswerGuardrail, Call, Edit, Faults, Hook, Kind, Match, Patterns, Piece, Plugin, Reading,
    Redactor, Result, Review, Role, Segment,
};
use schemars::JsonSchema;
use serde::Deserialize;

const PATTERNS: [(&str, &str); 6] = [
    ("email", r"[A-Za-z0-9._%+-]+@[A-Za-z0-9-]+(?:\.[A-Za-z0-9-]+)*\.[A-Za-z]{2,}"),
    ("card", r"(?-u:\b)[2-6][0-9]{3}(?:[ -][0-9]{4}){3}(?-u:\b)"),
    ("iban", r"(?-u:\b)[A-Z]{2}[0-9]{2}[A-Z0-9]{11,30}(?-u:\b)"),
    ("ssn", r"(?-u:\b)[0-9]{3}-[0-9]{2}-[0-9]{4}(?-u:\b)"),
    ("ip", r"(?-u:\b)[0-9]{1,3}(?:\.[0-9]{1,3}){3}(?-u:\b)"),
    (
        "phone",
        r"(?:\+1[ .-])?(?:\([0-9]{3}\) ?|(?-u:\b)[0-9]{3}[ .-])[0-9]{3}[ .-][0-9]{4}(?-u:\b)",
    ),
];

#[derive(Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
struct Settings {
    /// What to mask.
    kinds: Vec<String>,
    /// Whose text is masked in a request.
    roles: Vec<Role>,
    /// Values to keep.
    allow: Vec<String>,
    /// Mask answers too.
    answers: bool,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            kinds: ["email", "phone", "card", "iban", "ssn"].map(String::from).into(),
            roles: vec![Role::System, Role::User, Role::Assistant, Role::Tool, Role::Other],
            allow: Vec::new(),
            answers: false,
        }
    }
}

struct Pii {
    settings: Settings,
    patterns: Patterns,
}

impl Plugin for Pii {
    type Settings = Settings;

    fn configure(settings: Settings) -> Result<Self, Faults> {
        let chosen =
            PATTERNS.into_iter().filter(|(kind, _)| settings.kinds.iter().any(|k| k == kind));
        Ok(Self { patterns: Patterns::new(chosen)?, settings })
    }

    fn uses(&self, hook: Hook) -> bool {
        hook == Hook::Redactor || self.settings.answers
    }
}

impl Pii {
    fn edit(&self, segment: &Segment, found: Match<'_>) -> Option<Edit> {
        let kept =
            self.settings.allow.iter().any(|value| *value == segment.text[found.range.clone()]);
        (!kept).then(|| segment.edit(found.range, found.rule, format!("[redacted-{}]", found.rule)))
    }
}

impl Redactor for Pii {
    fn redact(&self, _: &Call, segments: &[Segment]) -> Result<Vec<Edit>> {
        let covered = segments.iter().filter(|segment| {
            self.settings.roles.contains(&segment.role)
                && !matches!(segment.kind, Kind::ToolDefinition | Kind::SignedReasoning)
        });
        Ok(covered
            .flat_map(|s| self.patterns.find(&s.text).filter_map(|m| self.edit(s, m)))
            .collect())
    }
}

impl AnswerGuardrail for Pii {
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
        Ok(review)
    }
}

baluster_sdk::export!(Pii: Redactor, AnswerGuardrail);
