//! The console's own listener.

use std::io;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tokio::net::{TcpListener, lookup_host};
use tokio::sync::Semaphore;
use tokio::time::{sleep, timeout};

use crate::console::Console;
use crate::routes::router;

const MAX_CONNECTIONS: usize = 128;
/// A connection with no request for so long is closed.
const IDLE: Duration = Duration::from_secs(10);
/// So is any connection at this age. A browser then opens another.
const LONGEST_LIFE: Duration = Duration::from_secs(600);

/// Why the console does not listen.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ListenError {
    /// Anybody who reaches the address could read the audit log.
    #[error(
        "console.listen: {0} is open to other machines; listen on 127.0.0.1, or set key_sha256 \
         under [console] to the hash that `baluster key new console` prints"
    )]
    Exposed(SocketAddr),
    /// The address is malformed, taken or forbidden.
    #[error(
        "the console cannot listen on {0}: {1}; choose another host and port in console.listen"
    )]
    Unavailable(String, io::Error),
}

impl Console {
    /// Resolves `address`, and checks that it is safe to listen there.
    pub async fn resolve(&self, address: &str) -> Result<SocketAddr, ListenError> {
        let first = lookup_host(address).await.map(|mut found| found.next());
        match first.and_then(|first| first.ok_or(io::ErrorKind::NotFound.into())) {
            Ok(found) if found.ip().is_loopback() || self.key_hash().is_some() => Ok(found),
            Ok(found) => Err(ListenError::Exposed(found)),
            Err(error) => Err(ListenError::Unavailable(address.into(), error)),
        }
    }

    /// Listens on an address that [`Self::resolve`] accepts.
    pub async fn listen(&self, address: &str) -> Result<TcpListener, ListenError> {
        let bound = TcpListener::bind(self.resolve(address).await?).await;
        bound.map_err(|error| ListenError::Unavailable(address.into(), error))
    }

    /// Serves until it is dropped.
    pub async fn serve(self, listener: TcpListener) {
        let (router, places) = (router(self), Arc::new(Semaphore::new(MAX_CONNECTIONS)));
        let mut http = http1::Builder::new();
        http.timer(TokioTimer::new()).header_read_timeout(IDLE);
        while let Ok(place) = Arc::clone(&places).acquire_owned().await {
            let Ok((stream, _)) = listener.accept().await else {
                sleep(Duration::from_millis(100)).await;
                continue;
            };
            let service = TowerToHyperService::new(router.clone());
            let connection = http.serve_connection(TokioIo::new(stream), service);
            tokio::spawn(async move {
                _ = timeout(LONGEST_LIFE, connection).await;
                drop(place);
            });
        }
    }
}
