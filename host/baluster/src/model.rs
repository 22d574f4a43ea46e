//! One pinned, governed model.

use std::sync::Arc;

use baluster_chat::Error;
use baluster_chat::wire::{Call, Codec, Reply};

use crate::pipeline::Pipeline;
use crate::record::{Record, Records};

/// A model behind the whole pipeline. Call it as a [`Client`](crate::Client). Clones share everything.
#[derive(Clone)]
pub struct Model {
    pub(crate) pipeline: Arc<Pipeline>,
    pub(crate) records: Arc<Records>,
    provider_name: Arc<str>,
}

impl Model {
    pub(crate) fn new(pipeline: Pipeline, records: Arc<Records>) -> Self {
        let provider_name = pipeline.provider.name().unwrap_or(&pipeline.model.provider).into();
        Self { pipeline: Arc::new(pipeline), records, provider_name }
    }

    /// The name that it is pinned to.
    pub fn name(&self) -> &str {
        &self.pipeline.model.name
    }

    /// Its provider's name.
    pub fn provider_name(&self) -> &str {
        &self.provider_name
    }

    /// Whether its provider takes calls in this API.
    pub fn speaks(&self, codec: &dyn Codec) -> bool {
        self.pipeline.provider.speaks(codec)
    }

    /// Sends a call in its API's own JSON through the pipeline, as the gateway does.
    pub async fn send(&self, mut call: Call, record: &Record) -> Result<Reply, Error> {
        call.info.model = Some(Arc::clone(&self.pipeline.model.name));
        call.info.provider = Some(Arc::clone(&self.provider_name));
        record.report().info = call.info.clone();
        if !self.speaks(call.codec) || !self.pipeline.provider.performs(call.operation) {
            let error =
                Error::ModelNotAllowed("this model's provider does not speak that API".into());
            record.end(Err(&error));
            return Err(error);
        }
        self.pipeline.send(call, record).await
    }
}

impl std::fmt::Debug for Model {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Model")
            .field("name", &self.name())
            .field("provider", &self.provider_name())
            .finish()
    }
}
