//! From a component's bytes to a plugin: compile, describe, configure, snapshot.

use std::sync::Arc;
use std::time::{Duration, Instant};

use baluster_chat::PluginFault;
use baluster_chat::hooks::{Hook, Reading};
use serde_json::Value;
use sha2::{Digest, Sha256};
use tokio::runtime::Handle;
use wasmtime::Store;
use wasmtime::component::Instance;
use wasmtime_wasi::filesystem::Descriptor;
use wasmtime_wizer::Wizer;

use crate::bindings::lifecycle;
use crate::context::Context;
use crate::images::Images;
use crate::interface::{Linked, check_header};
use crate::state::State;
use crate::{Description, LoadError, Options, Profile, cache, network, settings, snapshot};

/// Configuring may take this long, or the plugin's own timeout if that is longer.
const START_TIMEOUT: Duration = Duration::from_secs(10);

/// Blocks while it compiles.
pub(crate) fn load(
    bytes: &[u8],
    options: Options,
    use_cache: bool,
) -> Result<(Profile, Images, Arc<Context>), LoadError> {
    let context = context(bytes, options)?;
    let digest = hex::encode(Sha256::digest(bytes));
    let entry = cache::Entry::locate(&digest, &context).filter(|_| use_cache);
    let cached = entry.as_ref().and_then(cache::Entry::read).and_then(|(profile, snapshot)| {
        Some((profile, Images::snapshot(Linked::new(&snapshot).ok()?, None)))
    });
    let (profile, images) = match cached {
        Some(cached) => cached,
        None => Handle::current().block_on(prepare(bytes, digest, &context, entry))?,
    };
    let is_early = |hook: &Hook| matches!(hook, Hook::RequestRedactor | Hook::Extractor);
    if profile.active.iter().any(is_early) && context.client.is_some() {
        return Err(LoadError::NetworkedRedactor);
    }
    if profile.declared.reads_restored && context.client.is_some() {
        return Err(LoadError::NetworkedRestored);
    }
    if profile.declared.judges_first && context.client.is_some() {
        return Err(LoadError::NetworkedFirst);
    }
    Ok((profile, images, context))
}

/// Blocks while it compiles.
pub(crate) fn describe(bytes: &[u8]) -> Result<Description, LoadError> {
    let context = context(bytes, Options::default())?;
    let instrumented =
        Wizer::new().instrument_component(bytes).map(|(_, instrumented)| instrumented);
    let linked = Linked::new(instrumented.as_deref().unwrap_or(bytes))?;
    let started = Handle::current().block_on(Started::new(
        &linked,
        &context,
        hex::encode(Sha256::digest(bytes)),
    ))?;
    Ok(started.description)
}

fn context(bytes: &[u8], options: Options) -> Result<Arc<Context>, LoadError> {
    check_header(bytes)?;
    let client = (!options.http.is_empty()).then(|| network::client(&options.http)).transpose();
    let client = client.map_err(|error| LoadError::Engine(error.to_string()))?;
    let settings = Value::Object(options.settings.clone()).to_string();
    Ok(Arc::new(Context { options, settings, client }))
}

async fn prepare(
    bytes: &[u8],
    digest: String,
    context: &Arc<Context>,
    entry: Option<cache::Entry>,
) -> Result<(Profile, Images), LoadError> {
    let (wizer, began) = (Wizer::new(), Instant::now());
    let instrumented = wizer.instrument_component(bytes);
    let linked = Linked::new(instrumented.as_ref().map_or(bytes, |(_, bytes)| bytes))?;
    let compile_time = began.elapsed();
    let mut started = Started::new(&linked, context, digest).await?;
    settings::check(
        &started.description.settings_schema,
        &Value::Object(context.options.settings.clone()),
    )?;
    let mut profile = started.configure(context).await?;
    profile.compile_time = compile_time;

    let handles = &mut started.store.data_mut().handles;
    let holds_handles = !handles.is_empty();
    let holds_only_folders =
        handles.iter_mut().all(|handle| matches!(handle.downcast_ref(), Some(Descriptor::Dir(_))));
    let snapshot = async {
        let (plan, _) =
            instrumented.map_err(|error| format!("wizer refuses it: {}", error.root_cause()))?;
        if !holds_only_folders {
            return Err(
                "it holds a WASI handle after configure, as printing or an open file leaves one"
                    .into(),
            );
        }
        started.store.set_hostcall_fuel(usize::MAX);
        let mut reader = snapshot::Reader {
            store: &mut started.store,
            instance: started.instance,
            failed: false,
        };
        let snapshot =
            wizer.snapshot_component(&plan, &mut reader).await.ok().filter(|_| !reader.failed);
        let snapshot = snapshot.ok_or("its memory could not be read")?;
        let began = Instant::now();
        let linked = Linked::new(&snapshot).map_err(|error| format!("its snapshot {error}"))?;
        Ok((linked, snapshot, began.elapsed()))
    };
    match snapshot.await {
        Ok((configured, snapshot, compile_time)) => {
            profile.compile_time += compile_time;
            entry.and_then(|entry| entry.write(&profile, &snapshot));
            Ok((profile, Images::snapshot(configured, holds_handles.then_some(linked))))
        }
        Err(why) => {
            Ok((Profile { no_snapshot: Some(why), ..profile }, Images::unconfigured(linked)))
        }
    }
}

