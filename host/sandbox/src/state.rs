//! What the host keeps for one instance, and its WASI.

use std::sync::Arc;
use std::time::Duration;

use baluster_chat::PluginFault;
use baluster_chat::hooks::CallInfo;
use wasmtime::component::ResourceTable;
use wasmtime::{Engine, PoolConcurrencyLimitError, Store, Trap};
use wasmtime_wasi::{
    Deterministic, FsPerms, HostMonotonicClock, HostWallClock, I32Exit, WasiCtx, WasiCtxView,
    WasiView,
};
use wasmtime_wasi_http::{WasiHttpCtx, WasiHttpCtxView, WasiHttpView};

use crate::context::Context;
use crate::epochs::Ticking;
use crate::limits::{MAX_HANDLES, MAX_TRANSFER, Memory};
use crate::network::Network;
use crate::options::Note;
use crate::output::Output;
use crate::profile::Declared;

pub(crate) struct State {
    context: Arc<Context>,
    /// Absent while the plugin is being configured.
    pub(crate) call: Option<CallInfo>,
    /// The paths of the hook's segments, one on each line, if any has one.
    pub(crate) paths: Option<Arc<str>>,
    /// What it has declared while it was being configured.
    pub(crate) declared: Declared,
    /// The block that its hook returns is a question.
    pub(crate) asks: bool,
    /// Its clock and randomness are fixed, or no two snapshots would be alike for the cache.
    repeatable: bool,
    /// Built on first use: most calls need no WASI.
    wasi: Option<WasiCtx>,
    http: WasiHttpCtx,
    pub(crate) network: Network,
    memory: Memory,
    pub(crate) handles: ResourceTable,
    pub(crate) output: Output,
    _ticking: Ticking,
}

impl State {
    pub(crate) fn store(
        engine: &Engine,
        context: &Arc<Context>,
        memory: u64,
        repeatable: bool,
    ) -> Result<Store<State>, PluginFault> {
        let mut handles = ResourceTable::new();
        handles.set_max_capacity(MAX_HANDLES);
        let state = State {
            _ticking: Ticking::start().ok_or(PluginFault::Overloaded)?,
            context: Arc::clone(context),
            call: None,
            paths: None,
            declared: Declared::default(),
            asks: false,
            repeatable,
            wasi: None,
            http: WasiHttpCtx::new(),
            network: Network::new(Arc::clone(context)),
            memory: Memory::new(memory),
            handles,
            output: Output::default(),
        };
        let mut store = Store::new(engine, state);
        store.limiter(|state| &mut state.memory);
        store.set_hostcall_fuel(MAX_TRANSFER);
        store.set_epoch_deadline(2);
        store.epoch_deadline_async_yield_and_update(1);
        Ok(store)
    }

    /// Ends the configuration of this instance.
    pub(crate) fn begin(&mut self, call: &CallInfo, paths: Option<Arc<str>>) {
        self.call = Some(call.clone());
        self.paths = paths;
        self.network.open();
    }

    /// Names a failure without the guest's words, which go to its output.
    pub(crate) fn fault(&self, error: &wasmtime::Error) -> PluginFault {
        if let Some(fault) = error.downcast_ref::<PluginFault>() {
            fault.clone()
        } else if error.is::<PoolConcurrencyLimitError>() {
            PluginFault::Overloaded
        } else if let Some(trap) = error.downcast_ref::<Trap>() {
            PluginFault::Trap(trap.to_string().trim_start_matches("wasm trap: ").into())
        } else if let Some(I32Exit(status)) = error.downcast_ref() {
            PluginFault::Trap(format!("exit status {status}"))
        } else {
            self.output.line(&error.root_cause().to_string());
            PluginFault::BadResult("a value that is malformed or past the sandbox's limits".into())
        }
    }

    fn build_wasi(context: &Context, output: &Output, repeatable: bool) -> WasiCtx {
        let mut wasi = WasiCtx::builder();
        wasi.stdout(output.clone()).stderr(output.clone()).max_random_size(1 << 20);
        wasi.allow_tcp(false).allow_udp(false).allow_ip_name_lookup(false);
        for grant in &context.options.read {
            if let Err(error) = wasi.preopened_dir(&grant.host, &grant.guest, FsPerms::ReadOnly) {
                output.line(&format!("the granted folder {} does not open: {error}", grant.guest));
            }
        }
        if repeatable {
            let bytes =
                || Deterministic::new((0..=250).map(|byte: u8| byte.wrapping_mul(167)).collect());
            wasi.secure_random(bytes()).insecure_random(bytes()).insecure_random_seed(1);
            wasi.wall_clock(Stopped).monotonic_clock(Stopped);
        }
        wasi.build()
    }
}

impl Drop for State {
    fn drop(&mut self) {
        if let Some(listener) = &self.context.options.listener {
            let output = self.output.take();
            if !output.is_empty() {
                listener(Note::Output(&output));
            }
        }
    }
}

impl WasiView for State {
    fn ctx(&mut self) -> WasiCtxView<'_> {
        let ctx = self
            .wasi
            .get_or_insert_with(|| Self::build_wasi(&self.context, &self.output, self.repeatable));
        WasiCtxView { ctx, table: &mut self.handles }
    }
}

impl WasiHttpView for State {
    fn http(&mut self) -> WasiHttpCtxView<'_> {
        WasiHttpCtxView { hooks: &mut self.network, table: &mut self.handles, ctx: &mut self.http }
    }
}

struct Stopped;

impl HostWallClock for Stopped {
    fn resolution(&self) -> Duration {
        Duration::from_nanos(1)
    }

    fn now(&self) -> Duration {
        Duration::ZERO
    }
}

impl HostMonotonicClock for Stopped {
    fn resolution(&self) -> u64 {
        1
    }

    fn now(&self) -> u64 {
        0
    }
}
