//! Turns what a session's plugins do into metrics and log lines.

use std::sync::Arc;

use baluster_guard::{Act, Mode, Observer, PluginSummary};
use opentelemetry::KeyValue;

use super::deadline::Deadline;
use crate::audit::Record;

pub(crate) struct CallObserver {
    pub(crate) record: Record,
    /// Its clock stands still while a monitor runs, or the session pauses. A check has none.
    pub(crate) deadline: Option<Arc<Deadline>>,
}

impl Observer for CallObserver {
    fn observe(&self, plugin: &PluginSummary, act: Act<'_>) {
        let metrics = self.record.metrics();
        let monitors = plugin.mode == Mode::Monitor;
        let stopped = self.deadline.as_ref().filter(|_| monitors);
        let name = || KeyValue::new("plugin", Arc::clone(&plugin.name));
        let mode = KeyValue::new("mode", plugin.mode.as_str());
        match act {
            Act::Started => stopped.iter().for_each(|deadline| deadline.stop_clock()),
            Act::Ended { hook, elapsed } => {
                stopped.inspect(|deadline| deadline.start_clock());
                let labels = [KeyValue::new("hook", hook.as_str()), name()];
                metrics.plugin_duration.record(elapsed.as_secs_f64(), &labels);
            }
            Act::Judged { verdict, rule: None, count } => {
                let labels = [mode, name(), KeyValue::new("verdict", verdict)];
                metrics.plugin_verdicts.add(count as u64, &labels);
            }
            Act::Judged { verdict, rule: Some(rule), count } => {
                let labels = [mode, name(), KeyValue::new("verdict", verdict), metrics.rule(rule)];
                metrics.plugin_verdicts.add(count as u64, &labels);
            }
            Act::Edited { action, rule, count } => {
                let labels = [mode, name(), KeyValue::new("action", action), metrics.rule(rule)];
                metrics.plugin_edits.add(count as u64, &labels);
            }
            Act::Flagged { rule } => {
                metrics.plugin_flags.add(1, &[mode, name(), metrics.rule(rule)])
            }
            Act::Failed { fault, skipped } => {
                metrics
                    .plugin_failures
                    .add(1, &[mode, name(), KeyValue::new("reason", fault.code())]);
                tracing::warn!(request_id = self.record.id(), plugin = &*plugin.name, %fault, skipped, "a plugin failed");
            }
        }
    }

    fn pause(&self) {
        self.deadline.iter().for_each(|deadline| deadline.stop_clock());
    }

    fn resume(&self) {
        self.deadline.iter().for_each(|deadline| deadline.start_clock());
    }
}
