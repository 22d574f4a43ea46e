//! Every route.

use std::sync::atomic::Ordering::Relaxed;

use axum::Router;
use axum::extract::{Path, State};
use axum::routing::{MethodRouter, get, post};
use baluster_anthropic::Messages;
use baluster_chat::api::Operation::{self, Compact, CountTokens, Embed, Generate};
use baluster_chat::wire::Codec;
use baluster_openai::{ChatCompletions, Embeddings, Responses};
use http::StatusCode;
use http::header::CONTENT_TYPE;

use crate::calls::{self, Route};
use crate::gateway::Gateway;
use crate::{check, litellm, models, respond};

const AZURE: Option<&str> = Some("azure");

fn api(
    codec: &'static dyn Codec,
    operation: Operation,
    provider: Option<&'static str>,
) -> MethodRouter<Gateway> {
    post(move |State(gateway), request| {
        calls::handle(gateway, Route { codec, operation, provider, model: None }, request)
    })
}

/// A route that names its model in the path.
fn deployment(codec: &'static dyn Codec, operation: Operation) -> MethodRouter<Gateway> {
    post(move |State(gateway), Path(name), request| {
        calls::handle(
            gateway,
            Route { codec, operation, provider: AZURE, model: Some(name) },
            request,
        )
    })
}

/// OpenAI's routes, which Azure has under other prefixes.
fn openai(provider: Option<&'static str>) -> Router<Gateway> {
    Router::new()
        .route("/chat/completions", api(&ChatCompletions, Generate, provider))
        .route("/embeddings", api(&Embeddings, Embed, provider))
        .route("/responses", api(&Responses, Generate, provider))
        .route("/responses/input_tokens", api(&Responses, CountTokens, provider))
        .route("/responses/compact", api(&Responses, Compact, provider))
        .route("/models", get(models::list))
        .route("/models/{*name}", get(models::one))
}

pub(crate) fn router(gateway: &Gateway) -> Router {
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
        .nest("/v1", openai(None))
        .nest("/openai/v1", openai(AZURE))
        .nest("/openai", openai(AZURE))
        .route(
            "/openai/deployments/{name}/chat/completions",
            deployment(&ChatCompletions, Generate),
        )
        .route("/openai/deployments/{name}/embeddings", deployment(&Embeddings, Embed))
        .route("/v1/messages", api(&Messages, Generate, None))
        .route("/v1/messages/count_tokens", api(&Messages, CountTokens, None))
        .route("/v1/check", post(check::handle))
        .route("/beta/litellm_basic_guardrail_api", post(litellm::handle))
        .route("/healthz", get("ok\n"))
        .route("/readyz", get(ready))
        .route("/metrics", get(metrics))
        .fallback(respond::not_found)
        .method_not_allowed_fallback(respond::not_found)
        .with_state(gateway.clone())
}
