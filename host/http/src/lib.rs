//! The HTTP transport that provider adapters share: one POST with bounded retries, and an answer
//! that is complete, well formed and within its limit, or else an error.

mod events;
mod limit;
mod retry;

use std::error::Error as _;

use baluster_chat::json::Json;
use baluster_chat::wire::{Body, Call, Lease, ProviderConfig, Purpose, Reply};
use baluster_chat::{Error, ProviderError};
use futures_util::StreamExt;
use http::header::CONTENT_TYPE;
use http::{HeaderMap, HeaderName, HeaderValue};
use secrecy::{ExposeSecret, SecretString};
use url::Url;

pub use events::decode_events;
pub use limit::MAX_ANSWER;

use crate::limit::oversized;

const MAX_ERROR_BODY: usize = 1 << 20;
/// A shorter one is a dummy, such as `x`, and replacing it would garble an error.
const SHORTEST_LOGIN: usize = 8;

/// A connection pool to one provider.
#[derive(Debug)]
pub struct Transport {
    client: reqwest::Client,
    base: Url,
    key: Option<SecretString>,
    credentials: HeaderMap,
    retries: u32,
}

impl Transport {
    /// Connects to the configured endpoint, or else `default_endpoint`. The key is sent in
    /// `key_header`, after `key_prefix`.
    pub fn new(
        config: ProviderConfig,
        default_endpoint: &str,
        key_header: &'static str,
        key_prefix: &str,
    ) -> Result<Self, Error> {
        let unusable = |problem: &str| Error::provider(format!("cannot be set up: {problem}"));
        let base = config.endpoint.map_or_else(|| default_endpoint.parse(), Ok);
        let mut credentials = HeaderMap::new();
        if let Some(key) = &config.api_key {
            let mut value =
                HeaderValue::try_from(format!("{key_prefix}{}", key.expose_secret()))
                    .map_err(|_| unusable("its key holds a line break or control character"))?;
            value.set_sensitive(true);
            credentials.insert(HeaderName::from_static(key_header), value);
        }
        let base: Url = base.map_err(|error| unusable(&error.to_string()))?;
        let mut client = reqwest::Client::builder()
            // A redirect would carry the request to a host that nobody configured.
            .redirect(reqwest::redirect::Policy::none())
            .user_agent(concat!("baluster/", env!("CARGO_PKG_VERSION")));
        if base.scheme() == "http" {
            // Loading the system's certificates takes milliseconds, and a bare container has none.
            client = client.tls_certs_only([]);
        }
        let client = client.build().map_err(|error| unusable(&causes(&error)))?;
        Ok(Self { client, base, key: config.api_key, credentials, retries: config.retries })
    }

    /// The endpoint.
    pub fn endpoint(&self) -> &Url {
        &self.base
    }

