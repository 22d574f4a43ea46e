//! A running deployment: its models, plugins, prompts and callers.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::time::Duration;

use arc_swap::ArcSwap;
use opentelemetry::global::BoxedTracer;

use crate::audit::AuditLog;
use crate::callers::Callers;
use crate::metrics::Metrics;
use crate::plugins::{Fingerprint, Loader, PluginSet};
use crate::stages::Estimator;
use crate::store::Store;
use crate::{Builder, Caller, Error, Model, PluginSummary, Prompt, Record, Settings};

/// The governed models of one deployment. Clones share everything.
#[derive(Clone)]
pub struct Baluster {
    pub(crate) shared: Arc<Shared>,
    pub(crate) models: Arc<[Model]>,
}

/// What every pipeline of a deployment uses.
pub(crate) struct Shared {
    /// Holds only the enabled models.
    pub(crate) settings: Settings,
    pub(crate) plugins: ArcSwap<PluginSet>,
    pub(crate) callers: ArcSwap<Callers>,
    pub(crate) prompts: Vec<Prompt>,
    pub(crate) loader: Loader,
    /// The files as the last load found them. Holding the lock is the right to reload.
    pub(crate) loaded: tokio::sync::Mutex<Fingerprint>,
    pub(crate) cache: Option<Arc<dyn Store>>,
    pub(crate) budgets: Arc<dyn Store>,
    pub(crate) estimator: Estimator,
    pub(crate) metrics: Metrics,
    pub(crate) tracer: BoxedTracer,
    pub(crate) audit: Option<AuditLog>,
    pub(crate) open_calls: AtomicUsize,
}

impl Baluster {
    /// Starts from [`Settings::default`].
    pub fn builder() -> Builder {
        Builder::default()
    }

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
        self.shared.plugins.load().plugins.iter().map(|plugin| plugin.summary.clone()).collect()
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
        Record::new(&self.shared, api)
    }

    /// Waits until every call has been settled and audited. Call it before the process exits.
    pub async fn settled(&self) {
        while self.shared.open_calls.load(SeqCst) > 0 {
            tokio::time::sleep(Duration::from_millis(5)).await;
        }
    }
}

impl std::fmt::Debug for Baluster {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Baluster").field("models", &self.models).finish_non_exhaustive()
    }
}
