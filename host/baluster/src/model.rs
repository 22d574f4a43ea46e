//! One pinned, governed model.

use std::sync::Arc;

use async_trait::async_trait;
use baluster_chat::hooks::Kind;
use baluster_chat::json::Json;
use baluster_chat::wire::{Body, Call, Codec, Dialect, Frame, FrameNotes, Provider, Reply};
use futures_util::TryStreamExt;

use crate::boundary::Shared;
use crate::settings::ModelSettings;
use crate::stages::{self, Stage};
use crate::structured::Demand;
use crate::{Answer, Client, Error, Event, EventStream, Prompt, Record, Request};

/// A model behind the whole pipeline. Call it as a [`Client`]. Clones share everything.
#[derive(Clone)]
pub struct Model(Arc<Pipeline>);

struct Pipeline {
    shared: Arc<Shared>,
    settings: Arc<ModelSettings>,
    provider: Arc<dyn Provider>,
    provider_name: Arc<str>,
    stages: Box<dyn Stage>,
}

impl Model {
    pub(crate) fn new(
        shared: &Arc<Shared>,
        settings: &ModelSettings,
        provider: Arc<dyn Provider>,
    ) -> Self {
        let settings = Arc::new(settings.clone());
        let provider_name = provider.name().unwrap_or(&settings.provider).into();
        let stages = stages::assemble(shared, &settings, &provider);
        Self(Arc::new(Pipeline {
            shared: Arc::clone(shared),
            settings,
            provider,
            provider_name,
            stages,
        }))
    }

    /// The name that it is pinned to.
    pub fn name(&self) -> &str {
        &self.0.settings.name
    }

    /// Its provider's name.
    pub fn provider_name(&self) -> &str {
        &self.0.provider_name
    }

    /// Whether its provider takes calls in this API.
    pub fn speaks(&self, codec: &dyn Codec) -> bool {
        self.0.provider.speaks(codec)
    }

    /// Sends a call in its API's own JSON through the pipeline, as the gateway does.
    pub async fn send(&self, mut call: Call, record: &Record) -> Result<Reply, Error> {
        call.info.model = Some(Arc::clone(&self.0.settings.name));
        call.info.provider = Some(Arc::clone(&self.0.provider_name));
        record.report().info = call.info.clone();
        let sent = if self.speaks(call.codec) {
            self.0.stages.send(call, record).await
        } else {
            Err(Error::ModelNotAllowed("this model's provider does not speak that API".into()))
        };
        let mut reply = sent.inspect_err(|error| record.end(Err(error)))?;
        match reply.body {
            Body::Whole(_) => record.end(Ok(())),
            Body::Stream(mut frames) => {
                let record = record.clone();
                reply.body = Body::Stream(Box::pin(async_stream::try_stream! {
                    while let Some(batch) = frames.try_next().await.inspect_err(|error| record.end(Err(error)))? {
                        yield batch;
                    }
                    record.end(Ok(()));
                }));
            }
        }
        Ok(reply)
    }

    async fn open(&self, request: &Request, stream: bool) -> Result<(Body, Reader), Error> {
        let record = Record::new(&self.0.shared, "library");
        record.identify(request.caller.clone());
        let demand = request.schema.as_ref().map(Demand::new).transpose();
        let prepared = demand.and_then(|demand| Ok((self.encode(request, stream)?, demand)));
        let (call, demand) = prepared.inspect_err(|error| record.end(Err(error)))?;
        let reply = self.send(call, &record).await?;
        Ok((reply.body, Reader { dialect: self.0.provider.dialect(), demand, record }))
    }

    fn encode(&self, request: &Request, stream: bool) -> Result<Call, Error> {
        let dialect = self.0.provider.dialect();
        let mut call = Call::new(dialect, dialect.encode_request(request, &self.0.settings.cap)?);
        for (name, value) in &request.options {
            call.body.set(name, Json::from_serde(value)?);
        }
        call.body.set_some("model", request.model.as_ref());
        call.body.remove("stream");
        if stream {
            call.body.set("stream", true);
            dialect.ask_for_usage(&mut call.body);
        }
        call.confirmed_tools.clone_from(&request.confirmed_tools);
        call.info.caller.clone_from(&request.caller);
        call.info.prompt.clone_from(&request.prompt);
        match (&request.prompt, &request.instructions) {
            // A contract's text is spared redaction, so no other text may pass for it.
            (Some(stamp), instructions) => {
                let (model, system) = (request.model.as_deref(), instructions.as_deref());
                let contract = Prompt::new(
                    &stamp.name,
                    &stamp.version,
                    model.unwrap_or_default(),
                    system.unwrap_or_default(),
                );
                if contract.identity() != stamp {
                    let problem = "the request's model or instructions changed after its prompt contract was applied";
                    return Err(Error::InvalidRequest(problem.into()));
                }
                call.instructions.clone_from(instructions);
            }
            (None, Some(instructions)) => dialect.set_instructions(&mut call.body, instructions),
            (None, None) => {}
        }
        Ok(call)
    }
}

/// Turns a reply into the host's types.
struct Reader {
    dialect: &'static dyn Dialect,
    demand: Option<Demand>,
    record: Record,
}

impl Reader {
    fn answer(&self, body: &Json) -> Result<Answer, Error> {
        let checked = self.dialect.decode_answer(body).and_then(|mut answer| {
            // The schema is for the final answer, not for a turn that waits for tools.
            let demand = self.demand.as_ref().filter(|_| answer.finish != crate::Finish::ToolCalls);
            demand.map(|demand| demand.check(&answer)).transpose()?;
            (answer.adjustments, answer.cached) = (self.record.adjustments(), self.record.cached());
            Ok(answer)
        });
        checked.inspect_err(|error| self.record.end(Err(error)))
    }

    fn events(&self, frame: &mut Frame) -> Vec<Event> {
        let mut notes = FrameNotes::default();
        self.dialect.read_frame(frame, &mut notes);
        // With several choices, the answer is the first.
        let shown = notes.deltas.iter().filter(|delta| {
            !delta.text.is_empty() && (delta.channel.block == 0 || !self.dialect.interleaves())
        });
        let event = |delta: &baluster_chat::wire::Delta<'_>| match delta.kind {
            Kind::Text if delta.channel.field != "refusal" => {
                Some(Event::Text(delta.text.as_str().into()))
            }
            Kind::Reasoning | Kind::SignedReasoning => {
                Some(Event::Reasoning(delta.text.as_str().into()))
            }
            _ => None,
        };
        shown.filter_map(event).collect()
    }
}

fn wrong_form() -> Error {
    Error::provider("mistook a buffered call and a streamed one")
}

#[async_trait]
impl Client for Model {
    async fn complete(&self, request: &Request) -> Result<Answer, Error> {
        let (Body::Whole(body), reader) = self.open(request, false).await? else {
            return Err(wrong_form());
        };
        reader.answer(&body)
    }

    async fn stream(&self, request: &Request) -> Result<EventStream, Error> {
        let (Body::Stream(mut frames), reader) = self.open(request, true).await? else {
            return Err(wrong_form());
        };
        Ok(Box::pin(async_stream::try_stream! {
            let mut body = Json::Null;
            while let Some(batch) = frames.try_next().await? {
                for mut frame in batch {
                    reader.dialect.assemble(&mut body, &frame);
                    for event in reader.events(&mut frame) {
                        yield event;
                    }
                }
            }
            let answer = reader.answer(&body);
            // The call is audited before the host hears of its end.
            drop((frames, reader));
            yield Event::Done(answer?);
        }))
    }

    fn provider(&self) -> Option<&str> {
        Some(self.provider_name())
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
