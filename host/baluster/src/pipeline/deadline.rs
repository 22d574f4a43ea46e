//! When a call must be over. Its clock stands still while a monitor runs, since monitoring fails no call.

use std::pin::Pin;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use baluster_chat::Error;
use tokio::time::{Instant, sleep_until};

pub(crate) struct Deadline {
    timeout: Duration,
    clock: Mutex<Clock>,
}

struct Clock {
    ends: Instant,
    stopped_at: Option<Instant>,
}

impl Deadline {
    pub(crate) fn after(timeout: Duration) -> Self {
        Self {
            timeout,
            clock: Mutex::new(Clock { ends: Instant::now() + timeout, stopped_at: None }),
        }
    }

    /// When it passes, if the clock runs from now on.
    pub(crate) fn at(&self) -> Instant {
        let clock = self.clock();
        clock.ends + clock.stopped_at.map_or(Duration::ZERO, |stopped| stopped.elapsed())
    }

    pub(crate) fn check(&self) -> Result<(), Error> {
        let now = Instant::now();
        if now < self.at() { Ok(()) } else { Err(Error::Timeout(self.timeout)) }
    }

    /// Runs `work` until the deadline passes. It stays where it is, since it may be large.
    pub(crate) async fn bound<T>(
        &self,
        work: Pin<&mut impl Future<Output = T>>,
    ) -> Result<T, Error> {
        let passed = async {
            loop {
                sleep_until(self.at()).await;
                if let Err(timeout) = self.check() {
                    return timeout;
                }
            }
        };
        tokio::select! {
            biased;
            value = work => Ok(value),
            timeout = passed => Err(timeout),
        }
    }

    pub(crate) fn stop_clock(&self) {
        self.clock().stopped_at.get_or_insert_with(Instant::now);
    }

    pub(crate) fn start_clock(&self) {
        let ends = self.at();
        *self.clock() = Clock { ends, stopped_at: None };
    }

    fn clock(&self) -> MutexGuard<'_, Clock> {
        self.clock.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
