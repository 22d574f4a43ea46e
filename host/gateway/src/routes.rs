//! The gateway's own routes, and the way to those of the adapters.

use axum::extract::Request;
use axum::response::{IntoResponse, Response};
use baluster_chat::wire::Route;
use http::header::{CONTENT_TYPE, UPGRADE};
use http::request::Parts;
use http::{Method, StatusCode};

use crate::gateway::Gateway;
use crate::{calls, check, errands, litellm, mcp, models, respond};

/// So much of an unknown path is quoted in its error.
const MAX_PATH: usize = 200;

/// The rare routes are boxed, so that a call's future is no larger than a call needs.
pub(crate) async fn dispatch(gateway: &Gateway, request: Request) -> Response {
    let path = request.uri().path();
    if let Some(name) = path.strip_prefix("/mcp/").filter(|it| !it.is_empty() && !it.contains('/'))
    {
        return Box::pin(mcp::handle(gateway, name.to_owned(), request)).await;
    }
    match (request.method(), path) {
        (&Method::POST, "/v1/check") => Box::pin(check::handle(gateway, request)).await,
        (&Method::POST, "/beta/litellm_basic_guardrail_api") => {
            Box::pin(litellm::handle(gateway, request)).await
        }
        (&Method::GET | &Method::HEAD, "/healthz") => "ok\n".into_response(),
        (&Method::GET | &Method::HEAD, "/readyz") => readiness(gateway),
        (&Method::GET | &Method::HEAD, "/metrics") => {
            ([(CONTENT_TYPE, "text/plain; version=0.0.4")], (gateway.0.metrics)()).into_response()
        }
        _ => of_adapters(gateway, request).await,
    }
}

fn readiness(gateway: &Gateway) -> Response {
    if *gateway.0.draining.borrow() {
        return (StatusCode::SERVICE_UNAVAILABLE, "draining\n").into_response();
    }
    "ready\n".into_response()
}

async fn of_adapters(gateway: &Gateway, request: Request) -> Response {
    let (mut head, body) = request.into_parts();
    if let Some(errand) = errands::find(gateway, &head) {
        return Box::pin(errands::run(gateway, errand, head, body)).await;
    }
    let found = gateway.0.baluster.routes().rev().find_map(|routes| routes.find(&mut head));
    match found {
        Some(Route::Call(route)) => {
            calls::handle(gateway, route, Request::from_parts(head, body)).await
        }
        Some(Route::Models(route)) => models::handle(&gateway.0.baluster, &route, head),
        None => not_found(gateway, &head),
    }
}

fn not_found(gateway: &Gateway, head: &Parts) -> Response {
    let upgrade = head.headers.get(UPGRADE);
    // On any other status, some agents try the upgrade again and again before they fall back.
    if upgrade.is_some_and(|protocol| protocol.as_bytes().eq_ignore_ascii_case(b"websocket")) {
        let problem = "Baluster does not serve WebSockets; send the call as a POST";
        return respond::refusal(StatusCode::UPGRADE_REQUIRED, "not_found_error", problem);
    }
    let path = head.uri.path();
    let path = &path[..path.floor_char_boundary(MAX_PATH)];
    let meant = gateway.0.baluster.routes().rev().find_map(|routes| routes.split(path, ""));
    let advice = match meant.filter(|(_, route)| route != path) {
        Some((_, route)) => format!("correct the client's base URL, so that it calls {route}"),
        None => "call the provider directly for that route".into(),
    };
    let method = &head.method;
    let problem = format!(
        "Baluster does not govern {method} {path}, and proxies nothing uninspected; {advice}"
    );
    respond::refusal(StatusCode::NOT_FOUND, "not_found_error", &problem)
}
