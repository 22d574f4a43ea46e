//! A client's message on the first line, and the server's bytes after it: the client gets JSON.

use std::sync::LazyLock;

use axum::http::Request;
use baluster_chat::json::Json;
use baluster_gateway::{Gateway, InProcess};
use futures_util::StreamExt;

use crate::peer;
use crate::rig::{Fuzz, RUNTIME, build, builder};

static GATEWAY: LazyLock<InProcess> = LazyLock::new(|| {
    let server =
        format!("mcp_servers = [{{ name = 's', url = '{}', timeout = '1s' }}]", *peer::URL);
    let builder = builder(&server).redactor("word", Fuzz).answer_guardrail("word", Fuzz);
    Gateway::new(build(builder.tool_policy("first", Fuzz)), String::new).in_process()
});

pub(crate) fn run(data: &[u8]) {
    let (message, reply) = data.split_at(data.iter().position(|it| *it == b'\n').unwrap_or(0));
    *peer::REPLY.lock().unwrap() = reply.trim_ascii_start().into();
    let request = Request::post("/mcp/s").body(message.into()).unwrap();
    let gateway = &*GATEWAY;
    let body = RUNTIME.block_on(async {
        let chunks = gateway.respond(request).await.into_body();
        chunks.map(Vec::from).concat().await
    });
    let body = String::from_utf8(body).unwrap();
    let events = body.split('\n').filter_map(|line| line.strip_prefix("data:"));
    for json in events.chain(body.starts_with(['{', '[']).then_some(&*body)) {
        assert!(json.trim().is_empty() || Json::parse(json).is_ok(), "{body}");
    }
}
