//! Accepts connections, and drains them when asked to stop.

use std::io;
use std::net::SocketAddr;
use std::pin::pin;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::server::graceful::{GracefulShutdown, Watcher};
use hyper_util::service::TowerToHyperService;
use tokio::net::{TcpListener, TcpSocket, lookup_host};
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};

use crate::gateway::Gateway;
use crate::routes::router;
use crate::write_timeout::WriteTimeout;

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
}

impl Gateway {
    /// Resolves `address`, and checks that it is safe to listen there.
    pub async fn resolve(&self, address: &str) -> Result<SocketAddr, ListenError> {
        let found = lookup_host(address)
            .await
            .and_then(|mut all| all.next().ok_or(io::ErrorKind::NotFound.into()));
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
        let bind = || {
            let socket = if found.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
            socket.set_reuseaddr(cfg!(unix))?;
            socket.bind(found)?;
            socket.listen(4096)
        };
        bind().map_err(|error| ListenError::Unavailable(address.into(), error))
    }

    /// Serves until `stop` resolves. Running calls then have `drain_timeout` to finish, while new
    /// ones and `/readyz` get a 503. Every call has been audited when this returns.
    pub async fn serve(&self, listener: TcpListener, stop: impl Future<Output = ()>) {
        let (mut connections, graceful) = (JoinSet::new(), GracefulShutdown::new());
        self.accept(&listener, &mut connections, || Some(graceful.watcher()), stop).await;

        self.0.draining.store(true, Relaxed);
        tracing::info!("draining");
        let drained =
            timeout(self.0.baluster.settings().server().drain_timeout, graceful.shutdown());
        self.accept(&listener, &mut connections, || None, async { _ = drained.await }).await;
        connections.shutdown().await;
        _ = timeout(Duration::from_secs(5), self.0.baluster.settled()).await;
    }

    async fn accept(
        &self,
        listener: &TcpListener,
        connections: &mut JoinSet<()>,
        watcher: impl Fn() -> Option<Watcher>,
        until: impl Future<Output = ()>,
    ) {
        let (limit, router) = (self.0.baluster.settings().server().client_timeout, router(self));
        let mut http = http1::Builder::new();
        http.timer(TokioTimer::new()).header_read_timeout(limit);
        let mut until = pin!(until);
        loop {
            let accepted = tokio::select! {
                () = &mut until => return,
                Some(_) = connections.join_next() => continue,
                accepted = listener.accept() => accepted,
            };
            let stream = match accepted {
                Ok((stream, _)) => stream,
                Err(error) => {
                    tracing::warn!(%error, "a connection could not be accepted");
                    sleep(Duration::from_millis(100)).await;
                    continue;
                }
            };
            _ = stream.set_nodelay(true);
            let stream = TokioIo::new(WriteTimeout::new(stream, limit));
            let (connection, watcher) = (
                http.serve_connection(stream, TowerToHyperService::new(router.clone())),
                watcher(),
            );
            // A client that breaks its connection is no fault of the gateway.
            connections.spawn(async move {
                _ = match watcher {
                    Some(watcher) => watcher.watch(connection).await,
                    None => connection.await,
                };
            });
        }
    }
}
