//! The gateway's routes with no listener, for a host in another language.

use axum::Router;
use axum::body::{Body, Bytes};
use futures_util::stream::BoxStream;
use futures_util::{StreamExt, future};
use http::{Request, Response};
use hyper::service::Service;
use hyper_util::service::TowerToHyperService;
use url::Url;

use crate::calls::ClientsEndpoint;
use crate::gateway::Gateway;
use crate::routes::router;

/// Answers HTTP requests that are made in this process.
#[derive(Clone)]
pub struct InProcess(TowerToHyperService<Router>);

impl Gateway {
    /// Its routes, with no listener.
    pub fn in_process(&self) -> InProcess {
        InProcess(TowerToHyperService::new(router(self)))
    }
}

impl InProcess {
    /// `endpoint` is the base URL that the request's client has. A model with `credentials =
    /// "caller"` and no endpoint of its own sends the call there.
    ///
    /// Dropping the future, or the response's body, cancels the call.
    pub async fn respond(
        &self,
        mut request: Request<Vec<u8>>,
        endpoint: Option<Url>,
    ) -> Response<BoxStream<'static, Bytes>> {
        if let Some(endpoint) = endpoint {
            request.extensions_mut().insert(ClientsEndpoint(endpoint));
        }
        let Ok(response) = self.0.call(request.map(Body::from)).await;
        // No route's body fails. An error in a stream is one of its events.
        response.map(|body| body.into_data_stream().filter_map(|it| future::ready(it.ok())).boxed())
    }
}
