//! The one walk: it visits every value of a document, and asks the tables what each is.

use super::attachment::{InlineFile, split_data_url};
use super::contents::{Contents, Form, Fragment, Joining, Passage, TextId};
use super::origin::Origin;
use super::position::count_inside;
use super::table::{Class, Field, Items, Rule, Streaming, Table};
use crate::Role;
use crate::hooks::Kind;
use crate::json::{Json, Text};

/// An unknown string of this much base64 is taken for a file.
const BLOB_BYTES: usize = 1024;

impl Contents {
    /// Reads a request or an answer. Its texts have this origin unless a table gives another.
    pub fn of(document: &Json, origin: Origin, table: Table) -> Self {
        Walk::default().over(document, origin, TextId::default(), table)
    }

    /// Reads an event. Its fragments belong to this block and part unless a table gives others.
    pub fn of_event(event: &Json, block: u64, part: u64, table: Table) -> Self {
        let walk = Walk { is_event: true, ..Walk::default() };
        walk.over(event, Origin::ANSWER, TextId { block, field: "", part }, table)
    }
}

#[derive(Default)]
struct Walk {
    contents: Contents,
    next_position: usize,
    is_event: bool,
}

/// What a value inherits from those around it.
#[derive(Clone, Copy)]
struct Around<'a> {
    origin: Origin,
    key: Option<&'a Text>,
    holder: &'a Json,
    unknown: bool,
    streaming: Streaming,
    /// Its `field` is empty until a table names the text.
    id: TextId,
    /// A hash of the keys and indexes down to here, which tells unnamed texts apart.
    path: u64,
}

impl Walk {
    fn over(mut self, document: &Json, origin: Origin, id: TextId, table: Table) -> Contents {
        let (streaming, path) = (Streaming::Whole, id.part);
        let around =
            Around { origin, key: None, holder: &Json::Null, unknown: false, streaming, id, path };
        self.value(document, Rule::object(table), around);
        self.contents
    }

