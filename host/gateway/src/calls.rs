//! The routes that reach a model.

use std::pin::pin;

use axum::extract::Request;
use axum::response::Response;
use baluster::{Baluster, Error, Record};
use baluster_chat::api::Operation;
use baluster_chat::wire::{Body, Call, CallRoute};
use http::HeaderMap;
use opentelemetry::context::FutureExt;
use opentelemetry::propagation::{Extractor, TextMapPropagator};
use opentelemetry::trace::TraceContextExt;
use opentelemetry_sdk::propagation::TraceContextPropagator;

use crate::admission::Admitted;
use crate::gateway::Gateway;
use crate::respond;

/// The base URL of a client in this process. No request from the network has this extension.
#[derive(Clone)]
pub(crate) struct ClientsEndpoint(pub(crate) url::Url);

pub(crate) async fn handle(gateway: &Gateway, route: CallRoute, request: Request) -> Response {
    let api = route.api;
    let record = gateway.0.baluster.open_record(match route.operation {
        Operation::CountTokens => "count_tokens",
        Operation::Compact => "compact",
        _ => api.name(),
    });
    let response = {
        // Pinned in place, since it is some kilobytes large.
        let calling = pin!(call(gateway, route, request, &record));
        tokio::select! {
            biased;
            response = calling => response,
            // The record gets no end, so the call is audited as canceled.
            error = gateway.cut_off() => Ok(respond::error(api, &error)),
        }
    };
    respond::finish(response, api, &record)
}

async fn call(
    gateway: &Gateway,
    route: CallRoute,
    request: Request,
    record: &Record,
) -> Result<Response, Error> {
    let baluster = &gateway.0.baluster;
    let endpoint = request.extensions().get().map(|ClientsEndpoint(url)| url.clone());
    let Admitted { identity, headers, body, permit } = gateway.admit(request, record).await?;
    let mut call = Call::new(route.api, body);
    call.operation = route.operation;
    call.target.stream |= route.streams;
    if let Some(name) = &route.model {
        call.set_model(name);
    }
    call.info.caller = identity.caller;
    call.confirmed_tools = confirmed_tools(&headers);
    apply_prompt(baluster, &headers, &mut call)?;
    let parent = headers
        .contains_key("traceparent")
        .then(|| TraceContextPropagator::new().extract(&Headers(&headers)));
    parent.iter().for_each(|parent| record.note_trace(parent.span().span_context()));
    call.client.headers = headers;
    call.client.login = identity.login;
    call.client.query = route.query;
    call.client.path_prefix = route.path_prefix;
    call.client.endpoint = endpoint;
    call.prepared.lease = permit.lease.clone();

    let model = baluster.route(&call, route.provider, record)?;
    if model.forwards_login() && !identity.has_own_header {
        return Err(Error::Unauthorized);
    }
    let sending = pin!(model.send(call, record));
    let reply = match parent {
        Some(parent) => sending.with_context(parent).await,
        None => sending.await,
    }?;
    let mut response = match reply.body {
        Body::Whole(answer) => respond::answer(answer.encode(), permit)?,
        Body::Stream(frames) => {
            respond::events(route.api, (route.writer)(), frames, permit, gateway.cut_off())
        }
    };
    response.headers_mut().extend(reply.headers);
    Ok(response)
}

fn confirmed_tools(headers: &HeaderMap) -> Vec<String> {
    let lists = headers.get_all("x-baluster-confirmed-tools").iter();
    let lists = lists.filter_map(|list| str::from_utf8(list.as_bytes()).ok());
    lists.flat_map(|list| list.split(',')).map(|name| name.trim().into()).collect()
}

fn apply_prompt(baluster: &Baluster, headers: &HeaderMap, call: &mut Call) -> Result<(), Error> {
    let Some(id) = headers.get("x-baluster-prompt") else { return Ok(()) };
    let prompt = str::from_utf8(id.as_bytes()).ok().and_then(|id| baluster.prompt(id));
    let problem = "x-baluster-prompt names no contract in prompt_dir; write it as NAME@VERSION";
    let prompt = prompt.ok_or_else(|| Error::InvalidRequest(problem.into()))?;
    call.set_model(prompt.model());
    call.instructions = Some(prompt.system().into());
    call.info.prompt = Some(prompt.identity().clone());
    Ok(())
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
