//! The port that a host's code calls a model through.

use std::sync::Arc;

use async_trait::async_trait;
use futures_util::stream::{self, BoxStream, StreamExt};

use crate::{Answer, Error, Event, Request};

/// A streamed answer. It ends with [`Event::Done`] or an error. Dropping it cancels the call.
pub type EventStream = BoxStream<'static, Result<Event, Error>>;

/// Anything that answers requests: a governed model, a replay, or a host's own provider.
#[async_trait]
pub trait Client: Send + Sync {
    /// Waits for the whole answer. Dropping the future cancels the call.
    async fn complete(&self, request: &Request) -> Result<Answer, Error>;

    /// Opens a stream. A refusal of the request is returned here, not by the stream.
    async fn stream(&self, request: &Request) -> Result<EventStream, Error> {
        let events = self.complete(request).await?.into_events();
        Ok(stream::iter(events).map(Ok).boxed())
    }

    /// The provider's name for telemetry, if the client knows it.
    fn provider(&self) -> Option<&str> {
        None
    }
}

#[async_trait]
impl<C: Client + ?Sized> Client for Arc<C> {
    async fn complete(&self, request: &Request) -> Result<Answer, Error> {
        C::complete(self, request).await
    }

    async fn stream(&self, request: &Request) -> Result<EventStream, Error> {
        C::stream(self, request).await
    }

    fn provider(&self) -> Option<&str> {
        C::provider(self)
    }
}
