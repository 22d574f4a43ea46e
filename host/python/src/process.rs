//! The threads that all guards share, which a fork does not copy.

use std::pin::pin;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU32, Ordering::SeqCst};
use std::time::Duration;

use pyo3::prelude::*;
use tokio::runtime::Runtime;
use tokio::time::timeout;

use crate::errors::{BalusterError, ForkError};

/// How often a wait looks for Ctrl-C.
const GLANCE: Duration = Duration::from_millis(50);

/// The process that has started the threads, or zero.
static OWNER: AtomicU32 = AtomicU32::new(0);

pub(crate) fn is_forked() -> bool {
    ![0, std::process::id()].contains(&OWNER.load(SeqCst))
}

pub(crate) fn runtime() -> PyResult<&'static Runtime> {
    static RUNTIME: OnceLock<std::io::Result<Runtime>> = OnceLock::new();
    if is_forked() {
        return Err(ForkError::new_err(
            "a Baluster was started before this process was forked, so none can run in it. Give every \
             Baluster in the parent lazy=True and use none before the fork, or use multiprocessing's \"spawn\"",
        ));
    }
    let started = RUNTIME.get_or_init(|| {
        OWNER.store(std::process::id(), SeqCst);
        Runtime::new()
    });
    started
        .as_ref()
        .map_err(|error| BalusterError::new_err(format!("no thread can be started: {error}")))
}

/// Runs a future on this thread, with the GIL released. Ctrl-C cancels it.
pub(crate) fn wait<T: Send>(py: Python<'_>, work: impl Future<Output = T> + Send) -> PyResult<T> {
    let runtime = runtime()?;
    let _inside = runtime.enter();
    let mut work = pin!(work);
    loop {
        if let Ok(result) = py.detach(|| runtime.block_on(timeout(GLANCE, work.as_mut()))) {
            return Ok(result);
        }
        py.check_signals()?;
    }
}

/// A value that is never dropped in a forked child, where that could wait for a thread that is gone.
pub(crate) struct ParentsOwn<T>(Option<T>);

impl<T> ParentsOwn<T> {
    pub(crate) fn new(value: T) -> Self {
        Self(Some(value))
    }

    pub(crate) fn get(&self) -> PyResult<&T> {
        runtime()?;
        self.0.as_ref().ok_or_else(|| BalusterError::new_err("it has been dropped"))
    }
}

impl<T> Drop for ParentsOwn<T> {
    fn drop(&mut self) {
        if is_forked() {
            std::mem::forget(self.0.take());
        }
    }
}
