//! JSON that is written back as it was read: key order, number spelling and escapes included.
//!
//! Prompt caches and signed reasoning depend on that. `serde_json::Value` respells numbers, and the
//! features that stop it would change the behaviour of every host that embeds Baluster.

mod convert;
mod parse;
#[cfg(test)]
mod tests;
mod text;

use std::fmt;
use std::ops::Index;

pub use parse::{MAX_DEPTH, MAX_VALUES, ParseError};
pub use text::{Splice, Text};

/// A JSON value. Reading a missing member, or the wrong type, gives null or nothing.
#[derive(Clone, Default, PartialEq)]
pub enum Json {
    /// `null`
    #[default]
    Null,
    /// `true` or `false`
    Bool(bool),
    /// A number, as it was spelled.
    Number(Text),
    /// A string.
    String(Text),
    /// An array.
    Array(Vec<Json>),
    /// An object, in order.
    Object(Vec<(Text, Json)>),
}

/// Builds a [`Json`](crate::json::Json) object from keys and anything that converts to `Json`.
#[macro_export]
macro_rules! object {
    ($($key:tt: $value:expr),* $(,)?) => {
        $crate::json::Json::Object(vec![$(($crate::json::Text::from($key), $crate::json::Json::from($value))),*])
    };
}

impl Json {
    /// Parses one document, without copying its strings.
    pub fn parse(source: impl Into<Vec<u8>>) -> Result<Self, ParseError> {
        let source = String::from_utf8(source.into());
        parse::parse(source.map_err(|error| ParseError::Syntax(error.utf8_error().valid_up_to()))?)
    }

    /// Appends the compact form.
    pub fn write(&self, out: &mut String) {
        match self {
            Self::Null => out.push_str("null"),
            Self::Bool(value) => out.push_str(if *value { "true" } else { "false" }),
            Self::Number(number) => out.push_str(number.spelling()),
            Self::String(text) => text.write_quoted(out),
            Self::Array(items) => {
                out.push('[');
                for (at, item) in items.iter().enumerate() {
                    if at > 0 {
                        out.push(',');
                    }
                    item.write(out);
                }
                out.push(']');
            }
            Self::Object(members) => {
                out.push('{');
                for (at, (key, value)) in members.iter().enumerate() {
                    if at > 0 {
                        out.push(',');
                    }
                    key.write_quoted(out);
                    out.push(':');
                    value.write(out);
                }
                out.push('}');
            }
        }
    }

    /// The compact form.
    pub fn encode(&self) -> String {
        let mut out = String::with_capacity(self.encoded_len());
        self.write(&mut out);
        out
    }

    /// At least the length of the compact form, and close to it.
    pub fn encoded_len(&self) -> usize {
        let member = |(key, value): &(Text, Self)| key.spelling().len() + 4 + value.encoded_len();
        match self {
            Self::Null | Self::Bool(_) => 5,
            Self::Number(text) | Self::String(text) => text.spelling().len() + 2,
            Self::Array(items) => {
                items.iter().map(|item| item.encoded_len() + 1).sum::<usize>() + 2
            }
            Self::Object(members) => members.iter().map(member).sum::<usize>() + 2,
        }
    }

    /// Whether this is null, as a missing member is.
    #[inline]
    pub fn is_null(&self) -> bool {
        matches!(self, Self::Null)
    }

    /// Whether this is `true`.
    pub fn is_true(&self) -> bool {
        matches!(self, Self::Bool(true))
    }

    /// Whether this is a string.
    #[inline]
    pub fn is_string(&self) -> bool {
        matches!(self, Self::String(_))
    }

    /// Whether this is an object.
    #[inline]
    pub fn is_object(&self) -> bool {
        matches!(self, Self::Object(_))
    }

    /// A string's text.
    #[inline]
    pub fn as_str(&self) -> Option<&str> {
        if let Self::String(text) = self { Some(text) } else { None }
    }

    /// A string's text, or nothing.
    #[inline]
    pub fn text(&self) -> &str {
        self.as_str().unwrap_or_default()
    }

    /// A number's value.
    pub fn as_f64(&self) -> Option<f64> {
        if let Self::Number(number) = self { number.parse().ok() } else { None }
    }

