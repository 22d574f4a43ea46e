//! Applies a set of plugins to one call. Plugins only give results: monitor mode, `on_error`,
//! edits, masks and hold-back are all the host's work, here.

mod answer;
pub(crate) mod chain;
mod edits;
mod masks;
mod request;
mod stream;
pub(crate) mod texts;
mod tools;

use std::ops::Range;
use std::sync::Arc;
use std::time::Instant;

use baluster_chat::hooks::{CallInfo, Edit, OfferedTool, Verdict};
use baluster_sandbox::Hook;
use opentelemetry::KeyValue;

use self::masks::Masks;
use self::texts::Texts;
use crate::plugins::{Plugin, PluginSet};
use crate::{Block, Error, PluginFailure, PluginFault, Record};

/// The name under which the host's own rules block.
pub(crate) const HOST: &str = "baluster";

pub(crate) struct Guard {
    set: Arc<PluginSet>,
    info: CallInfo,
    record: Record,
    masks: Masks,
    /// The tools that the provider sees.
    offered: Vec<OfferedTool>,
    /// Present if somebody wants to know where each edit was.
    pub(crate) trail: Option<Vec<Pass>>,
}

/// One plugin's edits, against the texts as it found them.
pub(crate) struct Pass {
    pub(crate) plugin: Arc<str>,
    pub(crate) applied: bool,
    pub(crate) marks: Vec<Mark>,
}

pub(crate) struct Mark {
    pub(crate) slot: usize,
    pub(crate) range: Range<usize>,
    pub(crate) new_length: usize,
    pub(crate) rule: String,
}

impl Guard {
    pub(crate) fn new(record: &Record, info: CallInfo) -> Self {
        let set = record.shared().plugins.load_full();
        record.report().plugins = Some(Arc::clone(&set));
        Self {
            set,
            info,
            record: record.clone(),
            masks: Masks::default(),
            offered: Vec::new(),
            trail: None,
        }
    }

    pub(crate) fn enforces_on_answers(&self) -> bool {
        self.set.enforces(|plugin| &plugin.answer_guardrail)
    }

    /// Times a hook. Gives none if it failed and the call goes on without it.
    async fn run<T>(
        &self,
        plugin: &Plugin,
        hook: Hook,
        call: impl Future<Output = Result<T, PluginFault>>,
    ) -> Result<Option<T>, Error> {
        let began = Instant::now();
        let result = call.await;
        let attributes = [
            KeyValue::new("hook", hook.as_str()),
            KeyValue::new("plugin", Arc::clone(&plugin.summary.name)),
        ];
        self.record
            .shared()
            .metrics
            .plugin_duration
            .record(began.elapsed().as_secs_f64(), &attributes);
        result.map(Some).or_else(|fault| self.fail(plugin, fault).map(|()| None))
    }

    /// Records a failure, and returns it unless the call goes on without the plugin.
    fn fail(&self, plugin: &Plugin, fault: PluginFault) -> Result<(), Error> {
        // Otherwise anyone who can cause load or a long answer could switch a guardrail off.
        let forced = matches!(fault, PluginFault::Overloaded | PluginFault::HeldTooMuch(_));
        let skipped = !plugin.enforces() || plugin.summary.skipped_on_error && !forced;
        self.record.report().count(
            &plugin.summary.name,
            if skipped { "skip" } else { "fail" },
            fault.code(),
            1,
        );
        self.record
            .shared()
            .metrics
            .plugin_failures
            .add(1, &labels(plugin, "reason", fault.code()));
        tracing::warn!(request_id = self.record.id(), plugin = plugin.name(), %fault, skipped, "a plugin failed");
        match fault {
            _ if skipped => Ok(()),
            PluginFault::Overloaded => Err(Error::Overloaded(
                "the sandbox has no room for another instance; try again".into(),
            )),
            fault => Err(PluginFailure::new(plugin.name(), fault).into()),
        }
    }

    /// Records a verdict, and returns a block if it is enforced.
    fn rule(&self, plugin: &Plugin, verdict: &Verdict) -> Result<(), Error> {
        let name = if *verdict == Verdict::Allow { "allow" } else { "block" };
        self.record.shared().metrics.plugin_verdicts.add(1, &labels(plugin, "verdict", name));
        let Verdict::Block { rule, reason } = verdict else { return Ok(()) };
        self.record.report().count(&plugin.summary.name, "block", rule, 1);
        let block = Block::new(plugin.name(), rule, reason);
        if plugin.enforces() {
            return Err(block.into());
        }
        if self.trail.is_some() {
            self.record.report().monitored_blocks.push(block);
        }
        Ok(())
    }

    fn count_edits(&self, plugin: &Plugin, action: &'static str, edits: &[Edit]) {
        if edits.is_empty() {
            return;
        }
        self.record
            .shared()
            .metrics
            .plugin_edits
            .add(edits.len() as u64, &labels(plugin, "action", action));
        let mut report = self.record.report();
        for alike in edits.chunk_by(|a, b| a.rule == b.rule) {
            report.count(&plugin.summary.name, action, &alike[0].rule, alike.len());
        }
    }

    /// Records accepted edits, and makes them if they are enforced.
    fn edit(
        &mut self,
        plugin: &Plugin,
        action: &'static str,
        texts: &mut Texts<'_>,
        edits: &[Edit],
    ) {
        self.count_edits(plugin, action, edits);
        if let Some(trail) = &mut self.trail {
            let mark =
                |((slot, splice), edit): ((usize, baluster_chat::json::Splice), &Edit)| Mark {
                    slot,
                    new_length: splice.replacement.len(),
                    range: splice.range,
                    rule: edit.rule.clone(),
                };
            let marks = texts.locate(edits).into_iter().zip(edits).map(mark).collect();
            trail.push(Pass {
                plugin: Arc::clone(&plugin.summary.name),
                applied: plugin.enforces(),
                marks,
            });
        }
        if plugin.enforces() {
            texts.apply(edits);
        }
    }
}

fn labels(plugin: &Plugin, key: &'static str, value: &'static str) -> [KeyValue; 3] {
    let mode = if plugin.enforces() { "enforce" } else { "monitor" };
    [
        KeyValue::new("mode", mode),
        KeyValue::new("plugin", Arc::clone(&plugin.summary.name)),
        KeyValue::new(key, value),
    ]
}
