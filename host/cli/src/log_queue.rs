//! Writes the gateway's log from a thread of its own, so that no call waits for it.

use std::io::{self, Write};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

/// The most bytes that wait to be written. Further lines are dropped and counted.
const MAX_WAITING: usize = 4 << 20;
/// Lines gather for this long after a write, so that a busy gateway makes few.
const GATHER: Duration = Duration::from_millis(2);
/// How long the last lines may delay the exit.
const PATIENCE: Duration = Duration::from_secs(1);

/// As a writer, it takes each write for one line.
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

impl Write for &LogQueue {
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        let mut state = self.state();
        if state.waiting.len() + line.len() > MAX_WAITING {
            self.dropped.fetch_add(1, Relaxed);
        } else {
            state.waiting.extend_from_slice(line);
        }
        if !state.is_writing {
            self.changed.notify_all();
        }
        Ok(line.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
