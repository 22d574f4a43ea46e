//! What one instance, and all of them together, may use.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use baluster_chat::PluginFault;
use wasmtime::ResourceLimiter;

pub(crate) const MAX_INSTANCES: u32 = 1024;
pub(crate) const MAX_TABLE_ELEMENTS: usize = 100_000;
/// The most WASI handles that an instance holds.
pub(crate) const MAX_HANDLES: usize = 128;
/// The most bytes that cross from a guest to the host at once.
pub(crate) const MAX_TRANSFER: usize = 64 << 20;
const MAX_TOTAL_MEMORY: u64 = 4 << 30;

static TOTAL_MEMORY: AtomicUsize = AtomicUsize::new(0);

/// Sums an instance's memories, which wasmtime's own limiter counts one by one.
pub(crate) struct Memory {
    limit: u64,
    used: usize,
}

impl Memory {
    pub(crate) fn new(limit: u64) -> Self {
        Self { limit, used: 0 }
    }

    fn grow(&mut self, bytes: usize) -> wasmtime::Result<bool> {
        if self.used.saturating_add(bytes) as u64 > self.limit {
            return Err(PluginFault::Memory(self.limit).into());
        }
        self.used += bytes;
        if (TOTAL_MEMORY.fetch_add(bytes, Relaxed) + bytes) as u64 > MAX_TOTAL_MEMORY {
            return Err(PluginFault::Overloaded.into());
        }
        Ok(true)
    }
}

impl ResourceLimiter for Memory {
    fn memory_growing(
        &mut self,
        current: usize,
        desired: usize,
        _: Option<usize>,
    ) -> wasmtime::Result<bool> {
        self.grow(desired.saturating_sub(current))
    }

    fn table_growing(
        &mut self,
        current: usize,
        desired: usize,
        _: Option<usize>,
    ) -> wasmtime::Result<bool> {
        self.grow(desired.saturating_sub(current).saturating_mul(size_of::<usize>()))
    }
}

impl Drop for Memory {
    fn drop(&mut self) {
        TOTAL_MEMORY.fetch_sub(self.used, Relaxed);
    }
}
