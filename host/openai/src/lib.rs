//! Baluster's adapter for OpenAI and for servers that speak its APIs.
//!
//! Register [`OpenAi`], and set `provider = "openai"` on a model.

mod chat;
mod common;
mod responses;
mod tables;

use std::sync::Arc;

use async_trait::async_trait;
use baluster_chat::Error;
use baluster_chat::api::Operation;
use baluster_chat::wire::{
    Call, Codec, Dialect, Provider, ProviderConfig, ProviderFactory, Reply, Service,
};
use baluster_http::Transport;
use url::Url;

pub use chat::ChatCompletions;
pub use responses::Responses;

/// The factory for `provider = "openai"`.
#[derive(Clone, Copy, Debug, Default)]
pub struct OpenAi;

impl ProviderFactory for OpenAi {
    fn name(&self) -> &str {
        "openai"
    }

    fn create(&self, config: ProviderConfig) -> Result<Arc<dyn Provider>, Error> {
        let transport =
            Transport::new(config, "https://api.openai.com/v1", "authorization", "Bearer ")?;
        Ok(Arc::new(Connection(transport)))
    }
}

struct Connection(Transport);

#[async_trait]
impl Service for Connection {
    async fn send(&self, mut call: Call) -> Result<Reply, Error> {
        call.read_facts();
        let path = match (call.codec.name() == Responses.name(), call.operation) {
            (false, Operation::Generate) => "chat/completions",
            (true, Operation::Generate) => "responses",
            (true, Operation::CountTokens) => "responses/input_tokens",
            (true, Operation::Compact) => "responses/compact",
            _ => return Err(Error::InvalidRequest("this API has no such operation".into())),
        };
        self.0.post(path, &["openai-beta"], call).await
    }
}

impl Provider for Connection {
    fn name(&self) -> Option<&str> {
        Some("openai")
    }

    fn dialect(&self) -> &'static dyn Dialect {
        &ChatCompletions
    }

    fn speaks(&self, codec: &dyn Codec) -> bool {
        [ChatCompletions.name(), Responses.name()].contains(&codec.name())
    }

    fn performs(&self, operation: Operation) -> bool {
        matches!(operation, Operation::Generate | Operation::CountTokens | Operation::Compact)
    }

    fn endpoint(&self) -> Option<&Url> {
        Some(self.0.endpoint())
    }
}
