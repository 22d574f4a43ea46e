//! The one line that says what a run has masked.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::{Mutex, PoisonError};

use serde_json::Value;

#[derive(Default)]
pub(super) struct Summary(Mutex<Counts>);

#[derive(Default)]
struct Counts {
    calls: u64,
    /// By the error's code.
    failed: BTreeMap<String, u64>,
    /// By rule, the most in any one call. An agent sends its history again, so a sum would mislead.
    masked: BTreeMap<String, u64>,
}

impl Summary {
    pub(super) fn is_empty(&self) -> bool {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).calls == 0
    }

    /// Counts one audit record.
    pub(super) fn add(&self, record: &str) {
        let record: Value = serde_json::from_str(record).unwrap_or_default();
        let mut counts = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        counts.calls += 1;
        if let Some(code) = record["error"].as_str() {
            *counts.failed.entry(code.into()).or_default() += 1;
        }
        let enforcing = items(&record["plugins"]).filter(|plugin| plugin["mode"] == "enforce");
        for finding in enforcing.flat_map(|plugin| items(&plugin["findings"])) {
            if let (Some("mask" | "redact"), Some(rule)) =
                (finding["action"].as_str(), finding["rule"].as_str())
            {
                let most = counts.masked.entry(rule.into()).or_default();
                *most = finding["count"].as_u64().unwrap_or(0).max(*most);
            }
        }
    }
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Counts { calls, failed, masked } =
            &*self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if *calls == 0 {
            return f.write_str(
                "no call came through, so nothing was masked. If the program did call a model, its own settings name another address.",
            );
        }
        let list = |counts: &BTreeMap<String, u64>| {
            Vec::from_iter(counts.iter().map(|(name, count)| format!("{name} ({count})")))
                .join(", ")
        };
        let masked = if masked.is_empty() { "nothing".into() } else { list(masked) };
        write!(f, "{calls} call{}. Masked: {masked}.", if *calls == 1 { "" } else { "s" })?;
        if failed.is_empty() { Ok(()) } else { write!(f, " Errors: {}.", list(failed)) }
    }
}
