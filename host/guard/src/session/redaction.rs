//! Runs a request's redactors, and turns their edits into masks.
//!
//! A mask in the middle of a value would hide that value from the next plugin. So masks wait while
//! the plugins that follow can do without them, and are then made together, with every other copy
//! of their values.

use baluster_chat::hooks::{Edit, Segment};
use baluster_chat::{Error, Role};

use super::pieces::Pieces;
use super::placed::{self, Placed};
use super::redactors::propose;
use super::runner::Runner;
use super::steps::{Log, Step};
use super::values::{Noted, Owner, Values};
use crate::masks::Masks;
use crate::text::edits::{MAX_EDITS, merge, merge_by, too_many};
use crate::text::{Editor, Texts};

pub(super) struct Redaction<'a> {
    runner: &'a Runner,
    pub(super) masks: &'a mut Masks,
    pub(super) values: Values<'a>,
    /// The edits that are not made yet.
    waiting: Vec<Change>,
    /// The plugins that have run since edits were last made.
    ran: Vec<usize>,
    placed: Placed,
    /// The first message in which the model's own words now differ from what it wrote.
    pub(super) rewritten: Option<u32>,
    /// What has been done, for the conversation's next request.
    pub(super) log: Log,
    /// A plugin has found a new value or rewritten a text, which may bear on any other text.
    pub(super) has_news: bool,
}

/// What is left of a redaction.
pub(super) struct Finished {
    /// The first message after which the provider's history is no longer what it was.
    pub(super) rewritten: Option<u32>,
    pub(super) log: Log,
    /// That of the memory, with the values that it has learned from this request.
    pub(super) checksum: u64,
}

struct Change {
    /// The position of its plugin in the policy.
    plugin: usize,
    edit: Edit,
    noted: Noted,
}

/// Which other copies of the values are masked along with the waiting edits.
#[derive(Clone, Copy, PartialEq)]
enum Copies {
    None,
    Distinctive,
    All,
}

impl<'a> Redaction<'a> {
    pub(super) async fn open(
        runner: &'a Runner,
        masks: &'a mut Masks,
        owner: &'a Owner,
    ) -> Result<Self, Error> {
        Ok(Self {
            runner,
            masks,
            values: Values::open(runner, owner).await?,
            waiting: Vec::new(),
            ran: Vec::new(),
            placed: Placed::default(),
            rewritten: None,
            log: Log::default(),
            has_news: false,
        })
    }

    /// Drops the edits so far, none of which has been made.
    pub(super) fn restart(&mut self) {
        self.values.clear();
        self.waiting.clear();
        self.ran.clear();
        self.log.restart();
    }

    /// Runs the redactor of the plugin at this position, if it has one.
    pub(super) async fn run(&mut self, position: usize, texts: &mut Texts) -> Result<(), Error> {
        let plugin = &self.runner.policy.plugins[position];
        if plugin.redactor.is_none() {
            return Ok(());
        }
        if plugin.summary.networked {
            self.apply(texts, Copies::Distinctive)?;
        } else if !plugin.judges_messages_alone {
            self.apply_waiting(texts)?;
        }
        let Some(mut edits) = self.ask(position, texts).await? else { return Ok(()) };
        let rewrites = self.rewrites(position, &edits, texts);
        self.has_news |= rewrites;
        if rewrites && texts.has_settled() {
            return Ok(());
        }
        // A rewrite may repeat its text, so that text must be masked already.
        if rewrites && !self.waiting.is_empty() {
            self.apply_waiting(texts)?;
            edits = self.ask(position, texts).await?.unwrap_or_default();
        }
        let edits = self.runner.align(plugin, texts, edits);
        self.ran.push(position);
        if !plugin.enforces() {
            self.runner.count_edits(plugin, self.action(position), &edits, |at| texts.origin(at));
            self.runner.trace(texts, &edits, false, |_| plugin);
            return Ok(());
        }
        self.add(position, edits, texts);
        self.add_cut_values(position, texts).await?;
        if rewrites { self.apply(texts, Copies::None) } else { Ok(()) }
    }

