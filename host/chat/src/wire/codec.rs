//! An API as the pipeline's calls name it.

use super::slots::{Channel, FrameNotes, Slots};
use crate::api::{Api, Facts, Frame, ModelCall, OutputCap, ToolFilter};
use crate::json::Json;
use crate::{Adjustment, Answer, Error, Request, Usage};

/// Names an API in a [`Call`](super::Call). Every [`Api`] is a `Codec`, so implement that.
///
/// A codec that implements this trait by hand still works, but plugins see only the text that it
/// lists. With [`Api`] they see every string that it does not set aside.
pub trait Codec: Send + Sync {
    #[doc(hidden)]
    fn as_api(&self) -> Option<&dyn Api> {
        None
    }

    /// The API's name, such as `chat_completions`.
    fn name(&self) -> &'static str;

    /// Refuses a request that is malformed, or that would keep text from the pipeline.
    fn admit(&self, request: &Json, allow_server_state: bool) -> Result<(), Error>;

    /// Lowers every field that bounds the output, and returns the most tokens that can come.
    fn cap_output(
        &self,
        request: &mut Json,
        cap: &OutputCap,
        adjusted: &mut Vec<Adjustment>,
    ) -> Result<u64, Error>;

    /// Walks a request's text, in the order of the document.
    fn request_text<'a>(&self, request: &'a mut Json, slots: &mut Slots<'a>);

    /// Filters the tools wherever they are, and drops a choice that can no longer be honoured.
    fn retain_tools(
        &self,
        request: &mut Json,
        keep: &mut ToolFilter<'_>,
        adjusted: &mut Vec<Adjustment>,
    );

    /// Puts a prompt contract's text before everything else.
    fn set_instructions(&self, request: &mut Json, instructions: &str);

    /// Drops the signed reasoning from a message on, if this API binds it to the history before it.
    /// Returns the number of blocks.
    fn drop_bound_reasoning(&self, _request: &mut Json, _from_message: usize) -> usize {
        0
    }

    /// Stops a request from asking for its answer in a form that guardrails cannot edit.
    fn forbid_copies(
        &self,
        _request: &mut Json,
        _adjusted: &mut Vec<Adjustment>,
    ) -> Result<(), Error> {
        Ok(())
    }

    /// Whether the answer's text is to be a JSON document.
    fn asks_for_json(&self, request: &Json) -> bool;

    /// Makes a stream report its usage. Returns whether the caller had not asked for that.
    fn ask_for_usage(&self, _request: &mut Json) -> bool {
        false
    }

    /// Removes the usage that the caller did not ask for. Returns whether the event is still needed.
    fn hide_usage(&self, _frame: &mut Frame) -> bool {
        true
    }

    /// Reads a buffered answer's facts, or says why it is no complete answer.
    fn answer_facts(&self, answer: &Json) -> Result<Facts, Error>;

    /// Walks a buffered answer's text.
    fn answer_text<'a>(&self, answer: &'a mut Json, slots: &mut Slots<'a>);

    /// A buffered answer's tool calls.
    fn answer_calls(&self, answer: &Json) -> Vec<ModelCall>;

    /// Adds an event's facts, or returns the error that it reports.
    fn tally(&self, frame: &Frame, facts: &mut Facts) -> Result<(), Error>;

    /// Finds the text and tool calls in an event.
    fn read_frame<'a>(&self, frame: &'a mut Frame, notes: &mut FrameNotes<'a>);

    /// An event that carries held-back text. `like` is an earlier event of that channel.
    fn delta_frame(&self, channel: Channel, text: &str, like: &Frame) -> Frame;

    /// Whether text may pass a tool call that is being held.
    fn interleaves(&self) -> bool {
        false
    }

    /// Whether later events repeat the text that was streamed.
    fn repeats_text(&self) -> bool {
        false
    }

    /// Gives an event its position, in the APIs that number them.
    fn renumber(&self, _frame: &mut Frame, _position: u64) {}

    /// The data of the event that follows a complete stream, in the APIs that have one.
    fn terminator(&self) -> Option<&'static str> {
        None
    }

    /// Adds an event to the buffered answer that its stream stands for, which starts as null.
    /// Returns false if something in it would be lost.
    fn assemble(&self, answer: &mut Json, frame: &Frame) -> bool;

    /// Streams a buffered answer.
    fn replay(&self, answer: &Json) -> Vec<Frame>;

    /// A buffered answer of plain text.
    fn text_answer(&self, model: &str, text: &str, usage: Usage) -> Json;

    /// An error as this API's response body.
    fn error_body(&self, error: &Error) -> Json;

    /// An error as this API's event, in a form that makes the official clients raise.
    fn error_frame(&self, error: &Error) -> Frame {
        Frame::typed(self.error_body(error))
    }
}

/// An API that a host's vendor-neutral requests can be written in.
pub trait Dialect: Codec {
    /// Writes everything but the request's `instructions`, `model` and `options`.
    fn encode_request(&self, request: &Request, cap: &OutputCap) -> Result<Json, Error>;

    /// Reads an answer.
    fn decode_answer(&self, answer: &Json) -> Result<Answer, Error>;

    /// The same vendor's API for embeddings, if it has one.
    fn embedder(&self) -> Option<&'static dyn Embedder> {
        None
    }
}

/// An API that a host's texts can be embedded in.
pub trait Embedder: Codec {
    /// Writes a request, all but its model.
    fn encode_texts(&self, texts: &[&str]) -> Json;

    /// Each vector of an answer as a list of numbers, in the order of the texts.
    fn vectors<'a>(&self, answer: &'a Json) -> Vec<&'a Json>;
}
