//! Assembles a deployment, and reports every fault in it at once.

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;

use arc_swap::ArcSwap;
use baluster_chat::hooks::{
    AnswerGuardrail, Redactor, RequestGuardrail, ToolCallGuardrail, ToolPolicy,
};
use baluster_chat::wire::{ClientProvider, Provider, ProviderConfig, ProviderFactory};
use baluster_sandbox::Hook;
use opentelemetry::global::{self, BoxedTracer};
use opentelemetry::metrics::Meter;
use opentelemetry::trace::{Span, Tracer};
use secrecy::ExposeSecret;

use crate::audit::AuditLog;
use crate::boundary::Shared;
use crate::echo::Echo;
use crate::guard::Guardrails;
use crate::metrics::Metrics;
use crate::pipeline::{Bounds, Cache, Estimator, Pipeline, Spend, Telemetry, estimate_tokens};
use crate::plugins::{Loader, Plugin, PluginSet, Source, fingerprint};
use crate::record::Records;
use crate::settings::ModelSettings;
use crate::store::{self, Memory, Store};
use crate::{Baluster, Client, Faults, Model, PluginNote, Prompt, Settings};

impl Baluster {
    /// Starts from [`Settings::default`].
    pub fn builder() -> Builder {
        Builder::default()
    }
}

/// Collects what a [`Baluster`] is made of.
#[derive(Default)]
#[must_use]
pub struct Builder {
    settings: Settings,
    factories: Vec<Box<dyn ProviderFactory>>,
    clients: Vec<(String, Arc<dyn Client>)>,
    loader: Loader,
    store: Option<Arc<dyn Store>>,
    cache_in_memory: bool,
    estimator: Option<Estimator>,
    meter: Option<Meter>,
    tracer: Option<BoxedTracer>,
}

impl Builder {
    /// Replaces the default settings.
    pub fn settings(self, settings: Settings) -> Self {
        Self { settings, ..self }
    }

    /// Registers an adapter, which models choose by `provider`.
    pub fn provider(mut self, factory: impl ProviderFactory + 'static) -> Self {
        self.factories.push(Box::new(factory));
        self
    }

    /// Registers the host's own client, which models choose by `provider = NAME`. It needs no key.
    pub fn client(mut self, name: &str, client: impl Client + 'static) -> Self {
        self.clients.push((name.to_lowercase(), Arc::new(client)));
        self
    }

    /// Supplies a key in place of the environment variable of this name.
    pub fn secret(mut self, variable: &str, value: &str) -> Self {
        self.loader.secrets.0.insert(variable.into(), value.into());
        self
    }

    /// Adds a sandboxed plugin after those of the directory, from the text of its `NAME.toml`.
    pub fn plugin(mut self, name: &str, manifest: &str) -> Self {
        self.loader.in_code.push(Source::in_code(name, manifest));
        self
    }

    /// Adds a native redactor. Native hooks run after the sandboxed ones, with no sandbox.
    pub fn redactor(self, name: &str, hook: impl Redactor + 'static) -> Self {
        self.native(name, Hook::RequestRedactor, |plugin| plugin.redactor = Some(Arc::new(hook)))
    }

    /// Adds a native guardrail for requests.
    pub fn request_guardrail(self, name: &str, hook: impl RequestGuardrail + 'static) -> Self {
        self.native(name, Hook::RequestGuardrail, |plugin| {
            plugin.request_guardrail = Some(Arc::new(hook))
        })
    }

    /// Adds a native guardrail for answers.
    pub fn answer_guardrail(self, name: &str, hook: impl AnswerGuardrail + 'static) -> Self {
        self.native(name, Hook::AnswerGuardrail, |plugin| {
            plugin.answer_guardrail = Some(Arc::new(hook))
        })
    }

    /// Adds a native tool policy.
    pub fn tool_policy(self, name: &str, hook: impl ToolPolicy + 'static) -> Self {
        self.native(name, Hook::ToolPolicy, |plugin| plugin.tool_policy = Some(Arc::new(hook)))
    }

    /// Adds a native guardrail for the model's tool calls.
    pub fn tool_call_guardrail(self, name: &str, hook: impl ToolCallGuardrail + 'static) -> Self {
        self.native(name, Hook::ToolCallGuardrail, |plugin| {
            plugin.tool_call_guardrail = Some(Arc::new(hook))
        })
    }

