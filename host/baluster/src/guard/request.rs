//! Redactors, and then guardrails, on a request.

use std::sync::Arc;

use baluster_chat::hooks::Segment;
use baluster_chat::json::Text;
use baluster_chat::wire::{Call, Place, Slot, Slots};
use baluster_sandbox::Hook;

use super::texts::Texts;
use super::{Guard, edits};
use crate::{Adjustment, Error, Role};

/// A request's strings in the order that the model reads them, with metadata last.
pub(super) fn walk<'a>(call: &'a mut Call, instructions: Option<&'a mut Text>) -> Slots<'a> {
    let mut slots = Slots::default();
    let place = Place { role: Role::Instructions, ..Place::SYSTEM };
    slots.texts.extend(instructions.map(|text| Slot { place, key: None, text }));
    call.codec.request_text(&mut call.body, &mut slots);
    slots.texts.sort_by_key(|slot| match slot.place {
        Place { message: Some(index), .. } => (1, index),
        Place { role: Role::Instructions | Role::System, .. } => (0, 0),
        _ => (2, 0),
    });
    slots
}

impl Guard {
    pub(crate) async fn inspect_request(&mut self, call: &mut Call) -> Result<(), Error> {
        self.masks.text_is_json = call.codec.asks_for_json(&call.body);
        let mut instructions = call.instructions.take().as_deref().map(Text::from);
        let slots = walk(call, instructions.as_mut());
        self.record.report().uninspected += slots.opaque;
        let mut texts = Texts::new(slots.texts)?;
        let rewritten = self.redact(&mut texts).await?;
        self.check_request(&texts).await?;

        // A provider that binds reasoning to the history before it would reject what follows.
        let blocks = rewritten.map_or(0, |message| {
            call.codec.drop_bound_reasoning(&mut call.body, message as usize + 1)
        });
        self.record
            .report()
            .adjustments
            .extend((blocks > 0).then_some(Adjustment::ReasoningDropped { blocks }));
        if let Some(instructions) = instructions {
            call.codec.set_instructions(&mut call.body, &instructions);
        }
        Ok(())
    }

    /// Returns the first message in which the model's own words now differ from what it wrote.
    pub(crate) async fn redact(&mut self, texts: &mut Texts<'_>) -> Result<Option<u32>, Error> {
        let (set, mut rewritten) = (Arc::clone(&self.set), None);
        for (plugin, redactor) in set.with(|plugin| &plugin.redactor) {
            let segments = texts.segments();
            let redaction =
                async { edits::accept(redactor.redact(&self.info, &segments).await?, &segments) };
            let Some(mut edits) = self.run(plugin, Hook::RequestRedactor, redaction).await? else {
                continue;
            };
            let mut changed = Vec::new();
            if plugin.enforces() {
                match set.mask_key.as_ref().filter(|_| plugin.summary.restores) {
                    // Masking a restored value again gives back what the model wrote.
                    Some(key) => {
                        (edits, changed) = self.masks.mask(
                            key,
                            self.info.caller_name().unwrap_or_default(),
                            &segments,
                            edits,
                        )?
                    }
                    None => changed.extend(edits.iter().map(|edit| edit.segment)),
                }
            }
            let models_own = changed
                .iter()
                .map(|index| &segments[*index])
                .filter(|segment| segment.role == Role::Assistant);
            rewritten = models_own
                .filter_map(|segment: &Segment<'_>| segment.message)
                .chain(rewritten)
                .min();
            self.edit(
                plugin,
                if plugin.summary.restores { "mask" } else { "redact" },
                texts,
                &edits,
            );
        }
        Ok(rewritten)
    }

    pub(crate) async fn check_request(&self, texts: &Texts<'_>) -> Result<(), Error> {
        for (plugin, guardrail) in self.set.with(|plugin| &plugin.request_guardrail) {
            let segments = texts.segments();
            if let Some(verdict) = self
                .run(plugin, Hook::RequestGuardrail, guardrail.check_request(&self.info, &segments))
                .await?
            {
                self.rule(plugin, &edits::tidy(verdict))?;
            }
        }
        Ok(())
    }
}
