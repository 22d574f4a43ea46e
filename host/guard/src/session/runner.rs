//! Calls hooks, and notes what they did. Monitor mode and `on_error` are applied here.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Instant;

use baluster_chat::api::{Contents, Origin, Passage};
use baluster_chat::hooks::{Edit, Verdict};
use baluster_chat::{Block, Error, PluginFailure, PluginFault, Skip};

use super::options::{Detail, Options};
use super::probe::HookCall;
use super::views::Views;
use crate::outcome::trail::{Mark, Pass};
use crate::outcome::{Act, HOST, Place, SharedOutcome, UNRESTORED};
use crate::policy::{Plugin, Policy};
use crate::text::{Editor, Texts};

/// Further placeholders that one answer leaves unrestored are not counted.
const MAX_STRAYS: usize = 1000;

pub(crate) struct Runner {
    pub(crate) policy: Arc<Policy>,
    pub(crate) options: Options,
    pub(crate) views: Views,
    pub(crate) outcome: SharedOutcome,
}

impl Runner {
    pub(super) fn new(policy: Arc<Policy>, options: Options) -> Self {
        Self {
            views: Views::new(&policy, options.info.clone()),
            outcome: SharedOutcome::new(Arc::clone(&policy)),
            policy,
            options,
        }
    }

    /// Takes out the passages that plugins will not read. Says how much is uninspected in all.
    pub(super) fn set_aside(&self, contents: &mut Contents) -> usize {
        let found = contents.passages.len();
        contents.passages.retain(|passage| !self.options.passes_unknown || !passage.unknown);
        contents.media.len() + found - contents.passages.len()
    }

    pub(super) fn observe(&self, plugin: &Plugin, act: Act<'_>) {
        if let Some(observer) = &self.options.observer {
            observer.observe(&plugin.summary, act);
        }
    }

    /// Times a hook. Gives none if it failed and the session goes on without it.
    pub(super) async fn run<T>(
        &self,
        plugin: &Plugin,
        call: HookCall<'_>,
        hook: impl Future<Output = Result<T, PluginFault>>,
    ) -> Result<Option<T>, Error> {
        let began = Instant::now();
        self.observe(plugin, Act::Started);
        let result = hook.await;
        let elapsed = began.elapsed();
        self.observe(plugin, Act::Ended { hook: call.hook, elapsed });
        self.outcome.lock().add_time(&plugin.summary.name, elapsed);

        let info = self.views.of(plugin);
        let flags = info.conversation.take_flags();
        let fault = match result {
            Ok(value) => {
                flags.iter().for_each(|(rule, score)| self.note_flag(plugin, rule, *score));
                return Ok(Some(value));
            }
            Err(fault) => fault,
        };
        // A failure from load or padding is never skipped, or any caller could switch a guardrail off.
        let may_skip = plugin.enforces()
            && plugin.summary.skipped_on_error
            && fault != PluginFault::Overloaded
            && !Box::pin(call.is_too_much_for(plugin, info)).await;
        self.note_failure(plugin, fault, may_skip).map(|()| None)
    }

    /// A stream calls a hook many times, so a rule is counted once for each session.
    fn note_flag(&self, plugin: &Plugin, rule: &str, score: f64) {
        let is_new = self.outcome.lock().findings.flag(&plugin.summary.name, rule, score);
        if is_new {
            self.observe(plugin, Act::Flagged { rule });
        }
    }

    /// Notes a failure, and returns it unless the session goes on without the plugin.
    pub(crate) fn note_failure(
        &self,
        plugin: &Plugin,
        fault: PluginFault,
        may_skip: bool,
    ) -> Result<(), Error> {
        let skipped = may_skip || !plugin.enforces();
        self.observe(plugin, Act::Failed { fault: &fault, skipped });
        let mut outcome = self.outcome.lock();
        let action = if skipped { "skip" } else { "fail" };
        outcome.findings.add(&plugin.summary.name, action, fault.code(), 1, None);
        let skip = Skip::new(plugin.name(), fault.code());
        if may_skip && !outcome.skipped.contains(&skip) {
            outcome.skipped.push(skip);
        }
        match fault {
            _ if skipped => Ok(()),
            PluginFault::Overloaded => Err(Error::Overloaded(
                "the sandbox has more work than it can queue; try again".into(),
            )),
            fault => Err(PluginFailure::new(plugin.name(), fault).into()),
        }
    }

    /// Notes a verdict, and returns a block if it is enforced.
    pub(super) fn act_on(&self, plugin: &Plugin, verdict: &Verdict) -> Result<(), Error> {
        let Some((rule, reason)) = verdict.objection() else {
            self.observe(plugin, Act::Judged { verdict: "allow", rule: None, count: 1 });
            return Ok(());
        };
        self.object(plugin, "block", rule, reason).map_or(Ok(()), |block| Err(block.into()))
    }

