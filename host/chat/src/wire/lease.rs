//! A bound on the memory of all calls together.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use crate::Error;

/// The memory that the calls of one server share. Clones share it too.
#[derive(Clone, Debug)]
pub struct Buffers(Arc<Pool>);

#[derive(Debug)]
struct Pool {
    limit: usize,
    used: AtomicUsize,
    refusals: AtomicUsize,
}

/// What memory is wanted for. Each may fill more of the whole than the one before, so that uploads
/// cannot keep out complete requests, nor requests the answers that have been paid for.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Purpose {
    /// A body that is still arriving: up to a half.
    Upload,
    /// A request: up to three quarters.
    Request,
    /// An answer, or the held text of a stream: all of it.
    Answer,
}

impl Buffers {
    /// So many bytes.
    pub fn new(limit: usize) -> Self {
        Self(Arc::new(Pool { limit, used: AtomicUsize::new(0), refusals: AtomicUsize::new(0) }))
    }

    /// An empty share, for one call.
    pub fn lease(&self) -> Lease {
        Lease(Some(Arc::new(Share { pool: Arc::clone(&self.0), bytes: AtomicUsize::new(0) })))
    }

    /// How often memory has been refused so far.
    pub fn refusals(&self) -> usize {
        self.0.refusals.load(Relaxed)
    }
}

/// One call's share of the [`Buffers`], until its last clone is dropped. The default has no bound.
#[derive(Clone, Debug, Default)]
pub struct Lease(Option<Arc<Share>>);

#[derive(Debug)]
struct Share {
    pool: Arc<Pool>,
    bytes: AtomicUsize,
}

impl Lease {
    /// A document takes up to so many times its length, while it is decoded, edited and written.
    pub const COPIES: usize = 3;

    /// The bytes that it has.
    pub fn bytes(&self) -> usize {
        self.0.as_ref().map_or(0, |share| share.bytes.load(Relaxed))
    }

    /// Makes it this large. Shrinking never fails. A request that would need more than its whole
    /// part gets just that, and so runs alone.
    pub fn resize(&self, bytes: usize, purpose: Purpose) -> Result<(), Error> {
        let Some(Share { pool, bytes: held }) = self.0.as_deref() else { return Ok(()) };
        let (room, bytes) = match purpose {
            Purpose::Upload => (pool.limit / 2, bytes.min(pool.limit / 2)),
            Purpose::Request => (pool.limit / 4 * 3, bytes.min(pool.limit / 4 * 3)),
            Purpose::Answer => (pool.limit, bytes),
        };
        let had = held.load(Relaxed);
        if bytes <= had {
            pool.used.fetch_sub(had - bytes, Relaxed);
        } else {
            let grow = |used: usize| used.checked_add(bytes - had).filter(|used| *used <= room);
            if pool.used.fetch_update(Relaxed, Relaxed, grow).is_err() {
                pool.refusals.fetch_add(1, Relaxed);
                return Err(Error::Overloaded(format!(
                    "the calls in progress fill the max_buffered of {} bytes; try again",
                    pool.limit
                )));
            }
        }
        held.store(bytes, Relaxed);
        Ok(())
    }
}

impl Drop for Share {
    fn drop(&mut self) {
        self.pool.used.fetch_sub(*self.bytes.get_mut(), Relaxed);
    }
}