    /// A whole number that is not negative, however it is spelled. Saturates.
    #[inline]
    pub fn as_u64(&self) -> Option<u64> {
        // Nearly every index is one digit, and every event has some.
        if let Self::Number(number) = self
            && let [digit @ b'0'..=b'9'] = number.as_bytes()
        {
            return Some(u64::from(digit - b'0'));
        }
        let value = self.as_f64()?;
        (value >= 0.0 && value.trunc() == value).then_some(value as u64)
    }

    /// An array's items.
    #[inline]
    pub fn items(&self) -> &[Self] {
        if let Self::Array(items) = self { items } else { &[] }
    }

    /// An array's items.
    pub fn items_mut(&mut self) -> &mut [Self] {
        if let Self::Array(items) = self { items } else { &mut [] }
    }

    /// An object's members.
    pub fn members(&self) -> impl Iterator<Item = (&str, &Self)> {
        let members = if let Self::Object(members) = self { &members[..] } else { &[] };
        members.iter().map(|(key, value)| (key.as_str(), value))
    }

    /// An object's members.
    pub fn members_mut(&mut self) -> impl Iterator<Item = (&str, &mut Self)> {
        let members = if let Self::Object(members) = self { &mut members[..] } else { &mut [] };
        members.iter_mut().map(|(key, value)| (key.as_str(), value))
    }

    /// A member.
    pub fn get_mut(&mut self, key: &str) -> Option<&mut Self> {
        self.members_mut().find(|(name, _)| *name == key).map(|(_, value)| value)
    }

    /// The items of a member that is an array.
    pub fn items_at(&mut self, key: &str) -> &mut [Self] {
        self.get_mut(key).map_or(&mut [], Self::items_mut)
    }

    /// A member, added as null if it is missing. Anything but an object becomes one.
    pub fn entry(&mut self, key: &str) -> &mut Self {
        let Self::Object(members) = self else {
            *self = Self::Object(Vec::new());
            return self.entry(key);
        };
        let at = members.iter().position(|(name, _)| name.as_str() == key).unwrap_or_else(|| {
            members.push((key.into(), Self::Null));
            members.len() - 1
        });
        &mut members[at].1
    }

    /// Sets a member, which keeps its place if it exists.
    pub fn set(&mut self, key: &str, value: impl Into<Self>) {
        *self.entry(key) = value.into();
    }

    /// Sets a member, if there is a value.
    pub fn set_some(&mut self, key: &str, value: Option<impl Into<Self>>) {
        if let Some(value) = value {
            self.set(key, value);
        }
    }

    /// Takes a member out, or gives null.
    pub fn remove(&mut self, key: &str) -> Self {
        let Self::Object(members) = self else { return Self::Null };
        let at = members.iter().position(|(name, _)| name.as_str() == key);
        at.map_or(Self::Null, |at| members.remove(at).1)
    }

    /// An array's items. Anything else becomes an empty array.
    pub fn make_array(&mut self) -> &mut Vec<Self> {
        match self {
            Self::Array(items) => items,
            other => {
                *other = Self::Array(Vec::new());
                other.make_array()
            }
        }
    }

    /// Filters a member that is an array.
    pub fn retain_at(&mut self, key: &str, keep: impl FnMut(&mut Self) -> bool) {
        if let Some(Self::Array(items)) = self.get_mut(key) {
            items.retain_mut(keep);
        }
    }

    /// An empty array or string in place of one, and otherwise null.
    pub(crate) fn emptied(&self) -> Self {
        match self {
            Self::Array(_) => Self::Array(Vec::new()),
            Self::String(_) => Self::String(Text::default()),
            _ => Self::Null,
        }
    }

    /// Appends to a string. Any other value is replaced.
    pub fn append(&mut self, more: &Self) {
        match (self, more) {
            (Self::String(text), Self::String(more)) => text.push(more),
            (other, more) => *other = more.clone(),
        }
    }
}

impl Index<&str> for Json {
    type Output = Self;

    #[inline]
    fn index(&self, key: &str) -> &Self {
        let Self::Object(members) = self else { return &Self::Null };
        members
            .iter()
            .find(|(name, _)| name.as_str() == key)
            .map_or(&Self::Null, |(_, value)| value)
    }
}

impl Index<usize> for Json {
    type Output = Self;

    fn index(&self, at: usize) -> &Self {
        self.items().get(at).unwrap_or(&Self::Null)
    }
}

impl fmt::Debug for Json {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.encode())
    }
}
