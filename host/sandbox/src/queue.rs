//! The queue before the sandbox. A hook with much to do waits here for a place, so that load makes
//! calls wait or be refused, and never makes a plugin fail.

use std::num::NonZeroUsize;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use baluster_chat::PluginFault;
use tokio::sync::{Semaphore, SemaphorePermit};

/// A smaller input needs no place, unless its hook turns out to be slow.
const SMALL_INPUT: usize = 8 << 10;
/// From here on, a hook counts as slow before it has run.
const LARGE_INPUT: usize = 1 << 20;
/// What a slow hook weighs at least, so that a queue holds a bounded number.
const LEAST_SLOW_WEIGHT: usize = 256 << 10;
/// For each place, the bytes of input that may wait for it.
const WAITING_BYTES: usize = 32 << 20;

/// A right to run, until it is dropped.
pub(crate) type Place = SemaphorePermit<'static>;

/// Slow hooks queue apart from quick ones, and monitors from both, so neither holds up the others.
struct Queues {
    quick: Queue,
    slow: Queue,
    monitors: Queue,
}

static QUEUES: LazyLock<Queues> = LazyLock::new(|| {
    let cores = std::thread::available_parallelism().map_or(1, NonZeroUsize::get);
    Queues {
        quick: Queue::new(cores, Duration::from_secs(10)),
        slow: Queue::new(cores, Duration::from_secs(10)),
        monitors: Queue::new(cores.div_ceil(2), Duration::from_secs(1)),
    }
});

/// Whether a hook on so many bytes starts in the queue for slow ones.
pub(crate) fn is_large(bytes: usize) -> bool {
    bytes >= LARGE_INPUT
}

/// Waits for a place for a hook on `bytes` of input, if it needs one.
pub(crate) async fn enter(
    bytes: usize,
    is_slow: bool,
    monitors: bool,
) -> Result<Option<Place>, PluginFault> {
    let (queue, weight) = match (is_slow, monitors) {
        (false, _) if bytes < SMALL_INPUT => return Ok(None),
        (_, true) => (&QUEUES.monitors, bytes.max(LEAST_SLOW_WEIGHT)),
        (true, _) => (&QUEUES.slow, bytes.max(LEAST_SLOW_WEIGHT)),
        (false, _) => (&QUEUES.quick, bytes),
    };
    queue.enter(weight).await.map(Some).ok_or(PluginFault::Overloaded)
}

struct Queue {
    places: Semaphore,
    waiting_bytes: AtomicUsize,
    most_bytes: usize,
    longest_wait: Duration,
}

impl Queue {
    fn new(places: usize, longest_wait: Duration) -> Self {
        let (most_bytes, waiting_bytes) = (places * WAITING_BYTES, AtomicUsize::new(0));
        Self { places: Semaphore::new(places), waiting_bytes, most_bytes, longest_wait }
    }

    async fn enter(&self, weight: usize) -> Option<SemaphorePermit<'_>> {
        if let Ok(place) = self.places.try_acquire() {
            return Some(place);
        }
        let ahead = self.waiting_bytes.fetch_add(weight, Relaxed);
        let _waiting = Waiting { queue: self, weight };
        if ahead > 0 && ahead + weight > self.most_bytes {
            return None;
        }
        tokio::time::timeout(self.longest_wait, self.places.acquire()).await.ok()?.ok()
    }
}

struct Waiting<'a> {
    queue: &'a Queue,
    weight: usize,
}

impl Drop for Waiting<'_> {
    fn drop(&mut self) {
        self.queue.waiting_bytes.fetch_sub(self.weight, Relaxed);
    }
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;

    use super::*;

    #[tokio::test(start_paused = true)]
    async fn a_full_queue_refuses_at_once_and_a_free_place_goes_to_the_first_in_line() {
        let queue = Queue::new(1, Duration::from_secs(10));
        let running = queue.enter(1).await;
        let mut first = Box::pin(queue.enter(WAITING_BYTES));
        assert!(first.as_mut().now_or_never().is_none());
        assert!(matches!(queue.enter(1).now_or_never(), Some(None)));

        drop(running);
        let running = first.await;
        assert!(running.is_some());
        assert!(queue.enter(1).await.is_none(), "it waited its longest");
    }
}
