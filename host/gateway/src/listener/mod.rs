//! Accepts HTTP connections within limits, for the gateway and for the console.

mod connections;
mod streams;
mod write_timeout;

use std::convert::Infallible;
use std::io;
use std::net::SocketAddr;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use axum::body::Body;
use axum::response::Response;
use futures_util::future::BoxFuture;
use http::header::HOST;
use http::{HeaderValue, Request, StatusCode, Version};
use hyper::body::Incoming;
use hyper::service::service_fn;
use hyper_util::rt::{TokioExecutor, TokioIo, TokioTimer};
use hyper_util::server::conn::auto;
use hyper_util::server::graceful::GracefulShutdown;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpListener, TcpSocket, TcpStream, lookup_host};
use tokio::sync::Semaphore;
use tokio::time::{sleep, timeout};

use self::connections::Connections;
pub(crate) use self::connections::{Activity, Busy};
use self::streams::Streams;
use self::write_timeout::WriteTimeout;
use crate::respond;
use crate::tls::Tls;

/// The most bytes in a request's line and headers, which is also what a connection buffers.
const MAX_HEADERS: usize = 64 << 10;
/// The most requests that one connection of HTTP/2 has open.
const MAX_STREAMS: u32 = 100;

type Answering = BoxFuture<'static, Response>;
type Routes = Arc<dyn Fn(Request<Body>) -> Answering + Send + Sync>;

/// A connection, with or without TLS.
trait Socket: AsyncRead + AsyncWrite + Send + Unpin {}

impl<T: AsyncRead + AsyncWrite + Send + Unpin> Socket for T {}

/// The first address of a host and port.
pub async fn resolve(address: &str) -> io::Result<SocketAddr> {
    lookup_host(address).await?.next().ok_or(io::ErrorKind::NotFound.into())
}

/// Listens with a backlog that takes a burst of clients.
pub fn bind(address: SocketAddr) -> io::Result<TcpListener> {
    let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
    socket.set_reuseaddr(cfg!(unix))?;
    socket.bind(address)?;
    socket.listen(4096)
}

/// Serves routes on a socket.
pub struct Server {
    listener: TcpListener,
    routes: Routes,
    connections: Connections,
    /// The streams that connections of HTTP/2 may have beyond their first, as many as connections.
    spare_streams: Arc<Semaphore>,
    /// How long a client may take to send its headers, or to read more of an answer.
    patience: Duration,
    pub(crate) tls: Option<Tls>,
    /// While it is present, new connections can be asked to close after their requests.
    pub(crate) graceful: Option<GracefulShutdown>,
}

impl Server {
    /// A further connection takes the place of the one that has been idle longest.
    pub fn new(
        listener: TcpListener,
        routes: impl Fn(Request<Body>) -> Answering + Send + Sync + 'static,
        max_connections: usize,
        patience: Duration,
    ) -> Self {
        let routes = Arc::new(routes);
        let connections = Connections::new(max_connections);
        let spare_streams = Arc::new(Semaphore::new(max_connections));
        Self { listener, routes, connections, spare_streams, patience, tls: None, graceful: None }
    }

    /// Accepts connections until `stop` resolves. They stay open until this is dropped.
    pub async fn accept(&mut self, stop: impl Future<Output = ()>) {
        let mut stop = pin!(stop);
        loop {
            let accepted = tokio::select! {
                () = &mut stop => return,
                Some(()) = self.connections.closed() => continue,
                accepted = self.listener.accept() => accepted,
            };
            match accepted {
                Ok((stream, _)) => self.serve(stream),
                Err(error) => {
                    tracing::warn!(%error, "a connection could not be accepted");
                    sleep(Duration::from_millis(100)).await;
                }
            }
        }
    }

    pub(crate) async fn close(self) {
        self.connections.close_all().await;
    }

    fn serve(&mut self, stream: TcpStream) {
        _ = stream.set_nodelay(true);
        let activity = Activity::default();
        let carried = activity.clone();
        let routes = Arc::clone(&self.routes);
        let streams = Streams::new();
        let (counted, spare) = (streams.clone(), Arc::clone(&self.spare_streams));
        let service = service_fn(move |mut request: Request<Incoming>| {
            carried.touch();
            request.extensions_mut().insert(carried.clone());
            respond_to(routes.clone(), request.map(Body::new), counted.clone(), Arc::clone(&spare))
        });
        let patience = self.patience;
        let tls = self.tls.as_ref().map(Tls::acceptor);
        let watcher = self.graceful.as_ref().map(GracefulShutdown::watcher);
        // A client that breaks its connection is no fault of the server.
        self.connections.add(activity, async move {
            let stream = WriteTimeout::new(stream, patience);
            let stream: Box<dyn Socket> = match tls {
                Some(tls) => match timeout(patience, Box::pin(tls.accept(stream))).await {
                    Ok(Ok(stream)) => Box::new(stream),
                    _ => return,
                },
                None => Box::new(stream),
            };
            let http = protocols(patience);
            let connection = http.serve_connection(TokioIo::new(stream), service);
            let served = async {
                match watcher {
                    Some(watcher) => watcher.watch(connection).await,
                    None => connection.await,
                }
            };
            tokio::select! {
                _ = served => {}
                () = streams.neglected(patience) => {}
            }
        });
    }
}

fn protocols(patience: Duration) -> auto::Builder<TokioExecutor> {
    let mut http = auto::Builder::new(TokioExecutor::new());
    http.http1().timer(TokioTimer::new()).header_read_timeout(patience).max_buf_size(MAX_HEADERS);
    http.http2()
        .timer(TokioTimer::new())
        .max_concurrent_streams(MAX_STREAMS)
        .max_header_list_size(MAX_HEADERS as u32)
        .max_send_buf_size(MAX_HEADERS)
        .initial_stream_window_size(2 * MAX_HEADERS as u32)
        .initial_connection_window_size(4 * MAX_HEADERS as u32);
    http
}

async fn respond_to(
    routes: Routes,
    mut request: Request<Body>,
    streams: Streams,
    spare: Arc<Semaphore>,
) -> Result<Response, Infallible> {
    if request.version() != Version::HTTP_2 {
        streams.exempt();
        return Ok(routes(request).await);
    }
    let Some(stream) = streams.open(&spare) else {
        let problem = "the gateway has as many requests open as max_connections allows; try again";
        return Ok(respond::refusal(StatusCode::SERVICE_UNAVAILABLE, "overloaded_error", problem));
    };
    // HTTP/2 names the host in the URL, and the checks of access read the header.
    if let Some(Ok(host)) = request.uri().authority().map(|it| HeaderValue::try_from(it.as_str())) {
        request.headers_mut().insert(HOST, host);
    }
    Ok(routes(request).await.map(|body| stream.watch(body)))
}
