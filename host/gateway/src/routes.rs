//! Every route.

use std::sync::atomic::Ordering::Relaxed;

use axum::Router;
use axum::extract::State;
use axum::routing::{get, post};
use baluster_anthropic::Messages;
use baluster_chat::api::Operation::{Compact, CountTokens, Generate};
use baluster_openai::{ChatCompletions, Responses};
use http::StatusCode;
use http::header::CONTENT_TYPE;

use crate::gateway::Gateway;
use crate::{calls, check, litellm, models, respond};

pub(crate) fn router(gateway: &Gateway) -> Router {
    let api = |codec, operation| {
        post(move |State(gateway), request| calls::handle(gateway, codec, operation, request))
    };
    let metrics = async |State(gateway): State<Gateway>| {
        ([(CONTENT_TYPE, "text/plain; version=0.0.4")], (gateway.0.metrics)())
    };
    let ready = async |State(gateway): State<Gateway>| {
        if gateway.0.draining.load(Relaxed) {
            (StatusCode::SERVICE_UNAVAILABLE, "draining\n")
        } else {
            (StatusCode::OK, "ready\n")
        }
    };
    Router::new()
        .route("/v1/chat/completions", api(&ChatCompletions, Generate))
        .route("/v1/responses", api(&Responses, Generate))
        .route("/v1/responses/input_tokens", api(&Responses, CountTokens))
        .route("/v1/responses/compact", api(&Responses, Compact))
        .route("/v1/messages", api(&Messages, Generate))
        .route("/v1/messages/count_tokens", api(&Messages, CountTokens))
        .route("/v1/models", get(models::list))
        .route("/v1/models/{*name}", get(models::one))
        .route("/v1/check", post(check::handle))
        .route("/beta/litellm_basic_guardrail_api", post(litellm::handle))
        .route("/healthz", get("ok\n"))
        .route("/readyz", get(ready))
        .route("/metrics", get(metrics))
        .fallback(respond::not_found)
        .method_not_allowed_fallback(respond::not_found)
        .with_state(gateway.clone())
}