    fn value<'a>(&mut self, value: &'a Json, rule: Rule, around: Around<'a>) {
        let position = self.next_position;
        self.next_position += 1;
        match (rule.class, value) {
            (_, Json::Null | Json::Bool(_)) => {}
            (Class::Credentials, _) => self.next_position += count_inside(value),
            (Class::Copy, _) => self.copy(position, value, rule, around),
            (Class::Data, Json::Number(_)) => self.data(position, value, around),
            (_, Json::Number(_)) => {}
            (_, Json::String(text)) if rule.items == Items::Message => {
                self.string(position, text, rule.class, around.item(rule.items, 0, value));
            }
            (Class::Object(table), Json::Object(members)) if rule.items == Items::Message => {
                self.members(value, members, table, around.item(rule.items, 0, value));
            }
            (_, Json::String(text)) => {
                self.contents.media.extend(rule.unread.then(|| text.clone()));
                self.string(position, text, rule.class, around);
            }
            (Class::Data, _) => self.data(position, value, Around { key: None, ..around }),
            (_, Json::Array(items)) => {
                let inner = Rule { items: Items::Nothing, ..rule };
                for (place, item) in items.iter().enumerate() {
                    self.value(item, inner, around.item(rule.items, place, item));
                }
            }
            (Class::Object(table), Json::Object(members)) => {
                self.members(value, members, table, around);
            }
            (class, Json::Object(members)) => {
                let is_text = matches!(class, Class::Text | Class::Field);
                let around = if is_text { around } else { around.into_unknown() };
                if around.has_text_in_keys(value) {
                    return self.data(position, value, around);
                }
                let table: Table = if is_text {
                    |_| Rule::FIELD
                } else if around.is_reasoning(value) {
                    unknown_reasoning
                } else {
                    |_| Rule::UNKNOWN
                };
                self.members(value, members, table, around);
            }
        }
    }

    fn members<'a>(
        &mut self,
        holder: &'a Json,
        members: &'a [(Text, Json)],
        table: Table,
        around: Around<'a>,
    ) {
        let (holder_type, in_history) = (holder["type"].text(), around.origin.message.is_some());
        for (key, value) in members {
            if matches!(value, Json::Null | Json::Bool(_)) {
                self.next_position += 1;
                continue;
            }
            let field = Field { key, value, holder, holder_type, in_history };
            let mut rule = table(&field);
            if matches!(rule.class, Class::Unknown) {
                rule.class = classify_unknown(&field);
            }
            if holds_nothing(rule, value) {
                self.next_position += 1;
                continue;
            }
            if !self.is_event {
                rule.streaming = Streaming::Whole;
            }
            self.value(value, rule, around.member(holder, key, rule));
        }
    }

    fn string(&mut self, position: usize, text: &Text, class: Class, around: Around<'_>) {
        let whole = Around { streaming: Streaming::Whole, ..around };
        match class {
            Class::Text | Class::Data | Class::Object(_) => {
                // In a definition only the key tells a description from a name.
                let key = around.key.filter(|_| around.origin.kind == Kind::ToolDefinition);
                self.text(position, text, Around { key, ..around });
            }
            Class::Field | Class::Unknown if is_data_url(text) => self.media(position, text, whole),
            Class::Field | Class::Unknown => {
                if around.unknown && text.len() >= BLOB_BYTES && is_base64(text) {
                    self.contents.media.push(text.clone());
                }
                self.text(position, text, around);
            }
            Class::Media if !text.is_empty() => self.media(position, text, whole),
            _ if is_sentence(text) => self.text(position, text, whole.into_unknown()),
            Class::Reference => self.reference(position, text, around),
            Class::UnknownBlock => self.contents.unknown_blocks += 1,
            _ => {}
        }
    }

    fn text(&mut self, position: usize, text: &Text, around: Around<'_>) {
        let is_named = !around.id.field.is_empty();
        let is_for_tools = matches!(around.origin.kind, Kind::ToolArguments | Kind::ToolResult);
        let joining = match around.streaming {
            Streaming::InPieces if is_named && !around.unknown => Some(Joining::Appended),
            Streaming::InPieces => Some(Joining::Unknown),
            Streaming::Cumulative if is_named && !is_for_tools => Some(Joining::Cumulative),
            _ => None,
        };
        let passage = || around.passage(position, text.clone(), Form::String);
        let Some(joining) = joining else {
            return self.contents.passages.extend((!text.is_empty()).then(passage));
        };
        let mut id = around.id;
        if !is_named || joining == Joining::Cumulative {
            (id.field, id.part) = ("other", around.path);
        }
        self.contents.fragments.push(Fragment { id, passage: passage(), joining });
    }

    fn reference(&mut self, position: usize, url: &Text, around: Around<'_>) {
        let around = Around { origin: around.origin.of(Kind::Metadata), ..around };
        self.contents.passages.push(around.passage(position, url.clone(), Form::Reference));
    }

    fn media(&mut self, position: usize, encoded: &Text, around: Around<'_>) {
        let document = Around { origin: around.origin.of(Kind::Document), key: None, ..around };
        if split_data_url(encoded).is_none() {
            // Base64 may be wrapped with spaces, but never into short words.
            let has_short_word = encoded.bytes().take(60).any(|byte| byte == b' ');
            if has_short_word && is_sentence(encoded) {
                return self.text(position, encoded, document);
            }
            if is_url(encoded) {
                self.contents.media.push(encoded.clone());
                return self.reference(position, encoded, around);
            }
        }
        let file = InlineFile::new(position, document.origin, encoded, around.holder);
        if let Some(text) = file.text() {
            let form = Form::Attachment(file.attachment.into());
            self.contents.passages.push(document.passage(position, text.as_str().into(), form));
        } else {
            self.contents.media.push(encoded.clone());
            self.contents.files.push(file);
        }
    }

    fn data(&mut self, position: usize, value: &Json, around: Around<'_>) {
        let inside = count_inside(value);
        self.next_position += inside;
        if inside > 0 || matches!(value, Json::Number(_)) {
            let text = value.encode().as_str().into();
            self.contents.passages.push(around.passage(position, text, Form::Json));
        }
    }

    fn copy(&mut self, position: usize, value: &Json, rule: Rule, around: Around<'_>) {
        self.next_position += count_inside(value);
        let empty = value.emptied();
        if *value != empty {
            self.contents.copies.push((position, empty));
            // By its key, so that the many events of one sound count once.
            self.contents.media.extend(around.key.filter(|_| rule.unread).cloned());
        }
    }
}

impl<'a> Around<'a> {
    fn member(mut self, holder: &'a Json, key: &'a Text, rule: Rule) -> Self {
        (self.holder, self.key) = (holder, Some(key));
        self.origin.role = rule.role.unwrap_or(self.origin.role);
        self.origin.kind = rule.kind.unwrap_or(self.origin.kind);
        if rule.streaming != Streaming::AsAbove {
            self.streaming = rule.streaming;
        }
        if self.streaming != Streaming::Whole {
            self.path = key.bytes().map(u64::from).fold(mix(self.path, 0), mix);
        }
        if matches!(rule.class, Class::Unknown) {
            self = self.into_unknown();
        }
        self.id.field = rule.name.unwrap_or(self.id.field);
        self
    }

