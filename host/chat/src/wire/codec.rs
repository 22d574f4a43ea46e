//! What the pipeline needs to know about one API.

use super::{Channel, Frame, FrameNotes, OutputCap, Slots};
use crate::hooks::OfferedTool;
use crate::json::Json;
use crate::{Adjustment, Answer, Error, Finish, Request, ToolCall, Usage};

/// Sees each tool of a request, and says whether it stays.
pub type ToolFilter<'a> = dyn FnMut(OfferedTool) -> bool + 'a;

/// Finds and changes the governed parts of one API's documents.
pub trait Codec: Send + Sync {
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
}

/// What an answer says about itself.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Facts {
    /// The provider's identifier for it.
    pub id: Option<String>,
    /// The model that answered.
    pub model: Option<String>,
    /// Why each choice stopped.
    pub finishes: Vec<Finish>,
    /// The counts so far.
    pub usage: Usage,
    /// The counts are final.
    pub usage_is_final: bool,
    /// It reached its proper end.
    pub complete: bool,
    /// The choices that have begun and not finished.
    pub open_choices: std::collections::BTreeSet<u64>,
}

impl Facts {
    /// Takes the `id` and `model` of an object, unless they are known.
    pub fn identify(&mut self, object: &Json) {
        for (fact, key) in [(&mut self.id, "id"), (&mut self.model, "model")] {
            if fact.is_none() {
                *fact = object[key].as_str().filter(|text| !text.is_empty()).map(str::to_owned);
            }
        }
    }

    /// An answer with these facts.
    pub fn into_answer(self, parts: Vec<crate::Part>) -> Answer {
        let finish = self.finishes.into_iter().next().unwrap_or_default();
        Answer { model: self.model, parts, finish, usage: self.usage, ..Answer::default() }
    }
}

/// A tool call in an answer.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct ModelCall {
    /// The call.
    pub call: ToolCall,
    /// The provider has run it already, under a name that may not be that of its offer.
    pub run_by_provider: bool,
    /// For a built-in tool, how the name of its offer begins.
    pub family: Option<String>,
}

impl ModelCall {
    /// A call that the client is asked to run.
    pub fn for_client(id: &str, name: &str, arguments: &Json) -> Self {
        let arguments = match arguments {
            Json::Null => String::new(),
            Json::String(text) => text.as_str().to_owned(),
            other => other.encode(),
        };
        Self { call: ToolCall::new(id, name, arguments), ..Self::default() }
    }
}

/// Describes a tool's definition, and removes its `x-consequential` marker, which may also stand in
/// the member that its `type` names.
pub fn offer(definition: &mut Json, name: String, run_by_provider: bool) -> OfferedTool {
    let take_marker = |holder: &mut Json| {
        let present = holder.members().any(|(key, _)| key == "x-consequential");
        let marker = holder.remove("x-consequential");
        present && marker != Json::Bool(false) && !marker.text().eq_ignore_ascii_case("false")
    };
    let kind = definition["type"].as_str().unwrap_or("function").to_owned();
    let consequential =
        take_marker(definition) | definition.get_mut(&kind).is_some_and(take_marker);
    OfferedTool { name, run_by_provider, consequential }
}
