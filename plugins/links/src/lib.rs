//! Defuses images and links to unlisted hosts in answers.
//!
//! An injected instruction can make a model leak the conversation through the address of an image.
//! Renderers disagree on what is code and what is markup, so every address is judged wherever it
//! stands.

mod bare;
mod hosts;
mod markup;

use std::ops::Range;

use baluster_sdk::{
    AnswerGuardrail, Call, Faults, Kind, Match, Piece, Plugin, Reader, Reading, Result, Review,
    Scanner, Verdict,
};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::hosts::Hosts;

/// With a bracket or a space in it, it could form a new link with the text around it.
const REPLACEMENT: &str = "link-removed";
const IN_MARKUP: &str = "link";
const BARE: &str = "url";

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
struct Settings {
    /// Hosts to keep. `*.example.org` stands for every host under example.org.
    allow: Vec<String>,
}

struct Links(Hosts);

impl Plugin for Links {
    type Settings = Settings;

    fn configure(settings: Settings) -> Result<Self, Faults> {
        Hosts::new(&settings.allow).map(Self)
    }
}

impl Scanner for Links {
    fn match_at(&self, text: &Reader<'_>, at: usize) -> Option<Match<'_>> {
        let (rule, end) = match text.char(at)? {
            ']' | '=' | '(' | '<' => (IN_MARKUP, markup::unlisted(text, at, &self.0)?),
            _ => (BARE, bare::unlisted(text, at, &self.0)?),
        };
        Some(Match::new(rule, at..end))
    }

    fn candidates(&self, text: &str, from: usize) -> Range<usize> {
        let may_start = |byte: &u8| b"]=(</fhw".contains(&byte.to_ascii_lowercase());
        let next = text.as_bytes()[from..].iter().position(may_start);
        next.map_or(text.len()..text.len(), |skipped| from + skipped..from + skipped + 1)
    }
}

impl AnswerGuardrail for Links {
    const READING: Reading = Reading::Incremental;
    // A restored value may be part of an address, or all of it.
    const READS_RESTORED: bool = true;

    fn check_answer(&self, _: &Call, pieces: &[Piece]) -> Result<Review> {
        let mut review = Review::allow();
        // Arguments go to a tool, not to a screen. The provider, not the model, writes the others.
        let is_shown = |piece: &&Piece| {
            !matches!(
                piece.segment.kind,
                Kind::ToolArguments
                    | Kind::ToolResult
                    | Kind::Document
                    | Kind::Metadata
                    | Kind::ToolDefinition
            )
        };
        for piece in pieces.iter().filter(is_shown) {
            let (segment, scan) = (&piece.segment, self.scan(piece));
            review.hold(piece, scan.hold_from);
            for Match { rule, range, .. } in scan.matches {
                let kept = if rule == BARE {
                    0
                } else {
                    markup::opening_length(&segment.text[range.clone()])
                };
                if segment.kind != Kind::SignedReasoning {
                    review.edits.push(segment.edit(
                        range.start + kept..range.end,
                        rule,
                        REPLACEMENT,
                    ));
                } else if rule == IN_MARKUP {
                    let reason = "signed reasoning, which cannot be edited, links to a host that is not listed";
                    return Ok(Verdict::block(rule, reason).into());
                }
            }
        }
        Ok(review)
    }
}

baluster_sdk::export!(Links: AnswerGuardrail);

#[cfg(test)]
mod tests;
