//! A call on its way to a provider, and the provider at the end.

use std::sync::Arc;

use async_trait::async_trait;
use futures_util::stream::{self, BoxStream, StreamExt};
use http::HeaderMap;
use secrecy::SecretString;
use url::Url;

use super::any_api::AnyApi;
use super::codec::{Codec, Dialect};
use super::lease::Lease;
use crate::Error;
use crate::api::{Frame, Operation, Target};
use crate::hooks::CallInfo;
use crate::json::Json;

/// A request in its API's own JSON.
#[derive(Clone)]
#[non_exhaustive]
pub struct Call {
    /// The API.
    pub codec: &'static dyn Codec,
    /// The request.
    pub body: Json,
    /// The caller's headers. A provider forwards those that it knows, and never a key.
    pub headers: HeaderMap,
    /// The headers with the caller's own key or login. The pipeline empties it unless the model has
    /// `credentials = "caller"`.
    pub login: HeaderMap,
    /// What the model's `headers` and `forward_headers` add, for the provider to send.
    pub extra_headers: HeaderMap,
    /// The parameters of the caller's URL that the provider is to get, as `name=value&…`.
    pub query: Option<String>,
    /// The caller's path up to the model's name, in an API that is served under several.
    pub path_prefix: Option<String>,
    /// Where the caller's client was pointed, if it runs in this process. The pipeline empties it
    /// unless the model has `credentials = "caller"` and no endpoint of its own.
    pub endpoint: Option<Url>,
    /// What it asks the provider to do.
    pub operation: Operation,
    /// The same as [`Operation::CountTokens`]. The pipeline keeps the two in step.
    #[deprecated(note = "use `operation`")]
    pub counts_tokens: bool,
    /// The model and the streaming. The pipeline fills it in, unless the API has them in its path.
    pub target: Target,
    /// A prompt contract's text, until the guardrails have seen it and put it in the body.
    pub instructions: Option<String>,
    /// The tools that a person has confirmed for this very request.
    pub confirmed_tools: Vec<String>,
    /// Who asks what of whom.
    pub info: CallInfo,
    /// The most output tokens that can come, once the pipeline has capped them.
    pub output_limit: u64,
    /// When the whole call must be over.
    pub deadline: Option<std::time::Instant>,
    /// Its share of the memory, which must grow before its answer is read.
    pub lease: Lease,
}

#[allow(deprecated)]
impl Call {
    /// A call with no caller or prompt.
    pub fn new(codec: &'static dyn Codec, body: Json) -> Self {
        Self {
            codec,
            body,
            headers: HeaderMap::new(),
            login: HeaderMap::new(),
            extra_headers: HeaderMap::new(),
            query: None,
            path_prefix: None,
            endpoint: None,
            operation: Operation::Generate,
            counts_tokens: false,
            target: Target::default(),
            instructions: None,
            confirmed_tools: Vec::new(),
            info: CallInfo::default(),
            output_limit: 0,
            deadline: None,
            lease: Lease::default(),
        }
    }

    /// The API that it is written in.
    pub fn api(&self) -> AnyApi {
        AnyApi::new(self.codec)
    }

    /// Whether it asks for a stream.
    pub fn streams(&self) -> bool {
        self.stated().1.stream
    }

    /// Brings `operation` and `target` up to date with what its maker has set since [`Self::new`].
    pub fn read_facts(&mut self) {
        (self.operation, self.target) = self.stated();
        self.counts_tokens = self.operation == Operation::CountTokens;
    }

    fn stated(&self) -> (Operation, Target) {
        let operation = if self.counts_tokens { Operation::CountTokens } else { self.operation };
        let mut target = self.target.clone();
        self.api().read_target(&self.body, &mut target);
        target.stream &= operation.writes_an_answer();
        (operation, target)
    }
}

/// A stream of events, in the batches in which they arrived. An empty batch is a sign of life.
/// It ends after a complete answer or an error.
pub type Frames = BoxStream<'static, Result<Vec<Frame>, Error>>;

/// An answer in its API's own JSON.
pub enum Body {
    /// Buffered.
    Whole(Json),
    /// Streamed.
    Stream(Frames),
}

/// What a provider sends back.
#[non_exhaustive]
pub struct Reply {
    /// The answer.
    pub body: Body,
    /// The provider's headers that the caller should get.
    pub headers: HeaderMap,
}

impl Reply {
    /// A reply with no headers.
    pub fn new(body: Body) -> Self {
        Self { body, headers: HeaderMap::new() }
    }

    /// A finished answer, streamed if the call asks for that.
    pub fn finished(call: &Call, answer: Json) -> Self {
        Self::new(if call.streams() {
            Body::Stream(stream::iter([Ok(call.api().replay(&answer))]).boxed())
        } else {
            Body::Whole(answer)
        })
    }
}

/// Something that answers calls.
#[async_trait]
pub trait Service: Send + Sync {
    /// Dropping the future, or the stream in the reply, cancels the call.
    async fn send(&self, call: Call) -> Result<Reply, Error>;
}

/// The service at the end of a pipeline.
pub trait Provider: Service {
    /// Its name for telemetry, if it knows it.
    fn name(&self) -> Option<&str>;

    /// The API that a host's requests are written in.
    fn dialect(&self) -> &'static dyn Dialect;

    /// Whether it takes calls in this API.
    fn speaks(&self, codec: &dyn Codec) -> bool {
        codec.name() == self.dialect().name()
    }

    /// Whether it can do this. A provider that says so must look at [`Call::operation`].
    fn performs(&self, operation: Operation) -> bool {
        matches!(operation, Operation::Generate | Operation::CountTokens)
    }

    /// Where it sends them.
    fn endpoint(&self) -> Option<&Url> {
        None
    }

    /// A warning, if its endpoint looks like a mistake.
    fn doubt_about_endpoint(&self) -> Option<&'static str> {
        None
    }
}

/// What an adapter crate contributes.
pub trait ProviderFactory: Send + Sync {
    /// The value of `provider` that selects it, in lower case.
    fn name(&self) -> &str;

    /// Whether such a provider finds credentials in its environment, and so needs no key.
    fn finds_credentials(&self, _config: &ProviderConfig) -> bool {
        false
    }

    /// Makes the provider for one model.
    fn create(&self, config: ProviderConfig) -> Result<Arc<dyn Provider>, Error>;
}

/// One model's connection settings.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct ProviderConfig {
    /// Absent for the vendor's own service.
    pub endpoint: Option<Url>,
    /// May be absent with an endpoint.
    pub api_key: Option<SecretString>,
    /// How often a call that failed before any output is tried again.
    pub retries: u32,
    /// The version of the API, for the providers that ask for one.
    pub api_version: Option<String>,
    /// The cloud's region.
    pub region: Option<String>,
    /// The cloud's project.
    pub project: Option<String>,
    /// Each call brings its own [`login`](Call::login), so no other credentials may be used.
    pub forwards_login: bool,
    /// What a host hands to the transport, such as its own HTTP client.
    pub extensions: http::Extensions,
}
