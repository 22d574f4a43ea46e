//! What the routes of one gateway share.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use baluster::Baluster;
use tokio::sync::Semaphore;

/// The gateway of one deployment. Clones share its limits.
#[derive(Clone)]
pub struct Gateway(pub(crate) Arc<Shared>);

pub(crate) struct Shared {
    pub(crate) baluster: Baluster,
    pub(crate) calls: Arc<Semaphore>,
    pub(crate) draining: AtomicBool,
    pub(crate) metrics: Box<dyn Fn() -> String + Send + Sync>,
}

impl Gateway {
    /// `metrics` renders the page at `/metrics`, in Prometheus's text format.
    pub fn new(baluster: Baluster, metrics: impl Fn() -> String + Send + Sync + 'static) -> Self {
        let calls = Arc::new(Semaphore::new(baluster.settings().server().max_concurrent_calls));
        Self(Arc::new(Shared {
            baluster,
            calls,
            draining: AtomicBool::new(false),
            metrics: Box::new(metrics),
        }))
    }
}
