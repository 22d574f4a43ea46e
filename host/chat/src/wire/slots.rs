//! The lists of text that a hand-written [`Codec`](super::Codec) fills.

use crate::api::{ModelCall, NamedCall, Origin, Scope, TextId};
use crate::hooks::Kind;
use crate::json::{Json, Text};

/// [`Origin`], as a [`Codec`](super::Codec) names it.
pub type Place = Origin;

/// [`TextId`], as a [`Codec`](super::Codec) names it.
pub type Channel = TextId;

/// One string of a document.
#[derive(Debug)]
pub struct Slot<'a> {
    /// Whose text it is.
    pub place: Place,
    /// For a value in free-form JSON, the nearest key above it.
    pub key: Option<&'a str>,
    /// The string.
    pub text: &'a mut Text,
}

impl Slot<'_> {
    /// Whether this is a tool's whole arguments or result, which are often a JSON document.
    pub fn may_hold_json(&self) -> bool {
        self.key.is_none() && matches!(self.place.kind, Kind::ToolArguments | Kind::ToolResult)
    }
}

/// Everything that a walk over one document found.
#[derive(Debug, Default)]
pub struct Slots<'a> {
    /// The strings.
    pub texts: Vec<Slot<'a>>,
    /// Values that repeat the text in a form that cannot be edited, such as log probabilities.
    pub copies: Vec<&'a mut Json>,
    /// How many media and unknown blocks pass uninspected.
    pub opaque: usize,
}

impl<'a> Slots<'a> {
    /// Adds every string in a value that holds nothing but content.
    pub fn all(&mut self, place: Place, value: &'a mut Json) {
        self.descend(place, None, value, false);
    }

    /// Adds every string in a block of the API's own, except identifiers, signatures and media.
    pub fn fields(&mut self, place: Place, value: &'a mut Json) {
        self.descend(place, None, value, true);
    }

    /// Like [`Self::fields`], for one member of such a block.
    pub fn field(&mut self, place: Place, key: &'a str, value: &'a mut Json) {
        if !is_structural(key) {
            self.descend(place, Some(key), value, true);
        }
    }

    /// Counts a block whose content cannot be read, and adds the names and URLs around it.
    pub fn media(&mut self, place: Place, block: &'a mut Json) {
        self.opaque += 1;
        self.labels(place.of(Kind::Metadata), block);
    }

    fn labels(&mut self, place: Place, block: &'a mut Json) {
        for (key, value) in block.members_mut() {
            if value.is_object() {
                self.labels(place, value);
            } else if matches!(key, "url" | "image_url" | "file_url" | "filename")
                && !is_data_url(value.text())
            {
                self.field(place, key, value);
            }
        }
    }

    fn descend(&mut self, place: Place, key: Option<&'a str>, value: &'a mut Json, in_block: bool) {
        match value {
            Json::String(text) if in_block && is_data_url(text) => self.opaque += 1,
            Json::String(text) if !text.is_empty() => self.texts.push(Slot { place, key, text }),
            Json::Array(items) => {
                items.iter_mut().for_each(|item| self.descend(place, key, item, in_block));
            }
            Json::Object(members) => {
                for (key, value) in members {
                    if !(in_block && is_structural(key)) {
                        // These hold the application's own keys, which may look like the API's.
                        let free_form =
                            matches!(key.as_str(), "attributes" | "env" | "metadata" | "input");
                        self.descend(place, Some(key), value, in_block && !free_form);
                    }
                }
            }
            _ => {}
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
            other => self.whole.all(Place::ANSWER.of(kind), other),
        }
    }
}

fn is_data_url(text: &str) -> bool {
    let header = text.strip_prefix("data:").and_then(|rest| rest.split_once(";base64,"));
    let plain = |part: &str| {
        part.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"+/=-_.;".contains(&byte))
    };
    header.is_some_and(|(media_type, data)| plain(media_type) && plain(data))
}

/// Whether a member of an API's own block must reach the other side unchanged.
fn is_structural(key: &str) -> bool {
    key.ends_with("_id")
        || key.starts_with("encrypted_")
        || matches!(
            key,
            "type"
                | "id"
                | "role"
                | "status"
                | "phase"
                | "signature"
                | "fingerprint"
                | "caller"
                | "cache_control"
                | "prompt_cache_breakpoint"
                | "media_type"
                | "server_label"
                | "server_name"
                | "toolset_name"
                | "namespace"
                | "tool_name"
                | "error_code"
        )
}
