//! What one instance, and all of them together, may use.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use baluster_chat::PluginFault;
use wasmtime::ResourceLimiter;

use crate::options::Options;

pub(crate) const MAX_INSTANCES: u32 = 1024;
pub(crate) const MAX_TABLE_ELEMENTS: usize = 100_000;
/// The most WASI handles that an instance holds.
pub(crate) const MAX_HANDLES: usize = 128;
/// The most bytes that cross from a guest to the host at once.
pub(crate) const MAX_TRANSFER: usize = 64 << 20;
const MAX_TOTAL_MEMORY: u64 = 4 << 30;

/// A text counts as so many bytes more than it has, for what it costs to pass it.
pub(crate) const SEGMENT_BYTES: usize = 64;

/// A hook's time: its `timeout`, and 4 ms for each whole KiB of input.
pub(crate) fn time_for(options: &Options, bytes: usize) -> Duration {
    options.timeout + Duration::from_millis(4 * (bytes as u64 >> 10))
}

/// An instance's memory: its `memory`, and 4 KiB for each whole KiB of input.
pub(crate) fn memory_for(options: &Options, bytes: usize) -> u64 {
    options.memory + 4096 * (bytes as u64 >> 10)
}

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
