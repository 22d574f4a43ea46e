//! The service's routes.

use axum::Router;
use axum::extract::{Path, State};
use axum::http::header::{AUTHORIZATION, CONTENT_TYPE};
use axum::http::{HeaderMap, StatusCode};
use axum::response::IntoResponse;
use axum::routing::{get, post};
use baluster::Baluster;
use serde_json::json;

use super::events::Events;
use super::ledger::Ledger;

type Refusal = (StatusCode, String);

#[derive(Clone)]
pub(super) struct Api {
    pub(super) baluster: Baluster,
    pub(super) events: Events,
    pub(super) ledger: Ledger,
}

impl Api {
    pub(super) fn router(self) -> Router {
        Router::new()
            .route("/events/{event}", get(show))
            .route("/events/{event}/passes", post(start))
            .route("/metrics", get(metrics))
            .with_state(self)
    }

    /// With no callers configured, nobody passes.
    async fn admit(
        &self,
        headers: &HeaderMap,
        event: &str,
        needs_permission: bool,
    ) -> Result<(), Refusal> {
        let key =
            headers.get(AUTHORIZATION).and_then(|it| it.to_str().ok()?.strip_prefix("Bearer "));
        let caller = self.baluster.authenticate(key).ok().flatten();
        let caller = caller
            .ok_or((StatusCode::UNAUTHORIZED, "send a caller's key as a bearer token".into()))?;
        if needs_permission && caller.attributes.get("may_score").is_none_or(|it| it != "yes") {
            return Err((
                StatusCode::FORBIDDEN,
                "this caller lacks the attribute may_score = \"yes\"".into(),
            ));
        }
        let proposals = self.events.proposals(event).await;
        proposals.map(drop).map_err(|error| (StatusCode::NOT_FOUND, error.to_string()))
    }
}

fn unavailable(error: anyhow::Error) -> Refusal {
    (StatusCode::SERVICE_UNAVAILABLE, error.to_string())
}

async fn start(
    State(api): State<Api>,
    Path(event): Path<String>,
    headers: HeaderMap,
) -> Result<StatusCode, Refusal> {
    api.admit(&headers, &event, true).await?;
    if api.ledger.start(&event).await.map_err(unavailable)? {
        Ok(StatusCode::ACCEPTED)
    } else {
        Err((StatusCode::CONFLICT, "a pass of this event is queued or running".into()))
    }
}

async fn show(
    State(api): State<Api>,
    Path(event): Path<String>,
    headers: HeaderMap,
) -> Result<impl IntoResponse, Refusal> {
    api.admit(&headers, &event, false).await?;
    let state = api.ledger.state(&event).await.map_err(unavailable)?;
    let scores = api.ledger.scores(&event).await.map_err(unavailable)?;
    Ok((
        [(CONTENT_TYPE, "application/json")],
        json!({"state": state, "scores": scores}).to_string(),
    ))
}

async fn metrics(State(api): State<Api>) -> Result<String, Refusal> {
    let failed = api.ledger.failed_passes().await.map_err(unavailable)?;
    Ok(format!(
        "# TYPE talk_scoring_failed_passes_total counter\ntalk_scoring_failed_passes_total {failed}\n"
    ))
}
