//! The Responses API.

mod items;
mod request;
mod stream;

use baluster_chat::json::Json;
use baluster_chat::wire::{
    Channel, Codec, Facts, Frame, FrameNotes, ModelCall, OutputCap, Slots, ToolFilter,
    remove_fields,
};
use baluster_chat::{Adjustment, Error, Finish, ProviderError, Usage, object};

use crate::common;

/// The codec for `/v1/responses`.
#[derive(Clone, Copy, Debug)]
pub struct Responses;

impl Codec for Responses {
    fn name(&self) -> &'static str {
        "responses"
    }

    fn admit(&self, request: &Json, allow_server_state: bool) -> Result<(), Error> {
        request::admit(request, allow_server_state)
    }

    fn cap_output(
        &self,
        request: &mut Json,
        cap: &OutputCap,
        adjusted: &mut Vec<Adjustment>,
    ) -> Result<u64, Error> {
        request::cap_output(request, cap, adjusted)
    }

    fn request_text<'a>(&self, request: &'a mut Json, slots: &mut Slots<'a>) {
        items::walk(request, slots);
    }

    fn retain_tools(
        &self,
        request: &mut Json,
        keep: &mut ToolFilter<'_>,
        adjusted: &mut Vec<Adjustment>,
    ) {
        request::retain_tools(request, keep, adjusted);
    }

    fn set_instructions(&self, request: &mut Json, instructions: &str) {
        let joined = match request["instructions"].text() {
            "" => instructions.to_owned(),
            callers => format!("{instructions}\n\n{callers}"),
        };
        request.set("instructions", joined);
    }

    fn forbid_copies(
        &self,
        request: &mut Json,
        adjusted: &mut Vec<Adjustment>,
    ) -> Result<(), Error> {
        remove_fields(request, &["top_logprobs"], adjusted);
        request.retain_at("include", |included| {
            let field = "message.output_text.logprobs";
            adjusted
                .extend((included.text() == field).then_some(Adjustment::FieldRemoved { field }));
            included.text() != field
        });
        Ok(())
    }

    fn asks_for_json(&self, request: &Json) -> bool {
        request["text"]["format"]["type"].text().starts_with("json")
    }

    fn answer_facts(&self, answer: &Json) -> Result<Facts, Error> {
        if !answer["error"].is_null() || answer["status"].text() == "failed" {
            return Err(ProviderError::reported(&object! {"error": &answer["error"]}));
        }
        let finish = match (answer["status"].text(), answer["incomplete_details"]["reason"].text())
        {
            _ if !matches!(answer["output"], Json::Array(_)) => {
                return Err(Error::provider("sent an answer with no output"));
            }
            ("completed" | "", _)
                if self.answer_calls(answer).iter().all(|call| call.run_by_provider) =>
            {
                Finish::Stop
            }
            ("completed" | "", _) => Finish::ToolCalls,
            ("incomplete", "max_output_tokens") => Finish::Length,
            ("incomplete", "content_filter") => Finish::Refusal,
            ("incomplete", reason) => Finish::Other(reason.into()),
            _ => return Err(Error::provider("sent an answer that is not finished")),
        };
        let mut facts = Facts::default();
        facts.identify(answer);
        facts.finishes.push(finish);
        facts.usage = common::read_usage(&answer["usage"], "input", "output");
        (facts.complete, facts.usage_is_final) = (true, true);
        Ok(facts)
    }

    fn answer_text<'a>(&self, answer: &'a mut Json, slots: &mut Slots<'a>) {
        items::walk(answer, slots);
    }

    fn answer_calls(&self, answer: &Json) -> Vec<ModelCall> {
        answer["output"].items().iter().filter_map(items::call).collect()
    }

    fn tally(&self, frame: &Frame, facts: &mut Facts) -> Result<(), Error> {
        let event = &frame.data;
        match event["type"].text() {
            _ if !event["error"].is_null() => return Err(ProviderError::reported(event)),
            "error" => return Err(ProviderError::reported(event)),
            "response.completed" | "response.incomplete" | "response.failed" => {
                *facts = self.answer_facts(&event["response"])?;
            }
            _ => facts.identify(&event["response"]),
        }
        Ok(())
    }

    fn read_frame<'a>(&self, frame: &'a mut Frame, notes: &mut FrameNotes<'a>) {
        stream::read(&mut frame.data, notes);
    }

    fn delta_frame(&self, channel: Channel, text: &str, like: &Frame) -> Frame {
        stream::delta_frame(channel, text, &like.data)
    }

    fn repeats_text(&self) -> bool {
        true
    }

    fn renumber(&self, frame: &mut Frame, position: u64) {
        if let Some(number) = frame.data.get_mut("sequence_number") {
            *number = position.into();
        }
    }

    fn assemble(&self, answer: &mut Json, frame: &Frame) -> bool {
        if matches!(frame.data["type"].text(), "response.completed" | "response.incomplete") {
            *answer = frame.data["response"].clone();
        }
        true
    }

    fn replay(&self, answer: &Json) -> Vec<Frame> {
        stream::replay(answer)
    }

    fn text_answer(&self, model: &str, text: &str, usage: Usage) -> Json {
        let part = object! {"type": "output_text", "text": text, "annotations": Vec::new()};
        let message = object! {"id": "msg_echo", "type": "message", "status": "completed", "role": "assistant", "content": vec![part]};
        let total =
            usage.input_tokens.zip(usage.output_tokens).map(|(input, output)| input + output);
        object! {
            "id": "resp_echo",
            "object": "response",
            "created_at": common::now(),
            "status": "completed",
            "model": model,
            "output": vec![message],
            "usage": object! {"input_tokens": usage.input_tokens, "output_tokens": usage.output_tokens, "total_tokens": total},
        }
    }

    fn error_body(&self, error: &Error) -> Json {
        common::error_body(error)
    }

    /// The documented form is flat, but the official clients raise only on a nested one.
    fn error_frame(&self, error: &Error) -> Frame {
        let nested = common::error_body(error).remove("error");
        let (code, message) = (nested["code"].clone(), nested["message"].clone());
        Frame::typed(
            object! {"type": "error", "code": code, "message": message, "param": Json::Null, "error": nested},
        )
    }
}
