//! The routes that reach a model.

use axum::extract::Request;
use axum::response::Response;
use baluster::{Error, Record};
use baluster_chat::api::Operation;
use baluster_chat::wire::{Body, Call, Codec};
use http::HeaderMap;
use opentelemetry::context::FutureExt;
use opentelemetry::propagation::{Extractor, TextMapPropagator};
use opentelemetry_sdk::propagation::TraceContextPropagator;

use crate::admission::Admitted;
use crate::framing::Framing;
use crate::gateway::Gateway;
use crate::respond;

/// Only a request from this process can have it.
#[derive(Clone)]
pub(crate) struct ClientsEndpoint(pub(crate) url::Url);

/// What a route says about its calls.
#[derive(Clone)]
pub(crate) struct Route {
    pub(crate) codec: &'static dyn Codec,
    pub(crate) operation: Operation,
    /// The provider whose own paths these are.
    pub(crate) provider: Option<&'static str>,
    /// The model that its path names, which wins over the body's.
    pub(crate) model: Option<String>,
    pub(crate) path_prefix: Option<String>,
    /// Its path asks for a stream.
    pub(crate) streams: bool,
    pub(crate) framing: Framing,
}

impl Route {
    /// A route whose path says nothing more.
    pub(crate) fn new(codec: &'static dyn Codec, operation: Operation) -> Self {
        let (provider, model, path_prefix) = (None, None, None);
        let (streams, framing) = (false, Framing::ServerSent);
        Self { codec, operation, provider, model, path_prefix, streams, framing }
    }
}

pub(crate) async fn handle(gateway: Gateway, route: Route, request: Request) -> Response {
    let Route { codec, operation, .. } = route;
    let record = gateway.0.baluster.open_record(match operation {
        Operation::CountTokens => "count_tokens",
        Operation::Compact => "compact",
        _ => codec.name(),
    });
    let response = tokio::select! {
        biased;
        response = call(&gateway, route, request, &record) => response,
        // The record gets no end, so the call is audited as canceled.
        error = gateway.cut_off() => Ok(respond::error(codec, &error)),
    };
    respond::finish(response, codec, &record)
}

async fn call(
    gateway: &Gateway,
    Route { codec, operation, provider, model, path_prefix, streams, framing }: Route,
    request: Request,
    record: &Record,
) -> Result<Response, Error> {
    // Anthropic's clients select its beta routes with this. Any other parameter may hold text or a key.
    let beta =
        request.uri().query().is_some_and(|query| query.split('&').any(|it| it == "beta=true"));
    let endpoint = request.extensions().get().map(|ClientsEndpoint(url)| url.clone());
    let Admitted { identity, headers, body, permit } = gateway.admit(request, record).await?;
    let mut call = Call::new(codec, body);
    (call.operation, call.info.caller, call.login) = (operation, identity.caller, identity.login);
    call.query = beta.then(|| "beta=true".into());
    (call.endpoint, call.path_prefix, call.target.stream) = (endpoint, path_prefix, streams);
    call.lease = permit.lease.clone();
    call.read_facts();
    if model.is_some() {
        call.target.model = model;
        call.api().write_target(&mut call.body, &call.target);
    }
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
        call.target.model = Some(prompt.model().into());
        call.api().write_target(&mut call.body, &call.target);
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

    let model = gateway.0.baluster.route(&call, provider, record)?;
    if model.forwards_login() && !identity.has_own_header {
        return Err(Error::Unauthorized);
    }
    let sending = model.send(call, record);
    let reply = match parent {
        Some(parent) => sending.with_context(parent).await,
        None => sending.await,
    }?;
    let mut response = match reply.body {
        Body::Whole(answer) => respond::answer(answer.encode(), permit)?,
        Body::Stream(frames) => respond::events(codec, framing, frames, permit, gateway.cut_off()),
    };
    response.headers_mut().extend(reply.headers);

    Ok(response)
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
