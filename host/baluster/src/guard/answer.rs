//! Guardrails on texts that are complete: a buffered answer, or the whole parts of a stream.

use std::sync::Arc;

use baluster_chat::hooks::{AnswerGuardrail, Piece, Review, Segment};
use baluster_chat::json::Json;
use baluster_chat::wire::{Codec, Slot, Slots};
use baluster_sandbox::Hook;

use super::texts::Texts;
use super::{Guard, edits};
use crate::plugins::Plugin;
use crate::{Error, PluginFault};

impl Guard {
    pub(crate) async fn inspect_answer(
        &mut self,
        codec: &dyn Codec,
        answer: &mut Json,
    ) -> Result<(), Error> {
        let mut slots = Slots::default();
        codec.answer_text(answer, &mut slots);
        let slots = self.set_aside(slots);
        self.rewrite_whole(slots).await?;
        for call in codec.answer_calls(answer) {
            self.check_call(&call).await?;
        }
        Ok(())
    }

    /// Whether any plugin or mask is concerned with an answer's text.
    pub(super) fn reads_answers(&self) -> bool {
        !self.masks.is_empty() || self.set.with(|plugin| &plugin.answer_guardrail).next().is_some()
    }

    /// Counts what cannot be inspected, and empties what would repeat the text unedited.
    pub(super) fn set_aside<'a>(&self, slots: Slots<'a>) -> Vec<Slot<'a>> {
        if slots.opaque > 0 {
            self.record.report().uninspected += slots.opaque;
        }
        if !slots.copies.is_empty() && self.enforces_on_answers() {
            for copy in slots.copies {
                *copy = match copy {
                    Json::Array(_) => Vec::new().into(),
                    Json::String(_) => "".into(),
                    _ => Json::Null,
                };
            }
        }
        slots.texts
    }

    /// Runs the answer guardrails, and then restores.
    pub(crate) async fn rewrite_whole(&mut self, slots: Vec<Slot<'_>>) -> Result<(), Error> {
        if !self.reads_answers() {
            return Ok(());
        }
        let (set, mut texts) = (Arc::clone(&self.set), Texts::new(slots)?);
        if texts.is_empty() {
            return Ok(());
        }
        for (plugin, guardrail) in set.with(|plugin| &plugin.answer_guardrail) {
            let pieces: Vec<_> = texts.segments().into_iter().map(Piece::whole).collect();
            if let Some(review) = self.review(plugin, guardrail, &pieces).await? {
                self.edit(plugin, "redact", &mut texts, &review.edits);
            }
        }
        if !self.masks.is_empty() {
            texts.apply(&self.masks.restore(&texts.segments()));
        }
        Ok(())
    }

    /// Calls one answer hook, and acts on its verdict. Its edits and holds are valid.
    pub(super) async fn review(
        &self,
        plugin: &Plugin,
        guardrail: &dyn AnswerGuardrail,
        pieces: &[Piece<'_>],
    ) -> Result<Option<Review>, Error> {
        let checked = async {
            let mut review = guardrail.check_answer(&self.info, pieces).await?;
            let segments: Vec<Segment<'_>> = pieces.iter().map(|piece| piece.segment).collect();
            review.edits = edits::accept(review.edits, &segments)?;
            review.verdict = edits::tidy(review.verdict);
            let valid = |&(piece, offset): &(usize, usize)| {
                segments.get(piece).is_some_and(|segment| segment.text.is_char_boundary(offset))
            };
            if !review.holds.iter().all(valid) {
                return Err(PluginFault::BadResult(
                    "a hold that is out of bounds or splits a character".into(),
                ));
            }
            Ok(review)
        };
        let review = self.run(plugin, Hook::AnswerGuardrail, checked).await?;
        review.as_ref().map(|review| self.rule(plugin, &review.verdict)).transpose()?;
        Ok(review)
    }
}
