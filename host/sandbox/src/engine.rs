//! The one engine of a process: its pool of instances and its imports.

use std::sync::LazyLock;

use wasmtime::component::{Component, HasSelf, Linker};
use wasmtime::{Config, Enabled, Engine, InstanceAllocationStrategy, PoolingAllocationConfig};

use crate::bindings::{call, conversation, http, logging};
use crate::compilations::Compilations;
use crate::limits::{MAX_INSTANCES, MAX_TABLE_ELEMENTS};
use crate::state::State;
use crate::{LoadError, epochs};

const WARM_SLOTS_FOR_EACH_CORE: u32 = 8;

pub(crate) struct Runtime {
    pub(crate) engine: Engine,
    pub(crate) linker: Linker<State>,
    compilations: Option<Compilations>,
}

impl Runtime {
    pub(crate) fn compile(&self, bytes: &[u8]) -> wasmtime::Result<Component> {
        let compile = || Component::from_binary(&self.engine, bytes);
        self.compilations.as_ref().map_or_else(compile, |cache| cache.guard(compile))
    }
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
    let compilations = Compilations::open();
    config.cache(compilations.clone().map(|compilations| compilations.0));
    let mut pooled = config.clone();
    pooled.allocation_strategy(InstanceAllocationStrategy::Pooling(pool()));
    // The pool reserves terabytes of address space, which some containers refuse.
    let engine = Engine::new(&pooled).or_else(|_| Engine::new(&config))?;

    let mut linker = Linker::new(&engine);
    wasmtime_wasi::p2::add_to_linker_async(&mut linker)?;
    wasmtime_wasi_http::p2::add_only_http_to_linker_async(&mut linker)?;
    call::add_to_linker::<_, HasSelf<_>>(&mut linker, |state| state)?;
    conversation::add_to_linker::<_, HasSelf<_>>(&mut linker, |state| state)?;
    http::add_to_linker::<_, HasSelf<_>>(&mut linker, |state| state)?;
    logging::add_to_linker::<_, HasSelf<_>>(&mut linker, |state| state)?;

    epochs::start(&engine)?;
    Ok(Runtime { engine, linker, compilations })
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
    // Resetting the pages that a call dirtied is several times faster than unmapping them. But a
    // slot then holds this much for good after one large text, so it is just enough for Python.
    pool.linear_memory_keep_resident(1 << 20)
        .table_keep_resident(128 << 10)
        .pagemap_scan(Enabled::Auto);
    // A reloaded plugin takes unused slots until so many are warm.
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    pool.max_unused_warm_slots(WARM_SLOTS_FOR_EACH_CORE * cores.clamp(2, 32) as u32);
    pool
}
