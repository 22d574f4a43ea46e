//! `GET /v1/models` and `/v1/models/NAME`. OpenAI, Anthropic and Gemini share these routes, so an
//! entry has the fields of all three.

use axum::extract::{Path, State};
use axum::response::Response;
use baluster::{Error, Model};
use baluster_anthropic::Messages;
use baluster_chat::json::Json;
use baluster_chat::object;
use baluster_chat::wire::Codec;
use baluster_openai::ChatCompletions;
use http::request::Parts;
use http::{HeaderMap, StatusCode};

use crate::gateway::Gateway;
use crate::identity::Identity;
use crate::respond;

pub(crate) async fn list(State(gateway): State<Gateway>, mut head: Parts) -> Response {
    let baluster = &gateway.0.baluster;
    let caller = match Identity::take(baluster, &mut head) {
        Ok(identity) => identity.caller,
        Err(error) => return refuse(&head.headers, &error),
    };
    let mut listed: Vec<Json> = Vec::new();
    // A client would send a family's pattern as a name.
    for model in baluster.current_models().iter().filter(|model| !model.is_family()) {
        let is_new = listed.iter().all(|other| other["id"].text() != model.name());
        if is_new && baluster.may_use(caller.as_deref(), model.name()) {
            listed.push(entry(model));
        }
    }
    let [first, last] =
        [listed.first(), listed.last()].map(|model| model.map(|model| model["id"].clone()));
    let key = if head.headers.contains_key("x-goog-api-client") { "models" } else { "data" };
    let list = object! {"object": "list", key: listed, "has_more": false, "first_id": first, "last_id": last};
    respond::json(list.encode())
}

pub(crate) async fn one(
    State(gateway): State<Gateway>,
    Path(name): Path<String>,
    mut head: Parts,
) -> Response {
    let baluster = &gateway.0.baluster;
    let (identity, headers) = (Identity::take(baluster, &mut head), head.headers);
    let usable = |it: Identity| {
        baluster.model(&name).filter(|_| baluster.may_use(it.caller.as_deref(), &name))
    };
    match identity.map(usable) {
        Err(error) => refuse(&headers, &error),
        Ok(Some(model)) => respond::json(entry(&model).encode()),
        Ok(None) => {
            let problem = "that model is not configured; /v1/models lists those that are";
            let mut response = refuse(&headers, &Error::ModelNotAllowed(problem.into()));
            *response.status_mut() = StatusCode::NOT_FOUND;
            response
        }
    }
}

fn entry(model: &Model) -> Json {
    object! {
        "id": model.name(),
        "object": "model",
        "created": 0,
        "owned_by": model.provider_name(),
        "type": "model",
        "name": format!("models/{}", model.name()),
        "display_name": model.name(),
        "created_at": "1970-01-01T00:00:00Z",
    }
}

fn refuse(headers: &HeaderMap, error: &Error) -> Response {
    let codec: &dyn Codec =
        if headers.contains_key("anthropic-version") { &Messages } else { &ChatCompletions };
    respond::error(codec, error)
}
