//! A server on loopback that gives every request the reply which the fuzzer has chosen.

use std::sync::{LazyLock, Mutex};

use axum::Router;
use axum::body::Bytes;
use tokio::net::TcpListener;

use crate::rig::RUNTIME;

pub(crate) static REPLY: Mutex<Vec<u8>> = Mutex::new(Vec::new());

pub(crate) static URL: LazyLock<String> = LazyLock::new(|| {
    let listener = RUNTIME.block_on(TcpListener::bind("127.0.0.1:0")).unwrap();
    let url = format!("http://{}/", listener.local_addr().unwrap());
    let reply = async |_request: Bytes| {
        let reply = REPLY.lock().unwrap().clone();
        let is_stream = reply.starts_with(b"data:");
        (
            [("content-type", if is_stream { "text/event-stream" } else { "application/json" })],
            reply,
        )
    };
    RUNTIME.spawn(axum::serve(listener, Router::new().fallback(reply)).into_future());
    url
});
