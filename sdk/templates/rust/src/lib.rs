//! Masks badge numbers in requests and answers.

use baluster_sdk::{
    AnswerGuardrail, Call, Edit, Faults, Patterns, Piece, Plugin, Reading, Redactor, Result,
    Review, Segment,
};

#[derive(serde::Deserialize, schemars::JsonSchema)]
#[serde(deny_unknown_fields)]
struct Settings {
    /// The capital letters before a badge's number. The default is ST.
    #[schemars(pattern("^[A-Z]+$"))]
    prefix: Option<String>,
}

struct Badges(Patterns);

impl Plugin for Badges {
    type Settings = Settings;

    fn configure(settings: Settings) -> Result<Self, Faults> {
        let prefix = settings.prefix.as_deref().unwrap_or("ST");
        let pattern = format!(r"(?-u:\b){prefix}-[0-9]{{4,}}");
        Ok(Self(Patterns::new([("badge", pattern)])?))
    }

    // The host then passes only new messages. Remove this if an edit can depend on another one.
    fn judges_messages_alone(&self) -> bool {
        true
    }
}

impl Redactor for Badges {
    fn redact(&self, _: &Call, segments: &[Segment]) -> Result<Vec<Edit>> {
        Ok(self.0.redact(segments, "[badge]"))
    }
}

impl AnswerGuardrail for Badges {
    // `Patterns` works out how much of a stream to hold back.
    const READING: Reading = Reading::Incremental;

    fn check_answer(&self, _: &Call, pieces: &[Piece]) -> Result<Review> {
        Ok(self.0.redact_answer(pieces, "[badge]"))
    }
}

baluster_sdk::export!(Badges: Redactor, AnswerGuardrail);
