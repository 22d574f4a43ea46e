//! Finds stock prompt-injection phrases in requests, and blocks answers by pattern.

mod markers;

use baluster_sdk::{
    AnswerGuardrail, Call, Edit, Faults, Hook, Kind, LatestTurn, Patterns, Piece, Plugin, Reading,
    Redactor, RequestGuardrail, Result, Review, Role, Segment, Verdict,
};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::markers::{MARKERS, starts_of_words};

#[derive(Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
struct Settings {
    /// What to do with an injection marker in a request.
    injection_mode: Mode,
    /// Stock markers to leave out, by name.
    disabled_markers: Vec<String>,
    /// Regular expressions that count as markers too, in any letter case.
    additional_request_patterns: Vec<String>,
    /// Regular expressions that block an answer, in any letter case and in every mode.
    blocked_response_patterns: Vec<String>,
    /// What a marker becomes.
    placeholder: String,
    /// Whose text is searched for markers.
    #[schemars(extend("default" = ["user"]))]
    roles: Vec<Role>,
    /// Block only for the last user message or tool results, and redact earlier markers.
    latest_turn_only: bool,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            injection_mode: Mode::Redact,
            disabled_markers: Vec::new(),
            additional_request_patterns: Vec::new(),
            blocked_response_patterns: Vec::new(),
            placeholder: "[redacted-instruction]".into(),
            roles: vec![Role::User],
            latest_turn_only: false,
        }
    }
}

#[derive(Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Mode {
    Redact,
    Block,
    Off,
}

struct ContentPolicy {
    settings: Settings,
    markers: Patterns,
    blocked_answers: Patterns,
}

impl Plugin for ContentPolicy {
    type Settings = Settings;

    fn configure(settings: Settings) -> Result<Self, Faults> {
        let stock = stock_markers(&settings);
        let added = indexed("additional_request_patterns", &settings.additional_request_patterns);
        let blocked = indexed("blocked_response_patterns", &settings.blocked_response_patterns);
        let mut faults = Faults::default();
        let markers = faults.keep(Patterns::ignoring_case(stock.chain(added)));
        let blocked_answers = faults.keep(Patterns::ignoring_case(blocked));
        for (index, name) in settings.disabled_markers.iter().enumerate() {
            if !MARKERS.iter().any(|(rule, _)| name.eq_ignore_ascii_case(rule)) {
                let known = MARKERS.map(|(rule, _)| rule).join(", ");
                faults.add(
                    format_args!("disabled_markers[{index}]"),
                    format!("is not one of {known}"),
                );
            }
        }
        if settings.roles.is_empty() {
            faults.add("roles", "is empty; name a role, or set injection_mode = \"off\"");
        }
        match (markers, blocked_answers) {
            (Some(markers), Some(blocked_answers)) if faults.is_empty() => {
                markers.find(&starts_of_words()).for_each(drop);
                Ok(Self { settings, markers, blocked_answers })
            }
            _ => Err(faults),
        }
    }

    fn uses(&self, hook: Hook) -> bool {
        match hook {
            Hook::Redactor if self.settings.injection_mode == Mode::Block => {
                self.settings.latest_turn_only
            }
            Hook::Redactor => self.settings.injection_mode == Mode::Redact,
            Hook::RequestGuardrail => self.settings.injection_mode == Mode::Block,
            _ => !self.blocked_answers.is_empty(),
        }
    }

    fn judges_messages_alone(&self) -> bool {
        // When it blocks, it redacts all but the latest turn.
        self.settings.injection_mode != Mode::Block
    }

    /// An operator's own patterns may be more than the host takes, so with those there is none.
    fn trigger(&self) -> Option<String> {
        let stock = stock_markers(&self.settings).map(|(_, pattern)| pattern);
        let any_marker = format!("(?i){}", Vec::from_iter(stock).join("|"));
        self.settings.additional_request_patterns.is_empty().then_some(any_marker)
    }
}

/// The rule and the pattern of each stock marker that is in force.
fn stock_markers(settings: &Settings) -> impl Iterator<Item = (String, String)> {
    let is_disabled =
        |rule: &str| settings.disabled_markers.iter().any(|it| it.eq_ignore_ascii_case(rule));
    MARKERS.into_iter().filter(move |(rule, _)| !is_disabled(rule)).map(|(rule, phrases)| {
        // An ASCII boundary keeps the search on the fast automaton when the text is not ASCII.
        let pattern = phrases.join("|").replace(' ', r"\s+").replace('~', r"(?-u:\b)");
        (rule.to_owned(), pattern)
    })
}

impl ContentPolicy {
    fn searches(&self, segment: &Segment) -> bool {
        self.settings.roles.contains(&segment.role)
            && !matches!(
                segment.kind,
                Kind::ToolDefinition | Kind::SignedReasoning | Kind::Metadata
            )
    }
}

impl Redactor for ContentPolicy {
    fn redact(&self, _: &Call, segments: &[Segment]) -> Result<Vec<Edit>> {
        let (latest, blocks) =
            (LatestTurn::of(segments), self.settings.injection_mode == Mode::Block);
        let searched =
            segments.iter().filter(|it| self.searches(it) && !(blocks && latest.holds(it)));
        Ok(self.markers.redact(searched, &self.settings.placeholder))
    }
}

impl RequestGuardrail for ContentPolicy {
    fn check_request(&self, _: &Call, segments: &[Segment]) -> Result<Verdict> {
        let latest = LatestTurn::of(segments);
        let recent =
            segments.iter().filter(|it| !self.settings.latest_turn_only || latest.holds(it));
        Ok(self.markers.block(recent.filter(|segment| self.searches(segment))))
    }
}

impl AnswerGuardrail for ContentPolicy {
    const READING: Reading = Reading::Incremental;

    fn check_answer(&self, _: &Call, pieces: &[Piece]) -> Result<Review> {
        // Some APIs echo parts of the request, which are not the model's words.
        let written =
            pieces.iter().filter(|p| !matches!(p.segment.role, Role::System | Role::User));
        Ok(self.blocked_answers.block_answer(written))
    }
}

baluster_sdk::export!(ContentPolicy: Redactor, RequestGuardrail, AnswerGuardrail);

fn indexed(setting: &str, patterns: &[String]) -> Vec<(String, String)> {
    let named =
        |(index, pattern): (usize, &String)| (format!("{setting}[{index}]"), pattern.clone());
    patterns.iter().enumerate().map(named).collect()
}

#[cfg(test)]
mod tests;
