//! The service: any number of replicas that share their work through Valkey.

mod events;
mod ledger;
mod routes;
mod worker;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use baluster::Baluster;
use tokio::net::TcpListener;

use self::events::Events;
use self::ledger::Ledger;
use self::routes::Api;
use self::worker::Worker;
use crate::Scorer;

/// One replica.
pub struct Service {
    /// It knows the callers.
    pub baluster: Baluster,
    /// What scores.
    pub scorer: Arc<dyn Scorer + Send>,
    /// The folder with one `NAME.json` of proposals for each event.
    pub events: PathBuf,
    /// The address of Valkey, such as `redis://127.0.0.1:6379`.
    pub valkey: String,
    /// How often it looks for a pass that was cut off.
    pub sweep_every: Duration,
}

impl Service {
    /// Serves and works until the listener fails.
    pub async fn run(self, listener: TcpListener) -> anyhow::Result<()> {
        let (events, ledger) = (Events(self.events), Ledger::open(&self.valkey).await?);
        let worker = Worker { events: events.clone(), ledger: ledger.clone(), scorer: self.scorer };
        let router = Api { baluster: self.baluster, events, ledger }.router();
        tokio::select! {
            served = axum::serve(listener, router) => Ok(served?),
            never = worker.work() => match never {},
            never = worker.sweep(self.sweep_every) => match never {},
        }
    }
}
