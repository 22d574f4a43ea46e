//! `floor PORT UPSTREAM_PORT`: the least that a gateway in Rust can do. It parses both bodies and
//! writes them again, with hyper and serde_json, and guards nothing.

use std::env;

use bytes::Bytes;
use http_body_util::{BodyExt, Full};
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::{Request, Response, Uri};
use hyper_util::client::legacy::Client;
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::rt::{TokioExecutor, TokioIo};
use tokio::net::TcpListener;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

async fn rewritten(body: Incoming) -> anyhow::Result<Full<Bytes>> {
    let json: serde_json::Value = serde_json::from_slice(&body.collect().await?.to_bytes())?;
    Ok(serde_json::to_vec(&json)?.into())
}

async fn forward(
    client: Client<HttpConnector, Full<Bytes>>,
    upstream: Uri,
    request: Request<Incoming>,
) -> anyhow::Result<Response<Full<Bytes>>> {
    let request = Request::post(upstream).body(rewritten(request.into_body()).await?)?;
    let response = client.request(request).await?;
    Ok(Response::new(rewritten(response.into_body()).await?))
}

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let [_, port, upstream] = &Vec::from_iter(env::args())[..] else {
        anyhow::bail!("give the port to listen on, and that of the provider");
    };
    let upstream: Uri = format!("http://127.0.0.1:{upstream}/v1/chat/completions").parse()?;
    let mut connector = HttpConnector::new();
    connector.set_nodelay(true);
    let client = Client::builder(TokioExecutor::new()).build(connector);
    let listener = TcpListener::bind(format!("127.0.0.1:{port}")).await?;
    loop {
        let (stream, _) = listener.accept().await?;
        stream.set_nodelay(true)?;
        let (client, upstream) = (client.clone(), upstream.clone());
        let service = service_fn(move |request| forward(client.clone(), upstream.clone(), request));
        tokio::spawn(http1::Builder::new().serve_connection(TokioIo::new(stream), service));
    }
}
