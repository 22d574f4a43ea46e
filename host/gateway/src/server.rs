//! Listens for the gateway, and drains its calls when asked to stop.

use std::io;
use std::net::SocketAddr;
use std::pin::pin;
use std::time::Duration;

use hyper_util::server::graceful::GracefulShutdown;
use tokio::net::TcpListener;
use tokio::time::timeout;

use crate::access;
use crate::gateway::Gateway;
use crate::listener::{self, Server};

/// How long the calls that are cut off have to tell their clients.
const LAST_WORDS: Duration = Duration::from_secs(1);

/// Why the gateway does not listen.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ListenError {
    /// Anybody who reaches the address could spend the providers' keys.
    #[error(
        "server.listen: {0} is open to other machines and no callers are configured; add one \
         (see `baluster key new`), listen on 127.0.0.1, or set allow_anonymous = true under [server]"
    )]
    Exposed(SocketAddr),
    /// The address is malformed, taken or forbidden.
    #[error(
        "cannot listen on {0}: {1}; choose another host and port with --listen or server.listen"
    )]
    Unavailable(String, io::Error),
    /// The certificate or its key cannot be used.
    #[error("{0}")]
    Tls(String),
    /// An MCP server's token or lock file cannot be used.
    #[error("{0}")]
    Mcp(String),
}

impl Gateway {
    /// Resolves `address`, and checks that it is safe to listen there.
    pub async fn resolve(&self, address: &str) -> Result<SocketAddr, ListenError> {
        self.0.tls.as_ref().map_err(|problem| ListenError::Tls(problem.clone()))?;
        self.0.mcp.as_ref().map_err(|problem| ListenError::Mcp(problem.clone()))?;
        let found = listener::resolve(address).await;
        let found = found.map_err(|error| ListenError::Unavailable(address.into(), error))?;
        let baluster = &self.0.baluster;
        let anonymous = baluster.authenticate(None).is_ok();
        if anonymous && !found.ip().is_loopback() && !baluster.settings().server().allow_anonymous {
            return Err(ListenError::Exposed(found));
        }
        Ok(found)
    }

    /// Listens on an address that [`Self::resolve`] accepts.
    pub async fn listen(&self, address: &str) -> Result<TcpListener, ListenError> {
        let found = self.resolve(address).await?;
        listener::bind(found).map_err(|error| ListenError::Unavailable(address.into(), error))
    }

    /// Serves until `stop` resolves. Running calls then have `drain_timeout` to finish, while new
    /// ones and `/readyz` get a 503. Every call has been audited when this returns.
    pub async fn serve(&self, listener: TcpListener, stop: impl Future<Output = ()>) {
        let settings = self.0.baluster.settings().server();
        let (Ok(tls), Ok(mcp)) = (self.0.tls.clone(), &self.0.mcp) else { return };
        let gateway = self.clone();
        let routes = move |request| access::respond(&gateway, request);
        let mut server =
            Server::new(listener, routes, settings.max_connections, settings.client_timeout);
        server.tls = tls;
        server.graceful = Some(GracefulShutdown::new());
        tokio::select! {
            () = server.accept(stop) => {}
            () = mcp.expire() => {}
        }

        self.0.draining.send_replace(true);
        tracing::info!("draining");
        let graceful = server.graceful.take().unwrap_or_default();
        let drain = async {
            let mut drained = pin!(graceful.shutdown());
            if timeout(settings.drain_timeout, &mut drained).await.is_err() {
                self.0.out_of_time.send_replace(true);
                _ = timeout(LAST_WORDS, drained).await;
            }
        };
        server.accept(drain).await;
        server.close().await;
        mcp.close().await;
        _ = timeout(Duration::from_secs(5), self.0.baluster.settled()).await;
    }
}
