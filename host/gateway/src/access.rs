//! Keeps web pages and other programs from spending the gateway's keys.
//!
//! A browser lets any page post to loopback, and says so in `Origin`. A page can also point its own
//! name at this machine, which shows in `Host`.

use std::net::IpAddr;

use axum::extract::Request;
use axum::response::{IntoResponse, Response};
use baluster::ServerSettings;
use futures_util::future::BoxFuture;
use http::header::{
    ACCESS_CONTROL_ALLOW_HEADERS, ACCESS_CONTROL_ALLOW_ORIGIN, ACCESS_CONTROL_EXPOSE_HEADERS,
    ACCESS_CONTROL_REQUEST_HEADERS, HOST, ORIGIN, VARY,
};
use http::request::Parts;
use http::uri::Authority;
use http::{HeaderValue, Method, StatusCode};

use crate::gateway::Gateway;
use crate::{respond, routes};

/// No public name server can answer for a name with one of these endings.
const PRIVATE_ENDINGS: [&str; 3] = [".internal", ".local", ".svc"];

/// Answers a request from the network.
pub(crate) fn respond(gateway: &Gateway, request: Request) -> BoxFuture<'static, Response> {
    Box::pin(check(gateway.clone(), request))
}

/// It comes before the routing, since it may change the path.
async fn check(gateway: Gateway, request: Request) -> Response {
    let (mut head, body) = request.into_parts();
    let (baluster, server) = (&gateway.0.baluster, gateway.0.baluster.settings().server());
    if gateway.1.as_ref().is_some_and(|admits| !admits(&mut head)) {
        return forbid("this gateway serves only the program that it was started for");
    }
    let needs_no_key = baluster.authenticate(None).is_ok();
    let is_probe = matches!(head.uri.path(), "/healthz" | "/readyz");
    if needs_no_key && !is_probe && !head.headers.get(HOST).is_none_or(|host| is_own(host, server))
    {
        return forbid(
            "with no callers, the gateway does not answer under this Host; call it as localhost, \
             or add the name to allowed_hosts under [server]",
        );
    }
    let origin = head.headers.get(ORIGIN).filter(|origin| !is_own_origin(origin, &head));
    let Some(origin) = origin.cloned() else {
        return routes::dispatch(&gateway, Request::from_parts(head, body)).await;
    };
    if !server.allowed_origins.iter().any(|allowed| origin == allowed) {
        return forbid("a web page may call only if allowed_origins under [server] has its Origin");
    }
    let mut response = if head.method == Method::OPTIONS {
        let asked = head.headers.remove(ACCESS_CONTROL_REQUEST_HEADERS);
        (StatusCode::NO_CONTENT, asked.map(|asked| [(ACCESS_CONTROL_ALLOW_HEADERS, asked)]), ())
            .into_response()
    } else {
        routes::dispatch(&gateway, Request::from_parts(head, body)).await
    };
    let headers = response.headers_mut();
    headers.insert(ACCESS_CONTROL_ALLOW_ORIGIN, origin);
    headers.insert(ACCESS_CONTROL_EXPOSE_HEADERS, HeaderValue::from_static("*"));
    headers.append(VARY, HeaderValue::from_static("origin"));
    response
}

/// The gateway serves no page, so no browser names its own address on loopback. Some MCP clients do.
fn is_own_origin(origin: &HeaderValue, head: &Parts) -> bool {
    let named = origin.to_str().unwrap_or_default().split_once("://").map(|(_, rest)| rest);
    let named = named.filter(|named| head.headers.get(HOST).is_some_and(|host| host == named));
    named.and_then(|it| it.parse::<Authority>().ok()).is_some_and(|it| is_loopback(it.host()))
}

fn address(name: &str) -> Option<IpAddr> {
    name.trim_matches(['[', ']']).parse().ok()
}

fn is_loopback(name: &str) -> bool {
    name == "localhost" || address(name).is_some_and(|it| it.is_loopback())
}

fn is_own(host: &HeaderValue, server: &ServerSettings) -> bool {
    let Ok(authority) = Authority::try_from(host.as_bytes()) else { return false };
    let name = authority.host().trim_end_matches('.').to_ascii_lowercase();
    let is_private = || {
        address(&name).is_some()
            || !name.contains('.')
            || PRIVATE_ENDINGS.iter().any(|it| name.ends_with(it))
    };
    is_loopback(&name)
        || server.allow_anonymous && is_private()
        || server.allowed_hosts.contains(&name)
}

fn forbid(problem: &str) -> Response {
    respond::refusal(StatusCode::FORBIDDEN, "permission_error", problem)
}