/// An instance that has described itself.
struct Started {
    store: Store<State>,
    instance: Instance,
    lifecycle: lifecycle::Guest,
    description: Description,
}

impl Started {
    async fn new(
        linked: &Linked,
        context: &Arc<Context>,
        digest: String,
    ) -> Result<Self, LoadError> {
        let mut store = State::store(linked.pre.engine(), context, context.options.memory, true)
            .map_err(|fault| LoadError::Start(format!("it {fault}")))?;
        let instance =
            step(context, &mut store, async |store| linked.pre.instantiate_async(store).await)
                .await?;
        let lifecycle = linked.check_signatures(&mut store, &instance)?;
        let described =
            step(context, &mut store, async |store| lifecycle.call_describe(store).await).await?;
        let description = Description {
            name: described.name,
            version: described.version,
            settings_schema: described.settings_schema,
            digest,
            interface: linked.version.clone(),
            exported: linked.hooks.clone(),
            imports: linked.imports.clone(),
        };
        Ok(Self { store, instance, lifecycle, description })
    }

    async fn configure(&mut self, context: &Context) -> Result<Profile, LoadError> {
        let began = Instant::now();
        let configure = async |store: &mut Store<State>| {
            self.lifecycle.call_configure(store, &context.settings).await
        };
        let activation =
            step(context, &mut self.store, configure).await?.map_err(|mut faults| {
                faults.extend(
                    faults.is_empty().then(|| "the plugin refuses them and gives no reason".into()),
                );
                LoadError::Settings(
                    faults
                        .iter()
                        .map(|fault| with_grant_hint(format!("settings: {fault}")))
                        .collect(),
                )
            })?;
        let exported = |name: &String| {
            let hook = self.description.exported.iter().find(|hook| hook.as_str() == name);
            hook.copied().ok_or_else(|| {
                LoadError::Start(format!("it activates {name:?}, which is no hook that it exports"))
            })
        };
        let readings = [Reading::Incremental, Reading::Window, Reading::Whole];
        let reading = readings.into_iter().find(|reading| reading.as_str() == activation.reading);
        Ok(Profile {
            active: activation.hooks.iter().map(exported).collect::<Result<_, _>>()?,
            reading: reading.ok_or_else(|| {
                LoadError::Start("its reading is not incremental, window or whole".into())
            })?,
            description: self.description.clone(),
            declared: self.store.data().declared.clone(),
            no_snapshot: None,
            compile_time: Duration::ZERO,
            configure_time: began.elapsed(),
        })
    }
}

/// Runs one step of the start. No user text has reached the plugin, so its output is shown.
async fn step<T>(
    context: &Context,
    store: &mut Store<State>,
    run: impl AsyncFnOnce(&mut Store<State>) -> wasmtime::Result<T>,
) -> Result<T, LoadError> {
    let limit = START_TIMEOUT.max(context.options.timeout);
    let fault = match tokio::time::timeout(limit, run(store)).await {
        Ok(Ok(value)) => return Ok(value),
        Ok(Err(error)) => store.data().fault(&error),
        Err(_) => PluginFault::Timeout(limit),
    };
    let what = match fault {
        PluginFault::Trap(trap) => format!("it crashed ({trap})"),
        other => format!("it {other}"),
    };
    Err(LoadError::Start(with_grant_hint(
        format!("{what}\n{}", store.data().output.take()).trim_end().into(),
    )))
}

/// To a guest, a folder that is not granted does not exist, so only its own words reveal a denial.
fn with_grant_hint(message: String) -> String {
    if ["No such file", "ENOENT", "pre-opened"].iter().any(|sign| message.contains(sign)) {
        message + "\na plugin sees only granted folders; under [grants], add: read = [\"./FOLDER\"]"
    } else {
        message
    }
}