    /// Notes a block or a question, and gives it if it is enforced.
    pub(super) fn object(
        &self,
        plugin: &Plugin,
        verdict: &'static str,
        rule: &str,
        reason: &str,
    ) -> Option<Block> {
        self.observe(plugin, Act::Judged { verdict, rule: Some(rule), count: 1 });
        let mut outcome = self.outcome.lock();
        outcome.findings.add(&plugin.summary.name, verdict, rule, 1, None);
        let mut block = Block::new(plugin.name(), rule, reason);
        block.reply =
            plugin.summary.reply.as_ref().map(|reply| reply.replace("{reason}", &block.reason));
        if plugin.enforces() {
            return Some(block);
        }
        if self.options.detail >= Detail::Findings {
            outcome.monitored_blocks.push(block);
        }
        None
    }

    /// `origin` says where the segment of that number stands.
    pub(crate) fn count_edits(
        &self,
        plugin: &Plugin,
        action: &'static str,
        edits: &[Edit],
        origin: impl Fn(usize) -> Origin,
    ) {
        let findings = edits.iter().map(|edit| {
            let inserts = edit.range.is_empty() && action != "keep";
            (if inserts { "insert" } else { action }, &*edit.rule, origin(edit.segment))
        });
        self.count(plugin, findings);
    }

    /// Takes the action, the rule and the place of each finding.
    pub(super) fn count<'r>(
        &self,
        plugin: &Plugin,
        findings: impl Iterator<Item = (&'static str, &'r str, Origin)>,
    ) {
        // A long history has hundreds of places and few rules.
        let mut by_rule = BTreeMap::<_, Vec<Place>>::new();
        for (action, rule, origin) in findings {
            by_rule.entry((rule, action)).or_default().push(origin.into());
        }
        for ((rule, action), places) in by_rule {
            let count = places.len();
            self.outcome.lock().findings.add(&plugin.summary.name, action, rule, count, places);
            self.observe(plugin, Act::Edited { action, rule, count });
        }
    }

    /// [Aligns](Texts::align) a plugin's edits, and notes those that a URL is spared.
    pub(super) fn align(&self, plugin: &Plugin, texts: &Texts, mut edits: Vec<Edit>) -> Vec<Edit> {
        let spared = texts.spare_references(&mut edits);
        self.count_edits(plugin, "keep", &spared, |at| texts.origin(at));
        texts.align(edits)
    }

    /// Whether a plugin's edits of a request become masks that can be restored.
    pub(super) fn restores(&self, plugin: &Plugin) -> bool {
        plugin.summary.restores || self.options.restores_all
    }

    /// Whether that is so for some plugin that enforces.
    pub(super) fn makes_masks(&self) -> bool {
        let mut redactors = self.policy.with(|plugin| &plugin.redactor);
        redactors.any(|(plugin, _)| plugin.enforces() && self.restores(plugin))
    }

    /// Notes the tags that a restored text still holds. Each counts once, though a stream may repeat it.
    pub(crate) fn note_strays<'t>(&self, tags: impl Iterator<Item = &'t str>) {
        for tag in tags {
            let mut outcome = self.outcome.lock();
            if outcome.strays.len() < MAX_STRAYS && outcome.strays.insert(tag.into()) {
                outcome.findings.add_flag(&HOST.into(), UNRESTORED);
            }
        }
    }

    /// Notes where aligned edits lie, if the session keeps that. `plugin` is given an edit's position.
    pub(super) fn trace<'p>(
        &self,
        texts: &Texts,
        edits: &[Edit],
        applied: bool,
        plugin: impl Fn(usize) -> &'p Plugin,
    ) {
        if self.options.detail < Detail::Findings {
            return;
        }
        let mut marks = Vec::with_capacity(edits.len());
        for (passage, located) in texts.locate(edits, Editor::Plugin) {
            marks.extend(located.into_iter().map(|(edit, splice)| Mark {
                plugin: Arc::clone(&plugin(edits.element_offset(edit).unwrap_or(0)).summary.name),
                passage,
                new_length: splice.replacement.len(),
                range: splice.range,
                rule: edit.rule.clone(),
            }));
        }
        self.outcome.lock().trail.passes.push(Pass { applied, marks });
    }

    /// Keeps the texts as they would be after some aligned edits.
    pub(super) fn keep_preview<'e>(
        &self,
        editor: &str,
        texts: &Texts,
        edits: impl Iterator<Item = &'e Edit>,
    ) {
        if self.options.detail == Detail::Steps {
            let version = (editor.into(), texts.preview(&Vec::from_iter(edits.cloned())));
            self.outcome.lock().trail.versions.push(version);
        }
    }

    /// Copies of a value may be masked after the last redactor has run, and count as its work.
    pub(super) fn correct_last_version(&self, texts: &Texts) {
        if self.options.detail == Detail::Steps
            && let [_, .., (_, last)] = &mut self.outcome.lock().trail.versions[..]
        {
            *last = texts.passages().cloned().collect();
        }
    }

    pub(super) fn keep_version<'p>(
        &self,
        editor: &str,
        passages: impl Iterator<Item = &'p Passage>,
    ) {
        if self.options.detail == Detail::Steps {
            let version = (editor.into(), passages.cloned().collect());
            self.outcome.lock().trail.versions.push(version);
        }
    }
}
