//! Collects the places in a document where text sits. One walk serves reading and writing.

use crate::Role;
use crate::hooks::Kind;
use crate::json::{Json, Text};

/// Whose text a value is, and of what kind.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Place {
    /// Who speaks.
    pub role: Role,
    /// What the text is.
    pub kind: Kind,
    /// The position of its message.
    pub message: Option<u32>,
}

impl Place {
    /// The model's own words.
    pub const ANSWER: Self = Self::new(Role::Assistant, Kind::Text);
    /// The application's system text.
    pub const SYSTEM: Self = Self::new(Role::System, Kind::Text);
    /// A tool's or an answer's description.
    pub const DEFINITION: Self = Self::new(Role::System, Kind::ToolDefinition);
    /// A request's fields beside its messages.
    pub const METADATA: Self = Self::new(Role::User, Kind::Metadata);

    /// A place outside any message.
    pub const fn new(role: Role, kind: Kind) -> Self {
        Self { role, kind, message: None }
    }

    /// The content of a message.
    pub fn message(role: Role, index: usize) -> Self {
        let kind = if role == Role::Tool { Kind::ToolResult } else { Kind::Text };
        Self { role, kind, message: u32::try_from(index).ok() }
    }

    /// The same place, for another kind of text.
    #[must_use]
    pub fn of(self, kind: Kind) -> Self {
        Self { kind, ..self }
    }

    /// A tool's result in the same message.
    #[must_use]
    pub fn tool_result(self) -> Self {
        Self { role: Role::Tool, kind: Kind::ToolResult, ..self }
    }
}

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
