//! A running deployment: its models, plugins, prompts and callers.

use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

use arc_swap::ArcSwap;
use baluster_chat::{Caller, Error};

use crate::guard::Guardrails;
use crate::model::Model;
use crate::plugins::{Fingerprint, Loader, PluginSummary};
use crate::prompt::Prompt;
use crate::record::{Record, Records};
use crate::settings::{Callers, Settings};

/// The governed models of one deployment. Clones share everything.
#[derive(Clone)]
pub struct Baluster {
    pub(crate) shared: Arc<Shared>,
    pub(crate) models: Arc<[Model]>,
}

/// What a deployment has beside its models.
pub(crate) struct Shared {
    /// Holds only the enabled models.
    pub(crate) settings: Settings,
    pub(crate) guardrails: Arc<Guardrails>,
    pub(crate) callers: Arc<ArcSwap<Callers>>,
    pub(crate) records: Arc<Records>,
    pub(crate) prompts: Vec<Prompt>,
    pub(crate) loader: Loader,
    /// The files as the last load found them. Holding the lock is the right to reload.
    pub(crate) loaded: tokio::sync::Mutex<Fingerprint>,
}

impl Baluster {
    /// The first enabled model of this name.
    pub fn model(&self, name: &str) -> Option<Model> {
        self.models.iter().find(|model| model.name() == name).cloned()
    }

    /// The enabled models, in order. The first is the default.
    pub fn models(&self) -> &[Model] {
        &self.models
    }

    /// A contract from `prompt_dir`, by `NAME@VERSION`.
    pub fn prompt(&self, id: &str) -> Option<&Prompt> {
        self.shared.prompts.iter().find(|prompt| prompt.id() == id)
    }

    /// The contracts from `prompt_dir`.
    pub fn prompts(&self) -> &[Prompt] {
        &self.shared.prompts
    }

    /// The plugins in force, in the order that they run.
    pub fn plugins(&self) -> Vec<PluginSummary> {
        self.shared
            .guardrails
            .plugins
            .load()
            .plugins
            .iter()
            .map(|plugin| plugin.summary.clone())
            .collect()
    }

    /// The settings that it was built with.
    pub fn settings(&self) -> &Settings {
        &self.shared.settings
    }

    /// The caller that holds this key. If no `[[callers]]` are configured, anyone passes as none.
    pub fn authenticate(&self, key: Option<&str>) -> Result<Option<Arc<Caller>>, Error> {
        self.shared.callers.load().authenticate(key)
    }

    /// Opens the record of a call that arrives over some API, for [`Model::send`] or
    /// [`Self::check_recorded`]. A server opens it first, so that its refusals are audited too.
    pub fn open_record(&self, api: &'static str) -> Record {
        Record::new(&self.shared.records, api)
    }

    /// Waits until every call has been settled and audited. Call it before the process exits.
    /// It gives up on an audit log that takes no line for a second, and logs that.
    pub async fn settled(&self) {
        while self.shared.records.open.load(SeqCst) > 0 {
            tokio::time::sleep(Duration::from_millis(5)).await;
        }
        if let Some(audit) = &self.shared.records.audit {
            _ = tokio::task::spawn_blocking(audit.flusher()).await;
        }
    }
}

impl std::fmt::Debug for Baluster {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Baluster").field("models", &self.models).finish_non_exhaustive()
    }
}
