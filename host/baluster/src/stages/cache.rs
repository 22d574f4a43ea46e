//! Answers a request that has been answered before.

use std::sync::Arc;

use async_trait::async_trait;
use baluster_chat::json::Json;
use baluster_chat::wire::{Body, Call, Codec, Reply};
use futures_util::TryStreamExt;
use sha2::{Digest, Sha256};

use super::Stage;
use crate::settings::ModelSettings;
use crate::store::{KEY_PREFIX, Store, StoreError};
use crate::{Error, Finish, Record};

pub(super) struct Cache<S> {
    pub(super) inner: S,
    /// Absent if this model's answers are not cached.
    pub(super) store: Option<Arc<dyn Store>>,
    pub(super) model: Arc<ModelSettings>,
}

#[async_trait]
impl<S: Stage> Stage for Cache<S> {
    async fn send(&self, call: Call, record: &Record) -> Result<Reply, Error> {
        let Some(store) = self.store.as_ref().filter(|_| !call.counts_tokens) else {
            return self.inner.send(call, record).await;
        };
        let entry = Entry {
            store: Arc::clone(store),
            key: self.key(&call),
            codec: call.codec,
            record: record.clone(),
        };
        match store.get(&entry.key).await {
            Ok(stored) => {
                if let Some(answer) = stored
                    .and_then(|bytes| Json::parse(bytes).ok())
                    .filter(|answer| entry.is_complete(answer))
                {
                    record.report().cached = true;
                    return Ok(Reply::finished(&call, answer));
                }
            }
            Err(error) => {
                entry.skip(&error);
                return self.inner.send(call, record).await;
            }
        }

        let mut reply = self.inner.send(call, record).await?;
        match reply.body {
            Body::Whole(ref answer) => entry.keep(answer).await,
            Body::Stream(mut frames) => {
                reply.body = Body::Stream(Box::pin(async_stream::try_stream! {
                    let (mut answer, mut lossless) = (Json::Null, true);
                    while let Some(batch) = frames.try_next().await? {
                        lossless = lossless && batch.iter().all(|frame| entry.codec.assemble(&mut answer, frame));
                        yield batch;
                    }
                    if lossless {
                        entry.keep(&answer).await;
                    }
                }));
            }
        }
        Ok(reply)
    }
}

impl<S> Cache<S> {
    /// Buffered and streamed calls share a key.
    fn key(&self, call: &Call) -> String {
        let mut hash = Sha256::new();
        let mut add = |part: &[u8]| {
            hash.update((part.len() as u64).to_le_bytes());
            hash.update(part);
        };
        let endpoint = self.model.endpoint.as_ref().map_or("", url::Url::as_str);
        for part in [
            call.codec.name(),
            &self.model.provider,
            endpoint,
            call.info.caller_name().unwrap_or_default(),
        ] {
            add(part.as_bytes());
        }
        // These select features of an API, which may change the answer.
        for (name, value) in call.headers.iter().filter(|(name, _)| {
            name.as_str().ends_with("-beta")
                || name.as_str().ends_with("-version") && !name.as_str().starts_with("x-")
        }) {
            add(name.as_ref());
            add(value.as_bytes());
        }
        for (key, value) in
            call.body.members().filter(|(key, _)| !matches!(*key, "stream" | "stream_options"))
        {
            add(key.as_bytes());
            add(value.encode().as_bytes());
        }
        format!("{KEY_PREFIX}cache:{}", hex::encode(hash.finalize()))
    }
}

struct Entry {
    store: Arc<dyn Store>,
    key: String,
    codec: &'static dyn Codec,
    record: Record,
}

impl Entry {
    /// An answer that stopped at the output cap, or at a filter, is cut off.
    fn is_complete(&self, answer: &Json) -> bool {
        let finishes =
            self.codec.answer_facts(answer).map(|facts| facts.finishes).unwrap_or_default();
        !finishes.is_empty()
            && finishes.iter().all(|finish| matches!(finish, Finish::Stop | Finish::ToolCalls))
    }

    async fn keep(&self, answer: &Json) {
        let settings = &self.record.shared().settings;
        if self.is_complete(answer)
            && answer.encoded_len() <= settings.cache_size
            && let Err(error) =
                self.store.put(&self.key, answer.encode().into(), settings.cache_ttl).await
        {
            self.skip(&error);
        }
    }

    fn skip(&self, error: &StoreError) {
        self.record.shared().metrics.store_failures.add(1, &[]);
        tracing::warn!(%error, "the store is unavailable; the cache is skipped");
    }
}
