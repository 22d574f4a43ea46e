//! The clock that interrupts running guests. It ticks while there are instances.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::thread::{self, Thread};
use std::time::Duration;

use wasmtime::Engine;

use crate::limits::MAX_INSTANCES;

/// A running guest gives way to other work this often.
const TICK: Duration = Duration::from_millis(1);
/// The clock stops after this many ticks with no instance.
const IDLE_TICKS: u32 = 200;

static CLOCK: OnceLock<Thread> = OnceLock::new();
static CLOCK_STOPPED: AtomicBool = AtomicBool::new(false);
static INSTANCES: AtomicUsize = AtomicUsize::new(0);

pub(crate) fn start(engine: &Engine) -> std::io::Result<()> {
    let engine = engine.clone();
    let clock =
        thread::Builder::new().name("baluster-epochs".into()).spawn(move || tick(&engine))?;
    CLOCK.get_or_init(|| clock.thread().clone());
    Ok(())
}

fn tick(engine: &Engine) {
    let mut idle = 0;
    loop {
        thread::sleep(TICK);
        engine.increment_epoch();
        idle = if INSTANCES.load(SeqCst) == 0 { idle + 1 } else { 0 };
        if idle == IDLE_TICKS {
            CLOCK_STOPPED.store(true, SeqCst);
            if INSTANCES.load(SeqCst) == 0 {
                thread::park();
            }
            CLOCK_STOPPED.store(false, SeqCst);
            idle = 0;
        }
    }
}

/// Counts one instance, and keeps the clock running for it.
pub(crate) struct Ticking(());

impl Ticking {
    /// Gives none if there are too many.
    pub(crate) fn start() -> Option<Self> {
        let (taken, ticking) = (INSTANCES.fetch_add(1, SeqCst), Self(()));
        if CLOCK_STOPPED.load(SeqCst)
            && let Some(clock) = CLOCK.get()
        {
            clock.unpark();
        }
        (taken < MAX_INSTANCES as usize).then_some(ticking)
    }
}

impl Drop for Ticking {
    fn drop(&mut self) {
        INSTANCES.fetch_sub(1, SeqCst);
    }
}
