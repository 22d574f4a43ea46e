//! Writes the gateway's log from a thread of its own, so that no call waits for it.

use std::io::{self, Write};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use baluster::audit::Spool;
use tracing::{Level, Metadata};
use tracing_subscriber::fmt::MakeWriter;

/// With so many bytes waiting to be written, further lines are dropped and counted.
const MAX_WAITING: usize = 4 << 20;
/// Errors have more room, since one may hold the last copy of an audit record.
const MAX_WAITING_FOR_ERRORS: usize = 16 << 20;
/// Lines gather for this long after a write, so that a busy gateway makes few.
const GATHER: Duration = Duration::from_millis(20);

/// The log's destination. Clones share one queue.
#[derive(Clone)]
pub(crate) struct LogQueue {
    spool: Spool<Vec<u8>>,
    dropped: Arc<AtomicU64>,
}

impl LogQueue {
    pub(crate) fn start(mut out: impl Write + Send + 'static) -> io::Result<Self> {
        let dropped = Arc::<AtomicU64>::default();
        let failed = Arc::clone(&dropped);
        let spool = Spool::start("baluster-log", usize::MAX, move |lines: Vec<Vec<u8>>| {
            if out.write_all(&lines.concat()).is_err() {
                failed.fetch_add(lines.len() as u64, Relaxed);
            }
            std::thread::sleep(GATHER);
        })?;
        Ok(Self { spool, dropped })
    }

    pub(crate) fn dropped(&self) -> u64 {
        self.dropped.load(Relaxed)
    }

    /// Waits for the last lines, unless nobody reads them.
    pub(crate) fn finish(&self) {
        self.spool.flush();
    }
}

impl<'a> MakeWriter<'a> for LogQueue {
    type Writer = LineWriter<'a>;

    fn make_writer(&'a self) -> LineWriter<'a> {
        LineWriter { queue: self, room: MAX_WAITING }
    }

    fn make_writer_for(&'a self, event: &Metadata<'_>) -> LineWriter<'a> {
        let is_error = *event.level() == Level::ERROR;
        LineWriter {
            queue: self,
            room: if is_error { MAX_WAITING_FOR_ERRORS } else { MAX_WAITING },
        }
    }
}

/// Takes each write for one line.
pub(crate) struct LineWriter<'a> {
    queue: &'a LogQueue,
    room: usize,
}

impl Write for LineWriter<'_> {
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        if self.queue.spool.push(line.into(), line.len(), self.room).is_err() {
            self.queue.dropped.fetch_add(1, Relaxed);
        }
        Ok(line.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
