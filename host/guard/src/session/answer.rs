//! Guardrails on texts that are complete: a buffered answer, an error's body, or the whole parts
//! of a stream.

use std::pin::pin;

use baluster_chat::api::{Contents, Passage, write_back};
use baluster_chat::hooks::{AnswerGuardrail, Hook, Kind, Piece, Review, Segment};
use baluster_chat::json::Json;
use baluster_chat::{Error, PluginFault};
use futures_util::future::BoxFuture;

use super::probe::HookCall;
use super::runner::Runner;
use crate::masks::Masks;
use crate::policy::Plugin;
use crate::text::{Editor, Texts, edits};

/// When an answer guardrail runs. Those of one stage run in the plugins' order.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Stage {
    /// On the answer as the model wrote it.
    First,
    Masked,
    /// After masked values are put back.
    Restored,
}

impl Stage {
    pub(crate) fn of(plugin: &Plugin, guardrail: &dyn AnswerGuardrail) -> Self {
        if guardrail.reads_restored() {
            Self::Restored
        } else if plugin.judges_first {
            Self::First
        } else {
            Self::Masked
        }
    }
}

/// The part of a session that an answer's text passes through.
#[derive(Clone, Copy)]
pub(crate) struct Answers<'a> {
    pub(crate) runner: &'a Runner,
    pub(crate) masks: &'a Masks,
    /// The request asked for an answer in JSON.
    pub(crate) is_json: bool,
}

impl<'a> Answers<'a> {
    pub(crate) fn guardrails(
        self,
    ) -> impl Iterator<Item = (&'a Plugin, &'a (dyn AnswerGuardrail + 'static))> {
        self.runner.policy.with(|plugin| &plugin.answer_guardrail)
    }

    /// Whether some answer guardrail enforces.
    pub(crate) fn is_enforced(self) -> bool {
        self.runner.policy.enforces(|plugin| &plugin.answer_guardrail)
    }

    /// Whether any plugin or mask is concerned with an answer's text.
    pub(crate) fn are_read(self) -> bool {
        self.restores() || self.guardrails().next().is_some()
    }

    /// Whether some plugin's masks are restored, even if it has made none in this session.
    pub(crate) fn restores(self) -> bool {
        self.runner.makes_masks()
    }

    /// Reports the placeholders that are left in a restored text.
    pub(crate) fn note_strays(self, kind: Kind, text: &str, more_follows: bool) {
        if kind != Kind::SignedReasoning {
            let tags = self.masks.strays(text, more_follows);
            self.runner.note_strays(tags.into_iter().map(|tag| &text[tag]));
        }
    }

    /// Whether an answer's text may change.
    pub(crate) fn may_change(self) -> bool {
        !self.masks.is_empty() || self.is_enforced()
    }

    pub(crate) async fn rewrite_document(
        self,
        document: &mut Json,
        mut contents: Contents,
    ) -> Result<(), Error> {
        self.runner.outcome.lock().uninspected += self.runner.set_aside(&mut contents);
        let mut changes = self.rewrite(contents.passages).await?.changes();
        if self.is_enforced() {
            changes.append(&mut contents.copies);
        }
        write_back(document, changes);
        Ok(())
    }

    /// Runs the answer guardrails, restores the masks, and runs those that read restored text.
    pub(crate) async fn rewrite(self, passages: Vec<Passage>) -> Result<Texts, Error> {
        if passages.is_empty() || !self.are_read() {
            return Ok(Texts::unread(passages));
        }
        self.read(passages).await
    }

    /// Boxed for the same reason as a request's hooks are.
    fn read(self, passages: Vec<Passage>) -> BoxFuture<'a, Result<Texts, Error>> {
        Box::pin(self.run_stages(passages))
    }

    async fn run_stages(self, passages: Vec<Passage>) -> Result<Texts, Error> {
        // An answer that is too large to inspect must not fail for the sake of a monitor.
        let spare = (!self.may_change()).then(|| passages.clone());
        let mut texts = match (Texts::new(passages, self.is_json), spare) {
            (Err(_), Some(passages)) => return Ok(Texts::unread(passages)),
            (texts, _) => texts?,
        };
        if texts.is_empty() {
            return Ok(texts);
        }
        self.runner.keep_version("", texts.passages());
        self.edit(&mut texts, Stage::First).await?;
        self.edit(&mut texts, Stage::Masked).await?;
        if !self.masks.is_empty() {
            let edits = texts.align(self.masks.restorations(&texts.segments(), self.is_json));
            texts.apply(&edits, Editor::Masks);
        }
        for passage in texts.passages().filter(|_| self.restores()) {
            self.note_strays(passage.origin.kind, &passage.text, false);
        }
        self.edit(&mut texts, Stage::Restored).await?;
        Ok(texts)
    }

    async fn edit(self, texts: &mut Texts, stage: Stage) -> Result<(), Error> {
        for (plugin, guardrail) in self.guardrails() {
            if Stage::of(plugin, guardrail) != stage {
                continue;
            }
            let pieces: Vec<_> = texts.segments().into_iter().map(Piece::whole).collect();
            if let Some(review) = self.review(plugin, guardrail, &pieces).await? {
                let edits = self.runner.align(plugin, texts, review.edits);
                self.runner.count_edits(plugin, "redact", &edits, |segment| texts.origin(segment));
                self.runner.trace(texts, &edits, plugin.enforces(), |_| plugin);
                if plugin.enforces() {
                    texts.apply(&edits, Editor::Plugin);
                }
                self.runner.keep_version(plugin.name(), texts.passages());
            }
        }
        Ok(())
    }

    /// Calls one answer hook, and acts on its verdict. Its edits and holds are valid.
    pub(crate) async fn review(
        self,
        plugin: &Plugin,
        guardrail: &dyn AnswerGuardrail,
        pieces: &[Piece<'_>],
    ) -> Result<Option<Review>, Error> {
        let segments: Vec<Segment<'_>> = pieces.iter().map(|piece| piece.segment).collect();
        let checked = pin!(async {
            let mut review = guardrail.check_answer(self.runner.views.of(plugin), pieces).await?;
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
        });
        let call = HookCall::on(Hook::AnswerGuardrail, &segments);
        let Some(review) = self.runner.run(plugin, call, checked).await? else { return Ok(None) };
        self.runner.act_on(plugin, &review.verdict)?;
        Ok(Some(review))
    }
}
