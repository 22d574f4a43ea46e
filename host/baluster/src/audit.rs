//! The audit log: one JSON line for each call. A thread of its own writes them, so that no call
//! waits for the file.

use std::fs::{File, OpenOptions};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::time::{Duration, Instant};

use crate::metrics::Metrics;

/// The most records that wait to be written.
const MAX_WAITING: usize = 8192;
/// A file that does not open, or takes no line, for this long has stalled.
const PATIENCE: Duration = Duration::from_secs(1);

pub(crate) struct AuditLog {
    sender: Sender<Job>,
    progress: Arc<Progress>,
}

enum Job {
    Write(String),
    Open(Sender<io::Result<()>>),
}

/// What the writer and the calls share.
struct Progress {
    path: PathBuf,
    metrics: Arc<Metrics>,
    waiting: AtomicUsize,
    /// How many records the writer is done with, written or not.
    finished: AtomicUsize,
    /// The last write failed, and may have left half a line.
    failing: AtomicBool,
}

impl AuditLog {
    pub(crate) fn open(path: &Path, metrics: Arc<Metrics>) -> io::Result<Self> {
        let (sender, jobs) = mpsc::channel();
        let (waiting, finished, failing) = Default::default();
        let progress =
            Arc::new(Progress { path: path.into(), metrics, waiting, finished, failing });
        let shared = Arc::clone(&progress);
        std::thread::Builder::new()
            .name("baluster-audit".into())
            .spawn(move || shared.work(&jobs))?;
        let log = Self { sender, progress };
        log.reopen().map(|()| log)
    }

    /// A pipe opens only when it has a reader, so this does not wait for ever. Records then queue.
    pub(crate) fn reopen(&self) -> io::Result<()> {
        let (sender, result) = mpsc::channel();
        _ = self.sender.send(Job::Open(sender));
        match result.recv_timeout(PATIENCE) {
            Ok(result) => result,
            Err(RecvTimeoutError::Timeout) => Ok(()),
            Err(error) => Err(io::Error::other(error)),
        }
    }

    /// Whether a call that starts now can expect its record to be written.
    pub(crate) fn keeps_up(&self) -> bool {
        self.progress.waiting.load(SeqCst) < MAX_WAITING / 2 && !self.progress.failing.load(SeqCst)
    }

    /// The second half of the queue is kept for `was_admitted` calls, so that refusals, which are
    /// many and cheap, cannot push their records out.
    pub(crate) fn write(&self, line: String, was_admitted: bool) {
        let most = if was_admitted { MAX_WAITING } else { MAX_WAITING / 2 };
        let join = |waiting: usize| (waiting < most).then_some(waiting + 1);
        match self.progress.waiting.fetch_update(SeqCst, SeqCst, join) {
            Ok(_) => _ = self.sender.send(Job::Write(line)),
            Err(_) => self.progress.lose(&line, &io::Error::other("too many records are waiting")),
        }
    }

    /// Something that blocks until every record is written, or the file stalls.
    pub(crate) fn flusher(&self) -> impl FnOnce() + Send + 'static {
        let progress = Arc::clone(&self.progress);
        move || progress.flush()
    }
}

impl Drop for AuditLog {
    fn drop(&mut self) {
        self.progress.flush();
    }
}

impl Progress {
    fn work(&self, jobs: &Receiver<Job>) {
        let mut file = None;
        for job in jobs {
            match job {
                Job::Open(result) => {
                    let opened = OpenOptions::new().create(true).append(true).open(&self.path);
                    _ = result.send(opened.map(|opened| file = Some(opened)));
                }
                Job::Write(line) => {
                    let written = self.write(file.as_mut(), &line);
                    self.failing.store(written.is_err(), SeqCst);
                    written.unwrap_or_else(|error| self.lose(&line, &error));
                    self.finished.fetch_add(1, SeqCst);
                    self.waiting.fetch_sub(1, SeqCst);
                }
            }
        }
    }

    fn write(&self, file: Option<&mut File>, line: &str) -> io::Result<()> {
        let start = if self.failing.load(SeqCst) { "\n" } else { "" };
        file.ok_or_else(|| io::Error::other("it is not open"))?
            .write_all([start, line, "\n"].concat().as_bytes())
    }

    fn lose(&self, record: &str, error: &io::Error) {
        self.metrics.audit_failures.add(1, &[]);
        tracing::error!(%error, path = %self.path.display(), record, "the audit log cannot be written");
    }

    fn flush(&self) {
        let (mut finished, mut since) = (self.finished.load(SeqCst), Instant::now());
        while let records @ 1.. = self.waiting.load(SeqCst) {
            if self.finished.load(SeqCst) != finished {
                (finished, since) = (self.finished.load(SeqCst), Instant::now());
            } else if since.elapsed() > PATIENCE {
                let path = self.path.display();
                return tracing::error!(%path, records, "the audit log has stalled; stopping now loses its waiting records");
            }
            std::thread::sleep(Duration::from_millis(1));
        }
    }
}
