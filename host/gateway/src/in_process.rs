//! The gateway's routes with no listener, for a host in another language.

use axum::body::{Body, Bytes};
use futures_util::stream::BoxStream;
use futures_util::{StreamExt, future};
use http::{Request, Response, Uri};
use url::Url;

use crate::calls::ClientsEndpoint;
use crate::gateway::Gateway;
use crate::routes;

/// Answers HTTP requests that are made in this process.
#[derive(Clone)]
pub struct InProcess(Gateway);

impl Gateway {
    /// Its routes, with no listener.
    pub fn in_process(&self) -> InProcess {
        InProcess(self.clone())
    }
}

impl InProcess {
    /// The request has the whole URL that its client called. A model with `credentials = "caller"`
    /// and no endpoint of its own sends the call to that client's base URL.
    ///
    /// Dropping the future, or the response's body, cancels the call.
    pub async fn respond(
        &self,
        mut request: Request<Vec<u8>>,
    ) -> Response<BoxStream<'static, Bytes>> {
        // A URL that is no route stays as it is, and is refused.
        if let Some((endpoint, route)) = self.split(request.uri()) {
            *request.uri_mut() = route;
            request.extensions_mut().insert(ClientsEndpoint(endpoint));
        }
        let response = Box::pin(routes::dispatch(&self.0, request.map(Body::from))).await;
        // No route's body fails. An error in a stream is one of its events.
        response.map(|body| body.into_data_stream().filter_map(|it| future::ready(it.ok())).boxed())
    }

    /// A client's base URL, and the route that it has called below that.
    fn split(&self, url: &Uri) -> Option<(Url, Uri)> {
        let query = url.query().unwrap_or_default();
        let (base, route) =
            self.0.0.baluster.routes().rev().find_map(|it| it.split(url.path(), query))?;
        let endpoint = format!("{}://{}{base}", url.scheme_str()?, url.authority()?);
        Some((endpoint.parse().ok()?, format!("{route}?{query}").parse().ok()?))
    }
}
