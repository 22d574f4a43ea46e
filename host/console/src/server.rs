//! The console's own listener.

use std::io;
use std::net::SocketAddr;
use std::time::Duration;

use axum::extract::Request;
use baluster_gateway::listener::{self, Server};
use futures_util::FutureExt;
use tokio::net::TcpListener;
use tower_service::Service;

use crate::console::Console;
use crate::routes::router;

const MAX_CONNECTIONS: usize = 128;
/// A connection with no request for so long is closed.
const IDLE: Duration = Duration::from_secs(10);

/// Why the console does not listen.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ListenError {
    /// Anybody who reaches the address could read the audit log.
    #[error(
        "console.listen: {0} is open to other machines; listen on 127.0.0.1, or set key_sha256 \
         under [console] to the hash that `baluster key new --console` prints"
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
        match listener::resolve(address).await {
            Ok(found) if found.ip().is_loopback() || self.key_hash().is_some() => Ok(found),
            Ok(found) => Err(ListenError::Exposed(found)),
            Err(error) => Err(ListenError::Unavailable(address.into(), error)),
        }
    }

    /// Listens on an address that [`Self::resolve`] accepts.
    pub async fn listen(&self, address: &str) -> Result<TcpListener, ListenError> {
        let bound = listener::bind(self.resolve(address).await?);
        bound.map_err(|error| ListenError::Unavailable(address.into(), error))
    }

    /// Serves until it is dropped.
    pub async fn serve(self, listener: TcpListener) {
        let router = router(self);
        let routes = move |request: Request| router.clone().call(request).map(|Ok(it)| it).boxed();
        Server::new(listener, routes, MAX_CONNECTIONS, IDLE).accept(std::future::pending()).await;
    }
}
