//! The routes that reach a model.

use axum::extract::{Request, State};
use axum::response::Response;
use baluster::{Error, Model, Record};
use baluster_anthropic::Messages;
use baluster_chat::json::Json;
use baluster_chat::object;
use baluster_chat::wire::{Body, Call, Codec};
use baluster_openai::ChatCompletions;
use http::HeaderMap;
use opentelemetry::context::FutureExt;
use opentelemetry::propagation::{Extractor, TextMapPropagator};
use opentelemetry_sdk::propagation::TraceContextPropagator;

use crate::admission::Admitted;
use crate::{Gateway, respond};

pub(crate) async fn handle(
    gateway: Gateway,
    codec: &'static dyn Codec,
    counts_tokens: bool,
    request: Request,
) -> Response {
    let record =
        gateway.0.baluster.open_record(if counts_tokens { "count_tokens" } else { codec.name() });
    let response = call(&gateway, codec, counts_tokens, request, &record).await;
    respond::finish(response, codec, &record)
}

async fn call(
    gateway: &Gateway,
    codec: &'static dyn Codec,
    counts_tokens: bool,
    request: Request,
    record: &Record,
) -> Result<Response, Error> {
    let Admitted { caller, headers, body, place } = gateway.admit(request, record).await?;
    let mut call = Call::new(codec, body);
    (call.counts_tokens, call.info.caller) = (counts_tokens, caller);
    if let Some(id) = headers.get("x-baluster-prompt") {
        let prompt = str::from_utf8(id.as_bytes())
            .ok()
            .and_then(|id| gateway.0.baluster.prompt(id))
            .ok_or_else(|| {
                Error::InvalidRequest(
                    "x-baluster-prompt names no contract in prompt_dir; write it as NAME@VERSION"
                        .into(),
                )
            })?;
        call.body.set("model", prompt.model());
        call.instructions = Some(prompt.system().into());
        call.info.prompt = Some(prompt.identity().clone());
    }
    let lists = headers
        .get_all("x-baluster-confirmed-tools")
        .iter()
        .filter_map(|list| str::from_utf8(list.as_bytes()).ok());
    call.confirmed_tools =
        lists.flat_map(|list| list.split(',')).map(|name| name.trim().into()).collect();
    let parent = headers
        .contains_key("traceparent")
        .then(|| TraceContextPropagator::new().extract(&Headers(&headers)));
    call.headers = headers;

    let sending = choose(gateway, codec, &call.body["model"])?.send(call, record);
    let reply = match parent {
        Some(parent) => sending.with_context(parent).await,
        None => sending.await,
    }?;
    let mut response = match reply.body {
        Body::Whole(answer) => respond::json(answer.encode()),
        Body::Stream(frames) => respond::events(codec, frames, place),
    };
    response.headers_mut().extend(reply.headers);

    Ok(response)
}

/// The model that a request names, or the first that speaks its API.
fn choose<'a>(gateway: &'a Gateway, codec: &dyn Codec, named: &Json) -> Result<&'a Model, Error> {
    let candidates = || gateway.0.baluster.models().iter().filter(|model| model.speaks(codec));
    candidates().find(|model| named.is_null() || named.text() == model.name()).ok_or_else(|| {
        Error::ModelNotAllowed(match &candidates().map(Model::name).collect::<Vec<_>>()[..] {
            [] => "no configured model has a provider that speaks this route's API".into(),
            names => format!(
                "that model is not configured for this route; use one of {}",
                names.join(", ")
            ),
        })
    })
}

/// One list with the fields of both vendors, since they share the route.
pub(crate) async fn models(State(gateway): State<Gateway>, headers: HeaderMap) -> Response {
    if let Err(error) = gateway.authenticate(&headers) {
        let codec: &dyn Codec =
            if headers.contains_key("anthropic-version") { &Messages } else { &ChatCompletions };
        return respond::error(codec, &error);
    }
    let mut listed: Vec<Json> = Vec::new();
    for model in gateway.0.baluster.models() {
        if listed.iter().all(|other| other["id"].text() != model.name()) {
            listed.push(object! {
                "id": model.name(),
                "object": "model",
                "created": 0,
                "owned_by": model.provider_name(),
                "type": "model",
                "display_name": model.name(),
                "created_at": "1970-01-01T00:00:00Z",
            });
        }
    }
    let [first, last] =
        [listed.first(), listed.last()].map(|model| model.map(|model| model["id"].clone()));
    respond::json(object! {"object": "list", "data": listed, "has_more": false, "first_id": first, "last_id": last}.encode())
}

struct Headers<'a>(&'a HeaderMap);

impl Extractor for Headers<'_> {
    fn get(&self, name: &str) -> Option<&str> {
        self.0.get(name)?.to_str().ok()
    }

    fn keys(&self) -> Vec<&str> {
        self.0.keys().map(|name| name.as_str()).collect()
    }
}
