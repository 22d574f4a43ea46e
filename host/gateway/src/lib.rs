//! HTTP routes over governed models: an OpenAI or Anthropic client needs only a new base URL.
//!
//! Nothing is proxied uninspected. A route that the gateway does not govern is a 404.

mod admission;
mod calls;
mod check;
mod litellm;
mod respond;
mod server;
mod stall;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use axum::Router;
use axum::extract::State;
use axum::routing::{get, post};
use baluster::Baluster;
use baluster_anthropic::Messages;
use baluster_openai::{ChatCompletions, Responses};
use http::StatusCode;
use http::header::CONTENT_TYPE;
use tokio::sync::Semaphore;

pub use server::ListenError;

/// The gateway of one deployment. Clones share its limits.
#[derive(Clone)]
pub struct Gateway(Arc<Shared>);

struct Shared {
    baluster: Baluster,
    calls: Arc<Semaphore>,
    draining: AtomicBool,
    metrics: Box<dyn Fn() -> String + Send + Sync>,
}

impl Gateway {
    /// `metrics` renders the page at `/metrics`, in Prometheus's text format.
    pub fn new(baluster: Baluster, metrics: impl Fn() -> String + Send + Sync + 'static) -> Self {
        let calls = Arc::new(Semaphore::new(baluster.settings().server().max_concurrent_calls));
        Self(Arc::new(Shared {
            baluster,
            calls,
            draining: AtomicBool::new(false),
            metrics: Box::new(metrics),
        }))
    }

    fn router(&self) -> Router {
        let api = |codec, counts_tokens| {
            post(move |State(gateway), request| {
                calls::handle(gateway, codec, counts_tokens, request)
            })
        };
        let metrics = async |State(gateway): State<Self>| {
            ([(CONTENT_TYPE, "text/plain; version=0.0.4")], (gateway.0.metrics)())
        };
        let ready = async |State(gateway): State<Self>| {
            if gateway.0.draining.load(Relaxed) {
                (StatusCode::SERVICE_UNAVAILABLE, "draining\n")
            } else {
                (StatusCode::OK, "ready\n")
            }
        };
        Router::new()
            .route("/v1/chat/completions", api(&ChatCompletions, false))
            .route("/v1/responses", api(&Responses, false))
            .route("/v1/messages", api(&Messages, false))
            .route("/v1/messages/count_tokens", api(&Messages, true))
            .route("/v1/models", get(calls::models))
            .route("/v1/check", post(check::handle))
            .route("/beta/litellm_basic_guardrail_api", post(litellm::handle))
            .route("/healthz", get("ok\n"))
            .route("/readyz", get(ready))
            .route("/metrics", get(metrics))
            .fallback(respond::not_found)
            .method_not_allowed_fallback(respond::not_found)
            .with_state(self.clone())
    }
}
