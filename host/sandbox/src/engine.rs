//! The one engine of a process: its pool of instances, its imports and its clock.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::sync::{LazyLock, OnceLock};
use std::thread::{self, Thread};
use std::time::Duration;

use wasmtime::component::{HasSelf, Linker};
use wasmtime::{Config, Enabled, Engine, InstanceAllocationStrategy, PoolingAllocationConfig};

use crate::bindings::{call, logging};
use crate::limits::{MAX_INSTANCES, MAX_TABLE_ELEMENTS};
use crate::state::State;
use crate::{LoadError, cache};

/// A running guest gives way to other work this often.
const TICK: Duration = Duration::from_millis(1);
/// The clock stops after this many ticks with no instance.
const IDLE_TICKS: u32 = 200;

pub(crate) struct Runtime {
    pub(crate) engine: Engine,
    pub(crate) linker: Linker<State>,
}

pub(crate) fn runtime() -> Result<&'static Runtime, LoadError> {
    static RUNTIME: LazyLock<Result<Runtime, String>> =
        LazyLock::new(|| start().map_err(|error| format!("{error:#}")));
    RUNTIME.as_ref().map_err(|error| LoadError::Engine(error.clone()))
}

fn start() -> wasmtime::Result<Runtime> {
    let mut config = Config::new();
    config.epoch_interruption(true).native_unwind_info(false).generate_address_map(false);
    // A snapshot's heap is sparse. Past this size it would be copied for each call, not mapped.
    config.memory_guaranteed_dense_image_size(1 << 30);
    config.cache(cache::compilations());
    let mut pooled = config.clone();
    pooled.allocation_strategy(InstanceAllocationStrategy::Pooling(pool()));
    // The pool reserves terabytes of address space, which some containers refuse.
    let engine = Engine::new(&pooled).or_else(|_| Engine::new(&config))?;

    let mut linker = Linker::new(&engine);
    wasmtime_wasi::p2::add_to_linker_async(&mut linker)?;
    wasmtime_wasi_http::p2::add_only_http_to_linker_async(&mut linker)?;
    call::add_to_linker::<_, HasSelf<_>>(&mut linker, |state| state)?;
    logging::add_to_linker::<_, HasSelf<_>>(&mut linker, |state| state)?;

    let ticked = engine.clone();
    let clock =
        thread::Builder::new().name("baluster-epochs".into()).spawn(move || tick(&ticked))?;
    CLOCK.get_or_init(|| clock.thread().clone());
    Ok(Runtime { engine, linker })
}

fn pool() -> PoolingAllocationConfig {
    let mut pool = PoolingAllocationConfig::new();
    pool.total_component_instances(MAX_INSTANCES)
        .total_stacks(MAX_INSTANCES)
        .total_memories(MAX_INSTANCES);
    // A Python guest has dozens of core modules.
    pool.total_core_instances(MAX_INSTANCES * 64).total_tables(MAX_INSTANCES * 4);
    pool.max_memories_per_module(8).max_tables_per_module(8).table_elements(MAX_TABLE_ELEMENTS);
    pool.max_component_instance_size(4 << 20).max_core_instance_size(4 << 20);
    // Resetting only the pages that a call dirtied is several times faster than unmapping them.
    pool.linear_memory_keep_resident(2 << 20)
        .table_keep_resident(128 << 10)
        .pagemap_scan(Enabled::Auto);
    pool.max_unused_warm_slots(32);
    pool
}

static CLOCK: OnceLock<Thread> = OnceLock::new();
static CLOCK_STOPPED: AtomicBool = AtomicBool::new(false);
static INSTANCES: AtomicUsize = AtomicUsize::new(0);

fn tick(engine: &Engine) {
    let mut idle = 0;
    loop {
        thread::sleep(TICK);
        engine.increment_epoch();
        idle = if INSTANCES.load(SeqCst) == 0 { idle + 1 } else { 0 };
        if idle == IDLE_TICKS {
            CLOCK_STOPPED.store(true, SeqCst);
            if INSTANCES.load(SeqCst) == 0 {
                thread::park();
            }
            CLOCK_STOPPED.store(false, SeqCst);
            idle = 0;
        }
    }
}

/// One of the limited places for an instance. The clock runs while any is taken.
pub(crate) struct Place(());

impl Place {
    pub(crate) fn take() -> Option<Self> {
        let (taken, place) = (INSTANCES.fetch_add(1, SeqCst), Self(()));
        if CLOCK_STOPPED.load(SeqCst)
            && let Some(clock) = CLOCK.get()
        {
            clock.unpark();
        }
        (taken < MAX_INSTANCES as usize).then_some(place)
    }
}

impl Drop for Place {
    fn drop(&mut self) {
        INSTANCES.fetch_sub(1, SeqCst);
    }
}
