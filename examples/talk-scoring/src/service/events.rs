//! The proposals of each event.

use std::path::PathBuf;

use anyhow::{Context, ensure};

use crate::Proposal;

#[derive(Clone)]
pub(super) struct Events(pub(super) PathBuf);

impl Events {
    pub(super) async fn proposals(&self, event: &str) -> anyhow::Result<Vec<Proposal>> {
        let is_name =
            event.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte));
        ensure!(is_name, "an event's name has only letters, digits, - and _");
        let text = tokio::fs::read_to_string(self.0.join(format!("{event}.json"))).await;
        let text = text.with_context(|| format!("{event}.json cannot be read"))?;
        serde_json::from_str(text.trim_start_matches('\u{feff}'))
            .with_context(|| format!("{event}.json is no list of proposals"))
    }
}
