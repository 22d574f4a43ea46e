//! Embeddings, as the pipeline sees them: texts go up, and no text, tool or stream comes back.

use baluster_chat::api::{
    Answers, Api, Contents, EventNotes, Facts, Field, Frame, ModelCall, Origin, OutputCap,
    Requests, Rule, Streams, ToolFilter, check_shape,
};
use baluster_chat::json::Json;
use baluster_chat::wire::Embedder;
use baluster_chat::{Adjustment, Error, ProviderError, Role, Usage, object};

use super::tokens;
use crate::{common, tables};

/// The API for `/v1/embeddings`.
#[derive(Clone, Copy, Debug)]
pub struct Embeddings;

impl Api for Embeddings {
    fn name(&self) -> &'static str {
        "embeddings"
    }
}

fn request(field: &Field<'_>) -> Rule {
    match field.key {
        "input" => Rule::TEXT,
        "encoding_format" | "input_type" => Rule::STRUCTURE,
        _ => tables::setting(field),
    }
}

fn answer(field: &Field<'_>) -> Rule {
    match field.key {
        "data" => Rule::object(answer),
        "id" | "object" | "model" | "embedding" => Rule::STRUCTURE,
        _ => Rule::UNKNOWN,
    }
}

impl Requests for Embeddings {
    /// The inputs count as one message, so that all of them are the latest turn.
    fn read_request(&self, body: &Json) -> Contents {
        Contents::of(body, Origin::message(Role::User, 0), request)
    }

    fn decode_request(&self, request: &mut Json, names: &[&str]) -> Result<(), Error> {
        request.get_mut("input").map_or(Ok(()), |input| tokens::decode(input, names))
    }

    fn admit(&self, request: &Json, _: bool) -> Result<(), Error> {
        check_shape(request, &[], common::GOVERNED)?;
        let is_text = |value: &Json| value.is_string();
        let input = &request["input"];
        if !is_text(input) && (input.items().is_empty() || !input.items().iter().all(is_text)) {
            return Err(Error::InvalidRequest("input must be a text or a list of texts".into()));
        }
        common::refuse_other_models(request)
    }

    fn cap_output(
        &self,
        _: &mut Json,
        _: &OutputCap,
        _: &mut Vec<Adjustment>,
    ) -> Result<u64, Error> {
        Ok(0)
    }

    fn retain_tools(&self, _: &mut Json, _: &mut ToolFilter<'_>, _: &mut Vec<Adjustment>) {}

    fn set_instructions(&self, _: &mut Json, _: &str) {}
}

impl Answers for Embeddings {
    fn read_answer(&self, body: &Json) -> Contents {
        Contents::of(body, Origin::ANSWER, answer)
    }

    fn answer_facts(&self, answer: &Json) -> Result<Facts, Error> {
        if !answer["error"].is_null() {
            return Err(ProviderError::reported(answer));
        }
        if answer["data"].items().is_empty() {
            return Err(Error::provider("sent an answer with no embeddings"));
        }
        let (mut facts, counts) = (Facts::default(), &answer["usage"]);
        facts.identify(answer);
        facts.usage.input_tokens =
            counts["prompt_tokens"].as_u64().or(counts["total_tokens"].as_u64());
        (facts.complete, facts.usage_is_final) = (true, true);
        Ok(facts)
    }

    fn answer_calls(&self, _: &Json) -> Vec<ModelCall> {
        Vec::new()
    }

    fn text_answer(&self, model: &str, _: &str, _: Usage) -> Json {
        object! {"object": "list", "model": model, "data": Vec::new()}
    }

    fn error_body(&self, error: &Error) -> Json {
        common::error_body(error)
    }
}

impl Streams for Embeddings {
    fn read_event(&self, event: &Frame) -> EventNotes {
        EventNotes::new(self.read_answer(&event.data))
    }

    fn tally(&self, _: &Frame, _: &mut Facts) -> Result<(), Error> {
        Err(Error::provider("sent embeddings as a stream"))
    }

    fn assemble(&self, _: &mut Json, _: &Frame) -> bool {
        false
    }

    fn replay(&self, answer: &Json) -> Vec<Frame> {
        vec![Frame::unnamed(answer.clone())]
    }
}

impl Embedder for Embeddings {
    fn encode_texts(&self, texts: &[&str]) -> Json {
        object! {"input": texts.iter().copied().map(Json::from).collect::<Json>()}
    }

    fn vectors<'a>(&self, answer: &'a Json) -> Vec<&'a Json> {
        let mut all = Vec::from_iter(answer["data"].items());
        all.sort_by_key(|one| one["index"].as_u64());
        all.into_iter().map(|one| &one["embedding"]).collect()
    }
}
