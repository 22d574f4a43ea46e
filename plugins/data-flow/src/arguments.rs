//! Finds the destinations in a call's arguments.

use std::fmt;

use serde::de::{DeserializeSeed, Deserializer, Error, MapAccess, SeqAccess, Visitor};

use crate::destination::{self, Destination};

/// The last word of a key whose value says where to send.
const ADDRESS_KEYS: [&str; 13] = [
    "address",
    "bcc",
    "cc",
    "destination",
    "domain",
    "email",
    "endpoint",
    "host",
    "recipient",
    "to",
    "uri",
    "url",
    "webhook",
];

/// None if there are none, or if something that says where to send cannot be read.
pub(crate) fn destinations(arguments: &str, content: &[String]) -> Option<Vec<Destination>> {
    let mut found = Vec::new();
    let walk = Walk { found: &mut found, content, is_address: false };
    if is_json(arguments) {
        walk.json(arguments)?;
    } else {
        walk.text(arguments)?;
    }
    Some(found).filter(|found| !found.is_empty())
}

fn is_json(text: &str) -> bool {
    text.trim_start().starts_with(['{', '['])
}

/// Visits every string. A `Value` would drop a repeated key, which the tool's parser may keep.
struct Walk<'w> {
    found: &'w mut Vec<Destination>,
    content: &'w [String],
    /// The value must be destinations, and nothing else.
    is_address: bool,
}

impl Walk<'_> {
    fn inner(&mut self, is_address: bool) -> Walk<'_> {
        Walk { found: self.found, content: self.content, is_address }
    }

    fn json(self, text: &str) -> Option<()> {
        let mut parser = serde_json::Deserializer::from_str(text);
        self.deserialize(&mut parser).and_then(|()| parser.end()).ok()
    }

    fn text(self, text: &str) -> Option<()> {
        if is_json(text) && serde_json::from_str::<serde::de::IgnoredAny>(text).is_ok() {
            return self.json(text);
        }
        if self.is_address && !text.trim().is_empty() {
            self.found.extend(destination::parse_whole(text)?);
        }
        self.found.extend(destination::mentioned_in(text).collect::<Option<Vec<_>>>()?);
        Some(())
    }

    fn number<E: Error>(self) -> Result<(), E> {
        if self.is_address { Err(E::custom("no address")) } else { Ok(()) }
    }
}

/// Takes `to`, `reply_to`, `toRecipients` and `URLs` alike.
fn is_address_key(key: &str) -> bool {
    let lower = key.to_ascii_lowercase();
    let stems = [Some(lower.as_str()), lower.strip_suffix('s'), lower.strip_suffix("es")];
    let starts = stems
        .into_iter()
        .flatten()
        .flat_map(|stem| ADDRESS_KEYS.map(|word| stem.strip_suffix(word)));
    starts.flatten().any(|before| {
        !before.ends_with(char::is_alphabetic) || key.as_bytes()[before.len()].is_ascii_uppercase()
    })
}

impl<'de> DeserializeSeed<'de> for Walk<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, parser: D) -> Result<(), D::Error> {
        parser.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Walk<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("JSON")
    }

    fn visit_str<E: Error>(self, text: &str) -> Result<(), E> {
        self.text(text).ok_or_else(|| E::custom("no address"))
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut items: A) -> Result<(), A::Error> {
        while items.next_element_seed(self.inner(self.is_address))?.is_some() {}
        Ok(())
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut members: A) -> Result<(), A::Error> {
        while let Some(key) = members.next_key::<String>()? {
            self.inner(false).visit_str(&key)?;
            if self.content.iter().any(|name| name.eq_ignore_ascii_case(&key)) {
                members.next_value::<serde::de::IgnoredAny>()?;
            } else {
                members.next_value_seed(self.inner(is_address_key(&key)))?;
            }
        }
        Ok(())
    }

    fn visit_u64<E: Error>(self, _: u64) -> Result<(), E> {
        self.number()
    }

    fn visit_i64<E: Error>(self, _: i64) -> Result<(), E> {
        self.number()
    }

    fn visit_f64<E: Error>(self, _: f64) -> Result<(), E> {
        self.number()
    }

    fn visit_bool<E: Error>(self, _: bool) -> Result<(), E> {
        Ok(())
    }

    fn visit_unit<E: Error>(self) -> Result<(), E> {
        Ok(())
    }
}
