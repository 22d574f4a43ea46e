//! Writes the gateway's log from a thread of its own, so that no call waits for it.

use std::io::{self, Write};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use tracing::{Level, Metadata};
use tracing_subscriber::fmt::MakeWriter;

/// With so many bytes waiting to be written, further lines are dropped and counted.
const MAX_WAITING: usize = 4 << 20;
/// Errors have more room, since one may hold the last copy of an audit record.
const MAX_WAITING_FOR_ERRORS: usize = 16 << 20;
/// Lines gather for this long after a write, so that a busy gateway makes few.
const GATHER: Duration = Duration::from_millis(2);
/// How long the last lines may delay the exit.
const PATIENCE: Duration = Duration::from_secs(1);

#[derive(Default)]
pub(crate) struct LogQueue {
    state: Mutex<State>,
    changed: Condvar,
    dropped: AtomicU64,
}

#[derive(Default)]
struct State {
    waiting: Vec<u8>,
    is_writing: bool,
}

impl LogQueue {
    pub(crate) fn start(out: impl Write + Send + 'static) -> io::Result<Arc<Self>> {
        let queue = Arc::<Self>::default();
        let shared = Arc::clone(&queue);
        std::thread::Builder::new().name("baluster-log".into()).spawn(move || shared.work(out))?;
        Ok(queue)
    }

    pub(crate) fn dropped(&self) -> u64 {
        self.dropped.load(Relaxed)
    }

    /// Waits for the last lines, unless nobody reads them.
    pub(crate) fn finish(&self) {
        let is_busy = |state: &mut State| state.is_writing || !state.waiting.is_empty();
        drop(self.changed.wait_timeout_while(self.state(), PATIENCE, is_busy));
    }

    fn work(&self, mut out: impl Write) {
        loop {
            let mut state = self.state();
            state.is_writing = false;
            self.changed.notify_all();
            let woken = self.changed.wait_while(state, |state| state.waiting.is_empty());
            let mut state = woken.unwrap_or_else(PoisonError::into_inner);
            state.is_writing = true;
            let lines = std::mem::take(&mut state.waiting);
            drop(state);
            if out.write_all(&lines).is_err() {
                self.dropped
                    .fetch_add(lines.iter().filter(|byte| **byte == b'\n').count() as u64, Relaxed);
            }
            std::thread::sleep(GATHER);
        }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// The queue, as the log's destination.
pub(crate) struct Queued(pub(crate) Arc<LogQueue>);

impl<'a> MakeWriter<'a> for Queued {
    type Writer = LineWriter<'a>;

    fn make_writer(&'a self) -> LineWriter<'a> {
        LineWriter { queue: &self.0, max_waiting: MAX_WAITING }
    }

    fn make_writer_for(&'a self, event: &Metadata<'_>) -> LineWriter<'a> {
        let is_error = *event.level() == Level::ERROR;
        let max_waiting = if is_error { MAX_WAITING_FOR_ERRORS } else { MAX_WAITING };
        LineWriter { queue: &self.0, max_waiting }
    }
}

/// Takes each write for one line.
pub(crate) struct LineWriter<'a> {
    queue: &'a LogQueue,
    max_waiting: usize,
}

impl Write for LineWriter<'_> {
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        let mut state = self.queue.state();
        if state.waiting.len() + line.len() > self.max_waiting {
            self.queue.dropped.fetch_add(1, Relaxed);
        } else {
            state.waiting.extend_from_slice(line);
        }
        if !state.is_writing {
            self.queue.changed.notify_all();
        }
        Ok(line.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn routine_lines_leave_room_for_errors_and_that_room_is_bounded() {
        // It is not started, so nothing leaves it.
        let queue = Arc::<LogQueue>::default();
        let log = tracing_subscriber::fmt().with_writer(Queued(Arc::clone(&queue))).finish();
        let line = "x".repeat(1_000_000);
        tracing::subscriber::with_default(log, || {
            (0..5).for_each(|_| tracing::warn!(line));
            assert_eq!(queue.dropped(), 1);
            (0..12).for_each(|_| tracing::error!(line));
            assert_eq!(queue.dropped(), 1);
            tracing::error!(line);
            assert_eq!(queue.dropped(), 2);
        });
    }
}
