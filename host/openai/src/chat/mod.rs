//! The Chat Completions API.

mod answer;
mod request;
mod stream;
mod typed;

use baluster_chat::json::Json;
use baluster_chat::wire::{
    Channel, Codec, Facts, Frame, FrameNotes, ModelCall, OutputCap, Slots, ToolFilter, check_shape,
    remove_fields,
};
use baluster_chat::{Adjustment, Error, Usage, object};

use crate::common;

/// The codec for `/v1/chat/completions`.
#[derive(Clone, Copy, Debug)]
pub struct ChatCompletions;

impl Codec for ChatCompletions {
    fn name(&self) -> &'static str {
        "chat_completions"
    }

    fn admit(&self, request: &Json, _: bool) -> Result<(), Error> {
        check_shape(request, &["messages", "tools", "functions"], common::GOVERNED)?;
        if request["messages"].items().is_empty() {
            return Err(Error::InvalidRequest("messages must hold at least one message".into()));
        }
        common::refuse_background(request)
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
        request::walk(request, slots);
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
        request
            .entry("messages")
            .make_array()
            .insert(0, object! {"role": "system", "content": instructions});
    }

    fn forbid_copies(
        &self,
        request: &mut Json,
        adjusted: &mut Vec<Adjustment>,
    ) -> Result<(), Error> {
        if !request["audio"].is_null() || request["modalities"].items().contains(&"audio".into()) {
            let problem =
                "audio output would speak what the answer guardrails remove; ask for text alone";
            return Err(Error::InvalidRequest(problem.into()));
        }
        let copies = [
            "logprobs",
            "top_logprobs",
            "prompt_logprobs",
            "n_probs",
            "return_token_ids",
            "verbose",
        ];
        remove_fields(request, &copies, adjusted);
        Ok(())
    }

    fn ask_for_usage(&self, request: &mut Json) -> bool {
        let asked = request["stream_options"]["include_usage"].is_true();
        request.entry("stream_options").set("include_usage", true);
        !asked
    }

    fn hide_usage(&self, frame: &mut Frame) -> bool {
        frame.data.remove("usage").is_null() || !frame.data["choices"].items().is_empty()
    }

    fn asks_for_json(&self, request: &Json) -> bool {
        request["response_format"]["type"].text().starts_with("json")
    }

    fn answer_facts(&self, answer: &Json) -> Result<Facts, Error> {
        answer::facts(answer)
    }

    fn answer_text<'a>(&self, answer: &'a mut Json, slots: &mut Slots<'a>) {
        answer::walk(answer, slots);
    }

    fn answer_calls(&self, answer: &Json) -> Vec<ModelCall> {
        answer["choices"]
            .items()
            .iter()
            .flat_map(|choice| answer::calls(&choice["message"]))
            .collect()
    }

    fn tally(&self, frame: &Frame, facts: &mut Facts) -> Result<(), Error> {
        stream::tally(&frame.data, facts)
    }

    fn read_frame<'a>(&self, frame: &'a mut Frame, notes: &mut FrameNotes<'a>) {
        stream::read(&mut frame.data, notes);
    }

    fn delta_frame(&self, channel: Channel, text: &str, like: &Frame) -> Frame {
        stream::delta_frame(channel, text, &like.data)
    }

    fn interleaves(&self) -> bool {
        true
    }

    fn terminator(&self) -> Option<&'static str> {
        Some("[DONE]")
    }

    fn assemble(&self, answer: &mut Json, frame: &Frame) -> bool {
        stream::assemble(answer, &frame.data)
    }

    fn replay(&self, answer: &Json) -> Vec<Frame> {
        stream::replay(answer)
    }

    fn text_answer(&self, model: &str, text: &str, usage: Usage) -> Json {
        let message = object! {"role": "assistant", "content": text};
        let total =
            usage.input_tokens.zip(usage.output_tokens).map(|(input, output)| input + output);
        object! {
            "id": "chatcmpl-echo",
            "object": "chat.completion",
            "created": common::now(),
            "model": model,
            "choices": vec![object! {"index": 0, "message": message, "finish_reason": "stop"}],
            "usage": object! {"prompt_tokens": usage.input_tokens, "completion_tokens": usage.output_tokens, "total_tokens": total},
        }
    }

    fn error_body(&self, error: &Error) -> Json {
        common::error_body(error)
    }

    fn error_frame(&self, error: &Error) -> Frame {
        Frame::unnamed(common::error_body(error))
    }
}