    /// Makes the edits so far, for a plugin that is to see them.
    pub(super) fn apply_waiting(&mut self, texts: &mut Texts) -> Result<(), Error> {
        if self.waiting.is_empty() { Ok(()) } else { self.apply(texts, Copies::Distinctive) }
    }

    pub(super) async fn finish(mut self, texts: &mut Texts) -> Result<Finished, Error> {
        self.apply(texts, Copies::All)?;
        for id in &self.values.copied {
            self.log.add(0, || Step::Remembered(*id));
        }
        let rewritten = self.rewritten.into_iter().chain(self.values.exposed_in).min();
        Ok(Finished { rewritten, log: self.log, checksum: self.values.close().await? })
    }

    async fn ask(&self, position: usize, texts: &Texts) -> Result<Option<Vec<Edit>>, Error> {
        let segments = texts.segments();
        let plugin = &self.runner.policy.plugins[position];
        let edits = propose(self.runner, plugin, texts, &segments).await?;
        Ok(edits.map(|edits| self.placed.protect(&segments, edits)))
    }

    fn restores(&self, position: usize) -> bool {
        self.runner.restores(&self.runner.policy.plugins[position])
    }

    pub(super) fn action(&self, position: usize) -> &'static str {
        if self.restores(position) { "mask" } else { "redact" }
    }

    fn rewrites(&self, position: usize, edits: &[Edit], texts: &Texts) -> bool {
        if edits.is_empty() || !self.runner.policy.plugins[position].enforces() {
            return false;
        }
        if self.restores(position) {
            return edits.iter().any(|edit| edit.range.is_empty());
        }
        let segments = texts.segments();
        !edits.iter().all(|edit| placed::hides(edit, segments[edit.segment].text))
    }

    fn add(&mut self, plugin: usize, edits: Vec<Edit>, texts: &Texts) {
        if edits.is_empty() {
            return;
        }
        let segments = texts.segments();
        let starts = texts.message_starts();
        for edit in edits {
            let passage = texts.passage_of(edit.segment);
            let noted = self.note(plugin, &edit, &segments[edit.segment], passage, starts[passage]);
            self.waiting.push(Change { plugin, edit, noted });
        }
    }

    /// The weak forms of the edit's value count from the passage `place` on.
    fn note(
        &mut self,
        plugin: usize,
        edit: &Edit,
        segment: &Segment<'_>,
        passage: usize,
        place: usize,
    ) -> Noted {
        let noted = self.values.note(plugin, edit, segment, place);
        if noted.is_first {
            self.has_news = true;
            self.log.add(passage, || Step::Found {
                plugin,
                value: segment.text[edit.range.clone()].to_owned().into(),
                rule: edit.rule.clone().into(),
                replacement: edit.replacement.clone().into(),
                passages_before: passage - place,
            });
        }
        noted
    }

    /// Adds what a plugin finds across the [`Pieces`] of an answer.
    async fn add_cut_values(&mut self, plugin: usize, texts: &Texts) -> Result<(), Error> {
        let Some(pieces) = Pieces::of(texts)? else { return Ok(()) };
        let joined = pieces.joined.segments();
        for edit in self.ask(plugin, &pieces.joined).await?.unwrap_or_default() {
            let segment = &joined[edit.segment];
            let hides = self.restores(plugin) || placed::hides(&edit, segment.text);
            let Some(first) = pieces.spread(&edit).into_iter().next().filter(|_| hides) else {
                continue;
            };
            let passage = texts.passage_of(first.segment);
            let noted = self.note(plugin, &edit, segment, passage, passage);
            let parts = pieces.spread(&edit).into_iter();
            self.waiting.extend(parts.map(|edit| Change { plugin, edit, noted: noted.clone() }));
        }
        Ok(())
    }

    fn add_copies(&mut self, texts: &Texts, with_weak: bool) -> Result<(), Error> {
        if self.values.is_empty() {
            return Ok(());
        }
        let segments = texts.segments();
        let passage_of = |segment| texts.passage_of(segment);
        let mut copies = self.values.copies(&segments, with_weak.then_some(&passage_of))?;
        if let Some(pieces) = Pieces::of(texts)? {
            for (plugin, edit) in self.values.copies(&pieces.joined.segments(), None)? {
                copies.extend(pieces.spread(&edit).into_iter().map(|edit| (plugin, edit)));
            }
        }
        for plugin in 0..self.runner.policy.plugins.len() {
            let own = copies.extract_if(.., |(by, _)| *by == plugin).map(|(_, edit)| edit);
            let edits = texts.align(self.placed.protect(&segments, merge(own.collect())));
            let noted = Noted { was_restored: true, ..Noted::default() };
            let changes =
                edits.into_iter().map(|edit| Change { plugin, edit, noted: noted.clone() });
            self.waiting.extend(changes);
        }
        Ok(())
    }

    fn apply(&mut self, texts: &mut Texts, copies: Copies) -> Result<(), Error> {
        if copies != Copies::None {
            self.add_copies(texts, copies == Copies::All)?;
        }
        let changes = merge_by(std::mem::take(&mut self.waiting), |it| &it.edit, |it| &mut it.edit);
        let (edits, owners) = self.make_masks(changes, texts)?;
        let plugins = &self.runner.policy.plugins;
        self.runner.trace(texts, &edits, true, |at| &plugins[owners[at]]);

        let ran = std::mem::take(&mut self.ran);
        for position in &ran {
            let so_far = edits.iter().zip(&owners).filter(|(_, owner)| *owner <= position);
            let so_far = so_far.map(|(edit, _)| edit);
            self.runner.keep_preview(plugins[*position].name(), texts, so_far);
        }
        texts.apply(&edits, Editor::Plugin);
        self.runner.correct_last_version(texts);
        if copies != Copies::All {
            // The log has one round of splices for each passage.
            self.log = Log::default();
            self.placed.0.extend(edits.into_iter().map(|edit| edit.replacement));
        }
        Ok(())
    }

    /// Counts the changes. Gives the edits that carry them out, and the position of each one's plugin.
    fn make_masks(
        &mut self,
        changes: Vec<Change>,
        texts: &Texts,
    ) -> Result<(Vec<Edit>, Vec<usize>), Error> {
        if changes.is_empty() {
            return Ok(Default::default());
        }
        let segments = texts.segments();
        let mut counted = vec![Vec::new(); self.runner.policy.plugins.len()];
        let mut edits = Vec::new();
        let mut owners = Vec::new();
        for Change { plugin, edit, noted } in changes {
            let segment = &segments[edit.segment];
            let passage = texts.passage_of(edit.segment);
            self.log.add(passage, || Step::Counted { plugin, rule: edit.rule.clone().into() });
            // An insertion hides no value, so it is made as it is.
            let alters = if self.restores(plugin) && !edit.range.is_empty() {
                let rule = noted.first_finder.as_ref().map_or(&edit.rule, |it| &it.rule);
                let is_new = self.masks.mask(segment.text, &edit, rule, &mut edits);
                for mask in &edits[owners.len()..] {
                    self.log.add(passage, || Step::Masked {
                        run: segment.text[mask.range.clone()].to_owned().into(),
                        placeholder: mask.replacement.clone().into(),
                    });
                }
                is_new && !noted.was_restored
            } else {
                edits.push(edit.clone());
                true
            };
            if alters {
                self.note_altered(segment);
            }
            if edits.len() > 2 * MAX_EDITS {
                return Err(too_many());
            }
            owners.resize(edits.len(), plugin);
            counted[plugin].push(edit);
        }
        for (position, (plugin, edits)) in
            self.runner.policy.plugins.iter().zip(counted).enumerate()
        {
            self.runner.count_edits(plugin, self.action(position), &edits, |at| texts.origin(at));
        }
        Ok((edits, owners))
    }

    fn note_altered(&mut self, segment: &Segment<'_>) {
        let message = segment.message.filter(|_| segment.role == Role::Assistant);
        self.rewritten = self.rewritten.into_iter().chain(message).min();
    }
}
