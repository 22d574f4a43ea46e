//! Posts JSON over `wasi:http`. The host checks the grant, adds the key and keeps the deadline.

use std::io::Write;

use baluster_sdk::Result;
use serde_json::Value;
use wasip2::http::outgoing_handler;
use wasip2::http::types::{Fields, Method, OutgoingBody, OutgoingRequest, Scheme};
use wasip2::io::streams::StreamError;

pub(crate) struct Endpoint {
    scheme: Scheme,
    authority: String,
    path: String,
}

impl Endpoint {
    pub(crate) fn parse(url: &str) -> Option<Self> {
        let (scheme, rest) = match url.trim_end_matches('/').split_once("://")? {
            ("http", rest) => (Scheme::Http, rest),
            ("https", rest) => (Scheme::Https, rest),
            _ => return None,
        };
        let (authority, path) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
        Some(Self { scheme, authority: authority.into(), path: path.into() })
    }

    pub(crate) fn post(&self, route: &str, json: &Value) -> Result<Value> {
        let headers = Fields::from_list(&[("content-type".into(), b"application/json".into())])?;
        let request = OutgoingRequest::new(headers);
        request
            .set_method(&Method::Post)
            .and(request.set_scheme(Some(&self.scheme)))
            .and(request.set_authority(Some(&self.authority)))
            .and(request.set_path_with_query(Some(&format!("{}{route}", self.path))))
            .map_err(|()| "the endpoint is not a valid URL")?;

        // The request starts first, or a long body would wait for a reader.
        let body = request.body().map_err(|()| "the request has no body")?;
        let pending = outgoing_handler::handle(request, None)?;
        let sent = send(body, json.to_string().as_bytes());
        pending.subscribe().block();
        let response = pending.get().and_then(Result::ok).ok_or("there is no response")??;
        sent?;
        if response.status() != 200 {
            return Err(format!("the judge answered with status {}", response.status()).into());
        }

        let body = response.consume().map_err(|()| "the response has no body")?;
        let stream = body.stream().map_err(|()| "the response has no body")?;
        let mut bytes = Vec::new();
        loop {
            match stream.blocking_read(64 << 10) {
                Ok(more) => bytes.extend(more),
                Err(StreamError::Closed) => return Ok(serde_json::from_slice(&bytes)?),
                Err(error) => return Err(error.into()),
            }
        }
    }
}

fn send(body: OutgoingBody, bytes: &[u8]) -> Result<()> {
    body.write().map_err(|()| "the request has no body")?.write_all(bytes)?;
    Ok(OutgoingBody::finish(body, None)?)
}
