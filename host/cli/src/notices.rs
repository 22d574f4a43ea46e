//! Tells whoever waits at the terminal that a plugin is being compiled.

use std::io;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use baluster_guard::loading::COMPILING;
use tracing::Subscriber;
use tracing_subscriber::filter::{FilterExt, dynamic_filter_fn, filter_fn};
use tracing_subscriber::registry::LookupSpan;
use tracing_subscriber::{Layer, fmt};

static ENDED: AtomicBool = AtomicBool::new(false);

pub(crate) struct Notices;

impl Notices {
    pub(crate) fn layer<S: Subscriber + for<'a> LookupSpan<'a>>(self) -> impl Layer<S> {
        let is_notice = filter_fn(|event| event.target() == COMPILING);
        let is_wanted = is_notice.and(dynamic_filter_fn(|_, _| !ENDED.load(Relaxed)));
        let plain = fmt::layer().without_time().with_level(false).with_target(false);
        plain.with_ansi(false).with_writer(io::stderr).with_filter(is_wanted)
    }

    /// Another program has the terminal from now on.
    pub(crate) fn end() {
        ENDED.store(true, Relaxed);
    }
}
