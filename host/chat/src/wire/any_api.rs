//! Makes every [`Codec`] an [`Api`], so that the pipeline knows only the latter.

use std::collections::HashMap;
use std::ops::Deref;

use super::codec::Codec;
use super::slots::{FrameNotes, Slots};
use crate::api::{
    Answers, Api, Contents, EventNotes, Facts, Fragment, Frame, Joining, ModelCall, Origin,
    OutputCap, Passage, Requests, Streams, TextId, ToolFilter,
};
use crate::hooks::OfferedTool;
use crate::json::{Json, Text};
use crate::{Adjustment, Error, Usage};

/// The [`Api`] behind a [`Codec`].
#[derive(Clone, Copy)]
pub struct AnyApi(HandWritten);

impl AnyApi {
    /// Wraps a codec.
    pub fn new(codec: &'static dyn Codec) -> Self {
        Self(HandWritten(codec))
    }
}

impl Deref for AnyApi {
    type Target = dyn Api;

    fn deref(&self) -> &dyn Api {
        self.0.0.as_api().unwrap_or(&self.0)
    }
}

/// A codec that lists its text, and has no tables.
#[derive(Clone, Copy)]
struct HandWritten(&'static dyn Codec);

/// Implements each method by calling the codec's.
macro_rules! forward {
    ($($name:ident($($argument:ident: $type:ty),*) $(-> $result:ty)?;)*) => {$(
        fn $name(&self, $($argument: $type),*) $(-> $result)? {
            self.0.$name($($argument),*)
        }
    )*};
}

impl Api for HandWritten {
    forward! { name() -> &'static str; }
}

impl Requests for HandWritten {
    fn read_request(&self, request: &Json) -> Contents {
        let (mut copy, mut slots) = (request.clone(), Slots::default());
        let positions = Positions::of(&copy);
        self.0.request_text(&mut copy, &mut slots);
        positions.contents(slots)
    }

    forward! {
        admit(request: &Json, allow_server_state: bool) -> Result<(), Error>;
        cap_output(request: &mut Json, cap: &OutputCap, adjusted: &mut Vec<Adjustment>)
            -> Result<u64, Error>;
        retain_tools(request: &mut Json, keep: &mut ToolFilter<'_>, adjusted: &mut Vec<Adjustment>);
        set_instructions(request: &mut Json, instructions: &str);
        asks_for_json(request: &Json) -> bool;
        forbid_copies(request: &mut Json, adjusted: &mut Vec<Adjustment>) -> Result<(), Error>;
        drop_bound_reasoning(request: &mut Json, from_message: usize) -> usize;
    }
}

impl Answers for HandWritten {
    fn read_answer(&self, answer: &Json) -> Contents {
        let (mut copy, mut slots) = (answer.clone(), Slots::default());
        let positions = Positions::of(&copy);
        self.0.answer_text(&mut copy, &mut slots);
        positions.contents(slots)
    }

    /// Such a codec gives as `family` any start of the offered name.
    fn is_call_to(&self, call: &ModelCall, tool: &OfferedTool) -> bool {
        match &call.family {
            Some(family) => tool.name.starts_with(family),
            None if call.run_by_provider => tool.run_by_provider,
            None => tool.name == call.call.name,
        }
    }

    forward! {
        answer_facts(answer: &Json) -> Result<Facts, Error>;
        answer_calls(answer: &Json) -> Vec<ModelCall>;
        text_answer(model: &str, text: &str, usage: Usage) -> Json;
        error_body(error: &Error) -> Json;
    }
}

impl Streams for HandWritten {
    fn read_event(&self, event: &Frame) -> EventNotes {
        let (mut copy, mut listed) = (event.clone(), FrameNotes::default());
        let positions = Positions::of(&copy.data);
        self.0.read_frame(&mut copy, &mut listed);
        let FrameNotes { deltas, whole, named, calls, ends } = listed;
        let mut contents = positions.contents(whole);
        for delta in deltas {
            let passage = positions.passage(Origin::ANSWER.of(delta.kind), delta.text);
            let (id, joining) = (delta.channel, Joining::Appended);
            contents.fragments.push(Fragment { id, passage, joining });
        }
        EventNotes { contents, named, calls, ends }
    }

    fn added_event(&self, id: TextId, text: &str, like: &Frame) -> Frame {
        self.0.delta_frame(id, text, like)
    }

    fn error_event(&self, error: &Error) -> Frame {
        self.0.error_frame(error)
    }

    forward! {
        tally(event: &Frame, facts: &mut Facts) -> Result<(), Error>;
        assemble(answer: &mut Json, event: &Frame) -> bool;
        replay(answer: &Json) -> Vec<Frame>;
        terminator() -> Option<&'static str>;
        interleaves() -> bool;
        repeats_text() -> bool;
        renumber(event: &mut Frame, position: u64);
        ask_for_usage(request: &mut Json) -> bool;
        hide_usage(event: &mut Frame) -> bool;
    }
}

/// A codec's slots are references, so their addresses say which values they are.
#[derive(Default)]
struct Positions {
    values: HashMap<*const Json, usize>,
    texts: HashMap<*const Text, usize>,
}

impl Positions {
    fn of(document: &Json) -> Self {
        let mut positions = Self::default();
        positions.add(document);
        positions
    }

    fn add(&mut self, value: &Json) {
        let position = self.values.len();
        self.values.insert(value, position);
        match value {
            Json::String(text) | Json::Number(text) => _ = self.texts.insert(text, position),
            Json::Array(items) => items.iter().for_each(|item| self.add(item)),
            Json::Object(members) => members.iter().for_each(|(_, value)| self.add(value)),
            _ => {}
        }
    }

    fn passage(&self, origin: Origin, text: &Text) -> Passage {
        let passage = Passage::new(origin, text.clone());
        let position = self.texts.get(&std::ptr::from_ref(text));
        Passage { position: position.copied().unwrap_or(passage.position), ..passage }
    }

    fn contents(&self, slots: Slots<'_>) -> Contents {
        let media = vec![Text::default(); slots.opaque];
        let mut contents = Contents { media, ..Contents::default() };
        for slot in slots.texts {
            let key = slot.key.map(Text::from);
            contents.passages.push(Passage { key, ..self.passage(slot.place, slot.text) });
        }
        for copy in slots.copies {
            let position = self.values.get(&std::ptr::from_ref(copy));
            contents.copies.extend(position.map(|position| (*position, copy.emptied())));
        }
        contents
    }
}
