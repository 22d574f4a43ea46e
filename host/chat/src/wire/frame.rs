//! One event of a stream, and what a codec finds in it.

use super::{ModelCall, Slots};
use crate::hooks::Kind;
use crate::json::{Json, Text};

/// One server-sent event.
#[derive(Clone, Debug, PartialEq)]
pub struct Frame {
    /// Its name, in the APIs that give one.
    pub event: Option<String>,
    /// Its data.
    pub data: Json,
}

impl Frame {
    /// An event that is named after the `type` in its data.
    pub fn typed(data: Json) -> Self {
        Self { event: data["type"].as_str().map(str::to_owned), data }
    }

    /// An event with no name.
    pub fn unnamed(data: Json) -> Self {
        Self { event: None, data }
    }
}

/// Names one text that arrives in fragments.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Channel {
    /// The choice, block or item.
    pub block: u64,
    /// Which of its texts, in the codec's own words.
    pub field: &'static str,
    /// The tool call or content part inside it.
    pub part: u64,
}

/// The channels that an event closes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scope {
    /// One.
    Channel(Channel),
    /// Those of one choice, block or item.
    Block(u64),
    /// Every one.
    All,
}

impl Scope {
    /// Whether it closes this channel.
    pub fn covers(self, channel: Channel) -> bool {
        match self {
            Self::Channel(closed) => closed == channel,
            Self::Block(block) => block == channel.block,
            Self::All => true,
        }
    }
}

/// The next fragment of a text.
#[derive(Debug)]
pub struct Delta<'a> {
    /// Which text.
    pub channel: Channel,
    /// What that text is.
    pub kind: Kind,
    /// The fragment.
    pub text: &'a mut Text,
}

/// Announces a tool call whose arguments follow on a channel.
#[derive(Debug)]
pub struct NamedCall {
    /// Where its arguments arrive.
    pub channel: Channel,
    /// The name, which a later announcement may continue, and the arguments if no others follow.
    pub call: ModelCall,
    /// A later event repeats the call whole.
    pub repeated: bool,
}

/// What one event holds.
#[derive(Debug, Default)]
pub struct FrameNotes<'a> {
    /// Fragments of text.
    pub deltas: Vec<Delta<'a>>,
    /// Texts that are complete in this event.
    pub whole: Slots<'a>,
    /// Tool calls that it announces.
    pub named: Vec<NamedCall>,
    /// Tool calls that are complete in it.
    pub calls: Vec<ModelCall>,
    /// What it closes, after its own fragments.
    pub ends: Vec<Scope>,
}

impl<'a> FrameNotes<'a> {
    /// Notes a fragment. A value that is no string is inspected whole.
    pub fn delta(&mut self, channel: Channel, kind: Kind, value: &'a mut Json) {
        match value {
            Json::String(text) => self.deltas.push(Delta { channel, kind, text }),
            other => self.whole.all(super::Place::ANSWER.of(kind), other),
        }
    }
}

/// Cuts a finished text for replay as a stream: by words, or into some hundred runs if it is long.
pub fn words(mut text: &str) -> impl Iterator<Item = &str> {
    let least = text.len() / 256;
    std::iter::from_fn(move || {
        let space = text.bytes().skip(least).position(|byte| byte == b' ');
        let (word, rest) = text.split_at(space.map_or(text.len(), |at| least + at + 1));
        text = rest;
        (!word.is_empty()).then_some(word)
    })
}