    /// Posts a call to `path` below the endpoint, with those of its headers that are `forwarded`.
    pub async fn post(
        &self,
        path: &str,
        forwarded: &[&'static str],
        mut call: Call,
    ) -> Result<Reply, Error> {
        call.read_facts();
        let mut url = self.base.clone();
        url.set_path(&format!("{}/{path}", self.base.path().trim_end_matches('/')));
        if let Some(query) = &call.query {
            url.query_pairs_mut().extend_pairs(url::form_urlencoded::parse(query.as_bytes()));
        }
        let mut headers = self.credentials.clone();
        headers.extend(call.login.clone());
        headers.insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
        for &name in forwarded {
            for value in call.headers.get_all(name) {
                headers.append(name, value.clone());
            }
        }
        headers.extend(std::mem::take(&mut call.extra_headers));
        let retries = if retry::is_clients_retry(&call.headers) { 0 } else { self.retries };
        let (api, streams) = (call.api(), call.target.stream);
        let Call { codec, body, login, operation, deadline, lease, .. } = call;
        let encoded = bytes::Bytes::from(body.encode());
        drop(body);

        let attempt = || {
            self.attempt(
                self.client.post(url.clone()).headers(headers.clone()).body(encoded.clone()),
                &login,
            )
        };
        let response = retry::send(attempt, retries, deadline).await?;
        // The request has been let go, and its share of the memory is now the answer's.
        drop(encoded);
        lease.resize(0, Purpose::Answer)?;
        let headers = relayed(response.headers());
        let mut reply = Reply::new(if streams {
            let chunks = response.bytes_stream().map(move |chunk| {
                let chunk = chunk.map_err(|error| broken("broke off its stream", error))?;
                lease.resize(lease.bytes() + chunk.len(), Purpose::Answer).map(|()| chunk)
            });
            Body::Stream(decode_events(codec, chunks))
        } else {
            let answer = Json::parse(read(response, MAX_ANSWER, &lease).await?)
                .map_err(|problem| Error::provider(format!("sent an answer that {problem}")))?;
            if operation.runs_the_model() {
                api.answer_facts(&answer)?;
            }
            Body::Whole(answer)
        });
        reply.headers = headers;
        Ok(reply)
    }

    async fn attempt(
        &self,
        request: reqwest::RequestBuilder,
        login: &HeaderMap,
    ) -> Result<reqwest::Response, ProviderError> {
        match request.send().await {
            Ok(response) if response.status().is_success() => Ok(response),
            Ok(response) => Err(self.refusal(response, login).await),
            Err(error) if error.is_connect() => {
                let mut error = broken("could not be reached", error);
                error.problem += "; check the model's endpoint, and that its server runs";
                error.unserved = true;
                Err(error)
            }
            Err(error) => Err(broken("dropped the connection without an answer", error)),
        }
    }

    async fn refusal(&self, response: reqwest::Response, login: &HeaderMap) -> ProviderError {
        let (status, mut headers) = (response.status(), relayed(response.headers()));
        if status.is_redirection() {
            retry::forbid(&mut headers);
        }
        let mut error = ProviderError::new(format!("answered with status {}", status.as_u16()));
        if status == reqwest::StatusCode::NOT_FOUND || status.is_redirection() {
            error.problem += "; check the model's name and endpoint";
        }
        if status.is_client_error() || status.is_server_error() {
            error.status = status;
        }
        let body = read(response, MAX_ERROR_BODY, &Lease::default()).await.unwrap_or_default();
        let mut body = String::from_utf8_lossy(&body).into_owned();
        // Some servers quote the key that they reject.
        let callers = login.values().filter_map(|value| value.to_str().ok()?.rsplit(' ').next());
        let callers = callers.filter(|key| key.len() >= SHORTEST_LOGIN);
        for key in self.key.iter().map(ExposeSecret::expose_secret).chain(callers) {
            body = body.replace(key, "[redacted-key]");
        }
        error.body = Json::parse(body).ok().filter(|body| body.is_object() || body[0].is_object());
        // A proxy that gave up waiting says nothing of what the model behind it did.
        (error.headers, error.unserved) = (headers, !matches!(status.as_u16(), 504 | 524));
        error
    }
}

async fn read(
    mut response: reqwest::Response,
    limit: usize,
    lease: &Lease,
) -> Result<Vec<u8>, Error> {
    let mut body = Vec::new();
    while let Some(chunk) =
        response.chunk().await.map_err(|error| broken("broke off its answer", error))?
    {
        if body.len() + chunk.len() > limit {
            return Err(oversized());
        }
        lease.resize(Lease::COPIES * (body.len() + chunk.len()), Purpose::Answer)?;
        body.extend_from_slice(&chunk);
    }
    Ok(body)
}

/// The headers that clients use to pace themselves and to report a fault.
fn relayed(headers: &HeaderMap) -> HeaderMap {
    let wanted = |name: &str| {
        name.contains("ratelimit-")
            || matches!(
                name,
                "retry-after" | "retry-after-ms" | "x-should-retry" | "request-id" | "x-request-id"
            )
            || name.starts_with("openai-")
                && !matches!(name, "openai-organization" | "openai-project")
    };
    let kept = headers.iter().filter(|(name, _)| wanted(name.as_str()));
    kept.map(|(name, value)| (name.clone(), value.clone())).collect()
}

fn broken(what: &str, error: reqwest::Error) -> ProviderError {
    // The URL may hold a credential.
    ProviderError::new(format!("{what}: {}", causes(&error.without_url())))
}

fn causes(error: &reqwest::Error) -> String {
    let root = std::iter::successors(error.source(), |cause| (*cause).source()).last();
    root.map_or_else(|| error.to_string(), ToString::to_string)
}
