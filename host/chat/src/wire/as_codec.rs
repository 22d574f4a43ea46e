//! Makes every [`Api`] a [`Codec`].

use super::codec::Codec;
use super::slots::{Channel, Delta, FrameNotes, Slot, Slots};
use crate::api::position::visit;
use crate::api::{
    Answers, Api, Contents, Facts, Form, Frame, Joining, ModelCall, OutputCap, Passage, Requests,
    Streams, ToolFilter,
};
use crate::json::Json;
use crate::{Adjustment, Error, Usage};

/// Implements each method by calling the one that is named after it.
macro_rules! forward {
    ($($name:ident($($argument:ident: $type:ty),*) $(-> $result:ty)? = $target:path;)*) => {$(
        fn $name(&self, $($argument: $type),*) $(-> $result)? {
            $target(self, $($argument),*)
        }
    )*};
}

impl<T: Api> Codec for T {
    fn as_api(&self) -> Option<&dyn Api> {
        Some(self)
    }

    fn request_text<'a>(&self, request: &'a mut Json, slots: &mut Slots<'a>) {
        lend(self.read_request(request), request, slots, &mut Vec::new());
    }

    fn answer_text<'a>(&self, answer: &'a mut Json, slots: &mut Slots<'a>) {
        lend(self.read_answer(answer), answer, slots, &mut Vec::new());
    }

    fn read_frame<'a>(&self, frame: &'a mut Frame, notes: &mut FrameNotes<'a>) {
        let read = self.read_event(frame);
        notes.named.extend(read.named);
        notes.calls.extend(read.calls);
        notes.ends.extend(read.ends);
        lend(read.contents, &mut frame.data, &mut notes.whole, &mut notes.deltas);
    }

    forward! {
        name() -> &'static str = Api::name;
        admit(request: &Json, allow_server_state: bool) -> Result<(), Error> = Requests::admit;
        cap_output(request: &mut Json, cap: &OutputCap, adjusted: &mut Vec<Adjustment>)
            -> Result<u64, Error> = Requests::cap_output;
        retain_tools(request: &mut Json, keep: &mut ToolFilter<'_>, adjusted: &mut Vec<Adjustment>)
            = Requests::retain_tools;
        set_instructions(request: &mut Json, instructions: &str) = Requests::set_instructions;
        drop_bound_reasoning(request: &mut Json, from: usize) -> usize
            = Requests::drop_bound_reasoning;
        forbid_copies(request: &mut Json, adjusted: &mut Vec<Adjustment>) -> Result<(), Error>
            = Requests::forbid_copies;
        asks_for_json(request: &Json) -> bool = Requests::asks_for_json;
        answer_facts(answer: &Json) -> Result<Facts, Error> = Answers::answer_facts;
        answer_calls(answer: &Json) -> Vec<ModelCall> = Answers::answer_calls;
        text_answer(model: &str, text: &str, usage: Usage) -> Json = Answers::text_answer;
        error_body(error: &Error) -> Json = Answers::error_body;
        ask_for_usage(request: &mut Json) -> bool = Streams::ask_for_usage;
        hide_usage(frame: &mut Frame) -> bool = Streams::hide_usage;
        tally(frame: &Frame, facts: &mut Facts) -> Result<(), Error> = Streams::tally;
        delta_frame(channel: Channel, text: &str, like: &Frame) -> Frame = Streams::added_event;
        interleaves() -> bool = Streams::interleaves;
        repeats_text() -> bool = Streams::repeats_text;
        renumber(frame: &mut Frame, position: u64) = Streams::renumber;
        terminator() -> Option<&'static str> = Streams::terminator;
        assemble(answer: &mut Json, frame: &Frame) -> bool = Streams::assemble;
        replay(answer: &Json) -> Vec<Frame> = Streams::replay;
        error_frame(error: &Error) -> Frame = Streams::error_event;
    }
}

enum Wanted {
    Whole(Passage),
    Piece(Channel, Passage),
    Copy,
}

/// Turns what a walk found into references to the document's own strings.
fn lend<'a>(
    contents: Contents,
    document: &'a mut Json,
    slots: &mut Slots<'a>,
    deltas: &mut Vec<Delta<'a>>,
) {
    slots.opaque += contents.media.len() + contents.unknown_blocks;
    let mut wanted: Vec<_> = contents.copies.iter().map(|copy| (copy.0, Wanted::Copy)).collect();
    for passage in contents.passages {
        wanted.push((passage.position, Wanted::Whole(passage)));
    }
    for fragment in contents.fragments {
        let position = fragment.passage.position;
        wanted.push(match fragment.joining {
            Joining::Appended => (position, Wanted::Piece(fragment.id, fragment.passage)),
            _ => (position, Wanted::Whole(fragment.passage)),
        });
    }
    wanted.sort_by_key(|(position, _)| *position);
    visit(document, wanted, |wanted, key, value| match (wanted, value) {
        (Wanted::Copy, value) => slots.copies.push(value),
        (Wanted::Piece(channel, passage), Json::String(text)) => {
            deltas.push(Delta { channel, kind: passage.origin.kind, text });
        }
        (Wanted::Whole(Passage { form: Form::Attachment(_), .. }), _) => slots.opaque += 1,
        (Wanted::Whole(passage), Json::String(text)) => {
            let key = key.filter(|_| passage.key.is_some());
            slots.texts.push(Slot { place: passage.origin, key, text });
        }
        (Wanted::Whole(passage) | Wanted::Piece(_, passage), value) => {
            slots.all(passage.origin, value);
        }
    });
}
