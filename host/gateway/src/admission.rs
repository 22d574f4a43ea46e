//! What every call passes first: its key, the limits on its body, and a free place.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use axum::body::{Body, HttpBody};
use axum::extract::Request;
use baluster::{Caller, Error, Record};
use baluster_chat::json::Json;
use baluster_chat::wire::Lease;
use http::HeaderMap;
use http::header::{AUTHORIZATION, CONTENT_ENCODING};
use http::request::Parts;
use http_body_util::BodyExt;
use tokio::sync::OwnedSemaphorePermit;
use tokio::time::timeout;

use crate::connections::{Activity, Busy};
use crate::gateway::Gateway;
use crate::upload;

/// How long a refused body is still read. Closing on a client that is sending loses it the refusal.
const LINGER: Duration = Duration::from_secs(10);

pub(crate) struct Admitted {
    pub(crate) caller: Option<Arc<Caller>>,
    /// Without the caller's key.
    pub(crate) headers: HeaderMap,
    pub(crate) body: Json,
    pub(crate) permit: Permit,
}

/// What a call holds until its answer has been sent.
pub(crate) struct Permit {
    pub(crate) lease: Lease,
    _call: OwnedSemaphorePermit,
    _connection: Option<Busy>,
}

impl Gateway {
    pub(crate) fn authenticate(&self, headers: &HeaderMap) -> Result<Option<Arc<Caller>>, Error> {
        let text = |name: &str| headers.get(name)?.to_str().ok();
        let bearer = text("authorization").and_then(|value| value.split_once(' '));
        let bearer = bearer
            .filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"))
            .map(|(_, key)| key.trim());
        self.0
            .baluster
            .authenticate(bearer)
            .or_else(|_| self.0.baluster.authenticate(text("x-api-key")))
    }

    pub(crate) async fn admit(&self, request: Request, record: &Record) -> Result<Admitted, Error> {
        let (head, mut body) = request.into_parts();
        let admitted = self.read(head, &mut body, record).await;
        if admitted.is_err() && !body.is_end_stream() {
            tokio::spawn(timeout(
                LINGER,
                async move { while let Some(Ok(_)) = body.frame().await {} },
            ));
        }
        admitted
    }

    async fn read(
        &self,
        Parts { mut headers, mut extensions, .. }: Parts,
        body: &mut Body,
        record: &Record,
    ) -> Result<Admitted, Error> {
        let caller = self.authenticate(&headers)?;
        record.identify(caller.clone());
        headers.remove(AUTHORIZATION);
        headers.remove("x-api-key");

        let limits = self.0.baluster.settings().server();
        if self.0.draining.load(Relaxed) {
            return Err(Error::Overloaded("this gateway is shutting down; try again".into()));
        }
        let full = || {
            let most = limits.max_concurrent_calls;
            Error::Overloaded(format!(
                "the gateway is at its max_concurrent_calls of {most}; try again"
            ))
        };
        if self.0.calls.available_permits() == 0 {
            return Err(full());
        }
        if headers.get(CONTENT_ENCODING).is_some_and(|encoding| encoding != "identity") {
            let problem = "the request's body is compressed; send it with no content-encoding";
            return Err(Error::InvalidRequest(problem.into()));
        }
        // The place is taken only now, so that a body that trickles in keeps nobody out.
        let (body, lease) = upload::read(body, limits, &self.0.buffers).await?;
        let permit = Permit {
            lease,
            _call: Arc::clone(&self.0.calls).try_acquire_owned().map_err(|_| full())?,
            _connection: extensions.remove::<Activity>().map(Activity::busy),
        };
        Ok(Admitted { caller, headers, body, permit })
    }
}
