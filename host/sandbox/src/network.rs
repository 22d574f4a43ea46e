//! The one place where an `http` grant is checked and used.

use std::sync::Arc;

use bytes::Bytes;
use http::header::{AUTHORIZATION, CONTENT_LENGTH, HOST};
use http_body_util::{BodyExt, Full, Limited};
use secrecy::ExposeSecret;
use url::Url;
use wasmtime_wasi_http::{
    DEFAULT_FORBIDDEN_HEADERS, Error, RequestOptions, WasiBody, WasiHttpHooks,
};

use crate::context::Context;
use crate::{HttpGrant, Note};

/// The most bytes in a request's or a response's body.
const MAX_BODY: usize = 8 << 20;
/// The most requests in one hook call.
const MAX_REQUESTS: usize = 16;

type Completion = Box<dyn Future<Output = Result<(), Error>> + Send>;
type Exchange = Result<(http::Response<WasiBody>, Completion), Error>;

pub(crate) fn client(grants: &[HttpGrant]) -> reqwest::Result<reqwest::Client> {
    let client = reqwest::Client::builder().redirect(reqwest::redirect::Policy::none());
    let uses_tls =
        grants.iter().any(|grant| grant.origin.ascii_serialization().starts_with("https"));
    if uses_tls { client } else { client.tls_certs_only([]) }.build()
}

/// One instance's way out.
pub(crate) struct Network {
    context: Arc<Context>,
    /// None while the plugin is being configured, before it is known whether it is a redactor.
    requests_left: usize,
    denied: bool,
}

impl Network {
    pub(crate) fn new(context: Arc<Context>) -> Self {
        Self { context, requests_left: 0, denied: false }
    }

    pub(crate) fn open(&mut self) {
        self.requests_left = MAX_REQUESTS;
    }

    /// For Baluster's own `http` interface. An error is a sentence for the plugin's author.
    pub(crate) async fn send(
        &mut self,
        mut request: http::Request<Bytes>,
    ) -> Result<http::Response<Bytes>, String> {
        let route = self.authorize(request.uri()).ok_or_else(|| {
            format!("the request is denied; a hook may send {MAX_REQUESTS}, to the origins in grants.http")
        })?;
        if request.body().len() > MAX_BODY {
            return Err(format!("the request's body is longer than {MAX_BODY} bytes"));
        }
        // `wasi:http` refuses these itself, and checks the length.
        for name in DEFAULT_FORBIDDEN_HEADERS.into_iter().chain([CONTENT_LENGTH]) {
            request.headers_mut().remove(name);
        }
        route.exchange(request).await.map_err(|error| match error {
            Error::ConnectionRefused => "the server cannot be reached".into(),
            Error::HttpResponseBodySize(_) => {
                format!("the response's body is longer than {MAX_BODY} bytes")
            }
            _ => "the connection ended before the response did".into(),
        })
    }

    fn authorize(&mut self, uri: &http::Uri) -> Option<Route> {
        let url = Url::parse(&uri.to_string()).ok()?;
        let Context { options, client, settings, .. } = &*self.context;
        let Some(grant) = options.http.iter().find(|grant| grant.origin == url.origin()) else {
            if let Some(listener) = &options.listener
                && !std::mem::replace(&mut self.denied, true)
            {
                let origin = url.origin().ascii_serialization();
                let line = format!("http = [{{ origin = \"{origin}\" }}]");
                listener(Note::Denied { line: &line, configured: settings.contains(&origin) });
            }
            return None;
        };
        self.requests_left = self.requests_left.checked_sub(1)?;
        Some(Route { client: client.clone()?, url, grant: grant.clone() })
    }
}

/// Where one request may go.
struct Route {
    client: reqwest::Client,
    url: Url,
    grant: HttpGrant,
}

impl Route {
    async fn exchange(self, request: http::Request<Bytes>) -> Result<http::Response<Bytes>, Error> {
        let (mut head, body) = request.into_parts();
        head.headers.remove(HOST);
        let mut outgoing = self.client.request(head.method, self.url);
        if let Some(bearer) = &self.grant.bearer {
            head.headers.remove(AUTHORIZATION);
            outgoing = outgoing.bearer_auth(bearer.expose_secret());
        }
        let response = outgoing.headers(head.headers).body(body).send().await;
        let response = response.map_err(|error| {
            if error.is_connect() { Error::ConnectionRefused } else { Error::ConnectionTerminated }
        })?;
        let (head, body) = http::Response::from(response).into_parts();
        let body = Limited::new(body, MAX_BODY).collect().await.map_err(|error| {
            if error.is::<http_body_util::LengthLimitError>() {
                Error::HttpResponseBodySize(Some(MAX_BODY as u64))
            } else {
                Error::ConnectionTerminated
            }
        })?;
        Ok(http::Response::from_parts(head, body.to_bytes()))
    }
}

impl WasiHttpHooks for Network {
    fn send_request(
        &mut self,
        request: http::Request<WasiBody>,
        _: Option<RequestOptions>,
        _: Completion,
    ) -> Box<dyn Future<Output = Exchange> + Send> {
        let authorized = self.authorize(request.uri());
        Box::new(async move {
            let route = authorized.ok_or(Error::HttpRequestDenied)?;
            let (head, body) = request.into_parts();
            let body = Limited::new(body, MAX_BODY).collect().await;
            let body = body.map_err(|_| Error::HttpRequestBodySize(Some(MAX_BODY as u64)))?;
            let response = route.exchange(http::Request::from_parts(head, body.to_bytes())).await?;
            let response =
                response.map(|body| Full::new(body).map_err(|never| match never {}).boxed_unsync());
            Ok((response, Box::new(async { Ok(()) }) as Completion))
        })
    }
}