    fn native(mut self, name: &str, hook: Hook, implement: impl FnOnce(&mut Plugin)) -> Self {
        self.loader.native.push(Plugin::native(name, hook, implement));
        self
    }

    /// Hears what plugins log, print and panic with. That may hold user text.
    pub fn plugin_notes(
        mut self,
        listener: impl Fn(PluginNote<'_>) + Send + Sync + 'static,
    ) -> Self {
        self.loader.listener = Some(Arc::new(listener));
        self
    }

    /// Runs each plugin's `configure` even if its snapshot is cached, so that its notes are heard.
    pub fn configure_afresh(mut self) -> Self {
        self.loader.afresh = true;
        self
    }

    /// Keeps cached answers and token budgets here, whatever the `store` setting says.
    pub fn store(self, store: impl Store + 'static) -> Self {
        Self { store: Some(Arc::new(store)), ..self }
    }

    /// Caches answers in memory if there is no other store. Without any, nothing is cached.
    pub fn cache_in_memory(self) -> Self {
        Self { cache_in_memory: true, ..self }
    }

    /// Counts the tokens in a request's texts for `input_token_budget`. The default takes four
    /// characters for a token.
    pub fn token_estimator(
        self,
        estimator: impl Fn(&[&str]) -> u64 + Send + Sync + 'static,
    ) -> Self {
        Self { estimator: Some(Arc::new(estimator)), ..self }
    }

    /// Publishes metrics here, not through the host's global meter provider.
    pub fn meter(self, meter: Meter) -> Self {
        Self { meter: Some(meter), ..self }
    }

    /// Publishes spans here, not through the host's global tracer provider.
    pub fn tracer(
        self,
        tracer: impl Tracer<Span: Span + Send + Sync + 'static> + Send + Sync + 'static,
    ) -> Self {
        Self { tracer: Some(BoxedTracer::new(Box::new(tracer))), ..self }
    }

    /// Loads and checks everything.
    pub async fn build(mut self) -> Result<Baluster, Faults> {
        let mut faults = self.settings.faults.clone();
        let secrets = &self.loader.secrets;
        let has_key = |model: &ModelSettings| {
            model.api_key_env.as_ref().and_then(|name| secrets.get(name)).is_some()
        };
        self.settings.models.retain(|model| !model.only_with_key || has_key(model));
        let providers = self.providers(&mut faults);

        let Self { settings, loader, .. } = &self;
        let loaded = fingerprint(&settings.file, settings.plugin_dir.as_deref());
        let plugins =
            faults.keep(loader.load(loader.read(settings), settings, &PluginSet::default()).await);
        let prompts = settings
            .prompt_dir
            .as_ref()
            .and_then(|directory| faults.keep(Prompt::read_dir(directory)));
        let metrics = Arc::new(Metrics::new(
            &self.meter.clone().unwrap_or_else(|| global::meter("baluster")),
        ));
        let mut fault = |key, problem: String| faults.add(&settings.file, key, problem);
        let audit = settings.audit_log.as_ref().and_then(|path| {
            let unwritable = |error| {
                format!(
                    "{} cannot be opened: {error}; choose a path that can be written",
                    path.display()
                )
            };
            AuditLog::open(path, Arc::clone(&metrics))
                .map_err(|error| fault("audit_log", unwritable(error)))
                .ok()
        });
        let store = self.store.clone().or_else(|| {
            store::connect(settings.store.as_ref()?.expose_secret())
                .map_err(|problem| fault("store", problem))
                .ok()
        });
        faults.or(())?;

        let shared = Arc::new(Shared {
            guardrails: Arc::new(Guardrails {
                plugins: ArcSwap::from_pointee(plugins.unwrap_or_default()),
                metrics: Arc::clone(&metrics),
                max_held: settings.max_held,
                max_tool_arguments: settings.max_tool_arguments,
            }),
            callers: Arc::new(ArcSwap::from_pointee(settings.callers.clone())),
            records: Arc::new(Records {
                metrics,
                audit,
                needs_audit: settings.needs_audit,
                open: AtomicUsize::new(0),
            }),
            prompts: prompts.unwrap_or_default(),
            loaded: loaded.into(),
            settings: self.settings,
            loader: self.loader,
        });
        let Settings { cache_size, cache_ttl, .. } = shared.settings;
        let services = Services {
            caches: store.is_some() || self.cache_in_memory,
            store: store.unwrap_or_else(|| Arc::new(Memory::new(cache_size, cache_ttl))),
            estimator: self.estimator.unwrap_or_else(|| Arc::new(estimate_tokens)),
            tracer: Arc::new(self.tracer.unwrap_or_else(|| global::tracer("baluster"))),
        };
        let models = shared.settings.models.iter().zip(providers);
        let models =
            models.map(|(model, provider)| services.assemble(&shared, model, provider)).collect();
        Ok(Baluster { shared, models })
    }

    fn providers(&self, faults: &mut Faults) -> Vec<Arc<dyn Provider>> {
        let Settings { models, file, .. } = &self.settings;
        let connect = |(index, model): (usize, &ModelSettings)| {
            if models[..index]
                .iter()
                .any(|other| other.name == model.name && other.provider == model.provider)
            {
                faults.add(
                    file,
                    &model.key("name"),
                    "repeats an earlier model with the same provider; remove one",
                );
            }
            self.connect(model)
                .map_err(|(key, problem)| faults.add(file, &model.key(key), problem))
                .ok()
        };
        models.iter().enumerate().filter_map(connect).collect()
    }

    /// The error has the key at fault.
    fn connect(&self, model: &ModelSettings) -> Result<Arc<dyn Provider>, (&'static str, String)> {
        if let Some((_, client)) = self.clients.iter().find(|(name, _)| *name == model.provider) {
            return Ok(Arc::new(ClientProvider(Arc::clone(client))));
        }
        let Some(factory) = self
            .factories
            .iter()
            .find(|factory| factory.name().eq_ignore_ascii_case(&model.provider))
        else {
            return if model.provider == "echo" {
                Ok(Arc::new(Echo))
            } else {
                Err(("provider", self.unknown(&model.provider)))
            };
        };
        let mut config = ProviderConfig::default();
        config.endpoint.clone_from(&model.endpoint);
        config.retries = model.retries;
        config.api_key = model.api_key_env.as_ref().and_then(|name| self.loader.secrets.get(name));
        if config.api_key.is_none() && config.endpoint.is_none() {
            return Err(("api_key_env", match &model.api_key_env {
                Some(name) => format!("the environment variable {name} is not set; set it, or use enabled = \"if-key\""),
                None => "is missing; name the variable that holds the key, or set an endpoint that needs none".into(),
            }));
        }
        factory.create(config).map_err(|error| ("provider", error.to_string()))
    }

    fn unknown(&self, wanted: &str) -> String {
        let names = self
            .factories
            .iter()
            .map(|factory| factory.name())
            .chain(self.clients.iter().map(|(name, _)| name.as_str()));
        let available = names.chain(["echo"]).collect::<Vec<_>>().join(", ");
        let problem = format!("{wanted:?} is not one of {available}");
        if self.factories.is_empty() {
            format!(
                "{problem}; add its adapter crate (baluster-{wanted}), and register that with Builder::provider"
            )
        } else {
            problem
        }
    }
}

/// What the stages of every model are given.
struct Services {
    store: Arc<dyn Store>,
    /// The store holds answers, and not only budgets.
    caches: bool,
    estimator: Estimator,
    tracer: Arc<BoxedTracer>,
}

impl Services {
    fn assemble(
        &self,
        shared: &Shared,
        model: &ModelSettings,
        provider: Arc<dyn Provider>,
    ) -> Model {
        let Shared { settings, guardrails, callers, records, .. } = shared;
        let (model, metrics) = (Arc::new(model.clone()), || Arc::clone(&records.metrics));
        let cache = Cache {
            store: Arc::clone(&self.store),
            model: Arc::clone(&model),
            metrics: metrics(),
            max_bytes: settings.cache_size,
            ttl: settings.cache_ttl,
        };
        let pipeline = Pipeline {
            bounds: Bounds { model: Arc::clone(&model), estimator: Arc::clone(&self.estimator) },
            guardrails: Arc::clone(guardrails),
            metrics: metrics(),
            cache: (self.caches && model.cache).then(|| Arc::new(cache)),
            spend: Arc::new(Spend {
                store: Arc::clone(&self.store),
                callers: Arc::clone(callers),
                metrics: metrics(),
                allow_without_store: settings.allow_without_store,
            }),
            telemetry: Telemetry {
                tracer: Arc::clone(&self.tracer),
                metrics: metrics(),
                endpoint: provider.endpoint().cloned(),
                development: settings.development,
            },
            provider,
            model,
        };
        Model::new(pipeline, Arc::clone(records))
    }
}
