//! What every call passes first: its key, a free place, and the limits on its body.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use axum::body::{Body, HttpBody};
use axum::extract::Request;
use baluster::{Caller, Error, Record};
use baluster_chat::json::{Json, ParseError};
use http::HeaderMap;
use http::header::{AUTHORIZATION, CONTENT_ENCODING};
use http_body_util::BodyExt;
use tokio::sync::OwnedSemaphorePermit;
use tokio::time::timeout;

use crate::Gateway;

/// How long a refused body is still read. Closing on a client that is sending loses it the refusal.
const LINGER: Duration = Duration::from_secs(2);

pub(crate) struct Admitted {
    pub(crate) caller: Option<Arc<Caller>>,
    /// Without the caller's key.
    pub(crate) headers: HeaderMap,
    pub(crate) body: Json,
    pub(crate) permit: OwnedSemaphorePermit,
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
        let admitted = self.read(head.headers, &mut body, record).await;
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
        mut headers: HeaderMap,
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
        let permit = Arc::clone(&self.0.calls).try_acquire_owned().map_err(|_| {
            Error::Overloaded(format!(
                "the gateway is at its max_concurrent_calls of {}; try again",
                limits.max_concurrent_calls
            ))
        })?;
        if headers.get(CONTENT_ENCODING).is_some_and(|encoding| encoding != "identity") {
            return Err(Error::InvalidRequest(
                "the request's body is compressed; send it with no content-encoding".into(),
            ));
        }
        let bytes = timeout(limits.client_timeout, collect(body, limits.max_body)).await.map_err(
            |_| {
                Error::InvalidRequest(format!(
                    "the request's body took longer than the client_timeout of {:?}",
                    limits.client_timeout
                ))
            },
        )??;
        let body = Json::parse(bytes).map_err(|problem| match problem {
            ParseError::TooManyValues => Error::TooLarge(format!("the request {problem}")),
            _ => Error::InvalidRequest(format!("the request {problem}")),
        })?;
        if !body.is_object() {
            return Err(Error::InvalidRequest("the request must be a JSON object".into()));
        }
        Ok(Admitted { caller, headers, body, permit })
    }
}

async fn collect(body: &mut Body, limit: usize) -> Result<Vec<u8>, Error> {
    let too_large =
        || Error::TooLarge(format!("the request's body is over the max_body of {limit} bytes"));
    let announced = usize::try_from(body.size_hint().lower())
        .ok()
        .filter(|length| *length <= limit)
        .ok_or_else(too_large)?;
    // An announcement alone must not claim much memory.
    let mut bytes = Vec::with_capacity(announced.min(1 << 20));
    while let Some(frame) = body.frame().await {
        let frame =
            frame.map_err(|_| Error::InvalidRequest("the request's body was cut off".into()))?;
        let Some(data) = frame.data_ref() else { continue };
        if bytes.len() + data.len() > limit {
            return Err(too_large());
        }
        bytes.extend_from_slice(data);
    }
    Ok(bytes)
}