    fn item(mut self, items: Items, place: usize, item: &Json) -> Self {
        let index = || item["index"].as_u64().unwrap_or(place as u64);
        match items {
            Items::Message => {
                self.origin = Origin::message(Role::of_message(item["role"].text()), place);
            }
            Items::Block => self.id.block = index(),
            Items::Part => (self.id.part, self.path) = (index(), mix(self.path, index())),
            Items::Nothing if self.unknown && self.streaming != Streaming::Whole => {
                (self.id.field, self.path) = ("", mix(self.path, index()));
            }
            Items::Nothing => {}
        }
        self
    }

    /// Plugins may spare a definition, so that kind is not inherited. Nor is a tool's kind by
    /// fragments, which would then be held until their block ends.
    fn into_unknown(mut self) -> Self {
        match self.origin.kind {
            Kind::ToolDefinition => self.origin.kind = Kind::Metadata,
            Kind::ToolArguments | Kind::ToolResult if self.streaming == Streaming::InPieces => {
                self.origin.kind = Kind::Text;
            }
            _ => {}
        }
        (self.unknown, self.id.field) = (true, "");
        self
    }

    /// Whether an object is a map from users' values, and not a set of named fields.
    fn has_text_in_keys(&self, object: &Json) -> bool {
        let is_name = |key: &str| {
            let digits = key.bytes().filter(u8::is_ascii_digit).count();
            let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"_-./".contains(&byte);
            key.len() <= 32 && digits < 7 && key.bytes().all(is_plain)
        };
        let mut keys = object.members().map(|(key, _)| key);
        match self.streaming {
            _ if self.origin.kind == Kind::ToolDefinition => false,
            Streaming::InPieces => keys.any(|key| key.contains('@')),
            _ => !keys.all(is_name),
        }
    }

    fn is_reasoning(&self, object: &Json) -> bool {
        let names = [self.key.map_or("", Text::as_str), object["type"].text()];
        let words = ["reasoning", "thinking", "thought"];
        object["thought"].is_true()
            || names.iter().any(|name| words.iter().any(|word| name.contains(word)))
    }

    fn passage(&self, position: usize, text: Text, form: Form) -> Passage {
        let Self { origin, unknown, .. } = *self;
        Passage { position, origin, key: self.key.cloned(), text, form, unknown }
    }
}

/// Whether a member is a number or an id, as most of an event's are. It saves a step down.
fn holds_nothing(rule: Rule, value: &Json) -> bool {
    match (rule.class, value) {
        (Class::Data | Class::Copy, _) => false,
        (_, Json::Number(_)) => true,
        (Class::Structure, Json::String(text)) => !rule.unread && !is_sentence(text),
        _ => false,
    }
}

/// Whatever the vendor, a signature must not change, and data beside a media type is a file.
fn classify_unknown(field: &Field<'_>) -> Class {
    let Field { key, value, holder, .. } = field;
    let Some(text) = value.as_str() else { return Class::Unknown };
    let is_seal = ["signature", "Signature", "_opaque"].iter().any(|end| key.ends_with(end))
        || key.starts_with("encrypted_");
    let has_media_type =
        || ["media_type", "mime_type", "mimeType"].iter().any(|key| !holder[*key].is_null());
    if is_seal && text.len() >= 20 && is_base64(text) {
        Class::Structure
    } else if *key == "data" && has_media_type() && is_base64(text) {
        Class::Media
    } else {
        Class::Unknown
    }
}

/// An object that calls itself reasoning, in a spelling that no table has.
fn unknown_reasoning(field: &Field<'_>) -> Rule {
    match field.key {
        "text" | "thinking" | "summary" | "content" | "reasoning"
            if field.value.is_string() && field.is_signed() =>
        {
            Rule::UNKNOWN.of(Kind::SignedReasoning)
        }
        _ => Rule::UNKNOWN,
    }
}

/// Adds a value to a hash.
fn mix(hash: u64, value: u64) -> u64 {
    (hash ^ value ^ 0xcbf2_9ce4_8422_2325).wrapping_mul(0x0100_0000_01b3)
}

fn is_sentence(text: &str) -> bool {
    memchr::memchr_iter(b' ', text.as_bytes()).nth(1).is_some()
}

fn is_base64(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"+/=-_\r\n".contains(&byte))
}

fn is_url(text: &str) -> bool {
    text[..text.floor_char_boundary(16)].contains("://")
}

fn is_data_url(text: &str) -> bool {
    split_data_url(text).is_some_and(|(header, data)| {
        header.ends_with(";base64,") && !header.contains([' ', '@']) && is_base64(data)
    })
}
