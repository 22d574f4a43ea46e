//! The whole pipeline, with native hooks or bundled plugins, and a provider that sends what the fuzzer says.

use std::sync::{Arc, LazyLock, Mutex};

use async_trait::async_trait;
use baluster::hooks::*;
use baluster::{Baluster, Error, PluginFault, Settings};
use baluster_chat::api::Api;
use baluster_chat::json::Json;
use baluster_chat::native::Native;
use baluster_chat::wire::*;
use baluster_http::{EventDecoder, ServerSentEvents, decode_events};
use futures_util::{StreamExt, TryStreamExt, stream};
use tokio::runtime::{Builder, Runtime};

pub(crate) const WORD: &str = "sécret";

pub(crate) static RUNTIME: LazyLock<Runtime> =
    LazyLock::new(|| Builder::new_current_thread().enable_all().build().unwrap());
/// The provider's next answer, in the chunks that it arrives in.
pub(crate) static ANSWER: Mutex<Vec<Vec<u8>>> = Mutex::new(Vec::new());

/// The request that the provider got last.
pub(crate) static RECEIVED: Mutex<Json> = Mutex::new(Json::Null);

static BALUSTER: LazyLock<Baluster> = LazyLock::new(|| {
    let builder = builder("").redactor("word", Fuzz);
    build(builder.answer_guardrail("word", Fuzz).tool_policy("first", Fuzz))
});

/// One model, whose provider sends [`ANSWER`], and any further settings.
pub(crate) fn builder(settings: &str) -> baluster::Builder {
    let model =
        "name = 'm', provider = 'fuzz', endpoint = 'http://127.0.0.1:1', allow_tools = true";
    let settings = Settings::from_toml(&format!("models = [{{ {model} }}]\n{settings}")).unwrap();
    let builder = Baluster::builder().settings(settings).provider(Fuzz);
    builder.secret("BALUSTER_MASK_KEY", "the key of the fuzzer")
}

pub(crate) fn build(builder: baluster::Builder) -> Baluster {
    RUNTIME.block_on(builder.build()).unwrap()
}

/// Sends a call through the native hooks.
pub(crate) fn call(api: &'static dyn Api, request: Json) -> Result<Json, Error> {
    call_through(&BALUSTER, api, request)
}

/// The buffered answer, or the one that the events assemble to.
pub(crate) fn call_through(
    baluster: &Baluster,
    api: &'static dyn Api,
    request: Json,
) -> Result<Json, Error> {
    let (model, record) = (&baluster.models()[0], baluster.open_record("fuzz"));
    let mut call = Call::new(api, request);
    // This stands for the path, in the APIs that have the streaming there.
    call.target.stream = call.body["stream"].is_true();
    RUNTIME.block_on(async {
        match model.send(call, &record).await?.body {
            Body::Whole(answer) => Ok(answer),
            Body::Stream(mut frames) => {
                let mut answer = Json::Null;
                while let Some(batch) = frames.try_next().await? {
                    batch.iter().for_each(|frame| _ = api.assemble(&mut answer, frame));
                }
                Ok(answer)
            }
        }
    })
}

pub(crate) struct Fuzz;

fn edits(index: usize, text: &str) -> impl Iterator<Item = Edit> {
    text.match_indices(WORD)
        .map(move |(at, _)| Edit::new(index, at..at + WORD.len(), "word", "\"x\""))
}

#[async_trait]
impl Redactor for Fuzz {
    async fn redact(
        &self,
        _: &CallInfo,
        segments: &[Segment<'_>],
    ) -> Result<Vec<Edit>, PluginFault> {
        Ok(segments
            .iter()
            .enumerate()
            .flat_map(|(index, segment)| edits(index, segment.text))
            .collect())
    }
}

#[async_trait]
impl AnswerGuardrail for Fuzz {
    fn reading(&self) -> Reading {
        Reading::Incremental
    }

    async fn check_answer(
        &self,
        _: &CallInfo,
        pieces: &[Piece<'_>],
    ) -> Result<Review, PluginFault> {
        let mut review = Review::default();
        for (index, text) in pieces.iter().map(|piece| piece.segment.text).enumerate() {
            review.edits.extend(edits(index, text));
            review.holds.extend(
                text.rfind('s').filter(|at| WORD.starts_with(&text[*at..])).map(|at| (index, at)),
            );
        }
        Ok(review)
    }
}

#[async_trait]
impl ToolPolicy for Fuzz {
    async fn judge_tools(
        &self,
        _: &CallInfo,
        _: &[OfferedTool],
        _: &[Segment<'_>],
    ) -> Result<Vec<Decision>, PluginFault> {
        Ok(vec![Decision::Allow])
    }
}

impl ProviderFactory for Fuzz {
    fn name(&self) -> &str {
        "fuzz"
    }

    fn create(&self, _: ProviderConfig) -> Result<Arc<dyn Provider>, Error> {
        Ok(Arc::new(Self))
    }
}

impl Provider for Fuzz {
    fn name(&self) -> Option<&str> {
        None
    }

    fn dialect(&self) -> &'static dyn Dialect {
        &Native
    }

    fn speaks(&self, _: &dyn Api) -> bool {
        true
    }
}

#[async_trait]
impl Service for Fuzz {
    async fn send(&self, call: Call) -> Result<Reply, Error> {
        assert_eq!(Json::parse(call.body.encode()).as_ref(), Ok(&call.body));
        RECEIVED.lock().unwrap().clone_from(&call.body);
        let chunks = ANSWER.lock().unwrap().clone();
        if !call.streams() {
            return Ok(Reply::new(Body::Whole(
                Json::parse(chunks.concat()).map_err(|_| Error::provider("is malformed"))?,
            )));
        }
        let chunks = stream::iter(chunks).then(async |chunk| {
            tokio::task::yield_now().await;
            Ok(chunk.into())
        });
        let decoder: Box<dyn EventDecoder> = match call.api.name() {
            "generate_content" => Box::new(baluster_gemini::JsonEvents::default()),
            "converse" => Box::new(baluster_bedrock::EventStream::default()),
            _ => Box::new(ServerSentEvents::default()),
        };
        Ok(Reply::new(Body::Stream(decode_events(decoder, call.api, chunks))))
    }
}
