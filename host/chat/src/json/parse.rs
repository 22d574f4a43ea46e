//! A strict JSON parser whose strings and numbers borrow from the source.
//!
//! Each value starts as a constant in its final place, and is filled there. Returning it would copy
//! fields that were only just written, which stalls the processor for as long as the parsing takes.

use std::collections::HashSet;
use std::sync::Arc;

use super::{Json, Text};

/// The deepest nesting of arrays and objects.
pub const MAX_DEPTH: usize = 128;
/// The most values in one document.
pub const MAX_VALUES: usize = 1_000_000;

/// Why some bytes are not acceptable JSON. It never quotes them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ParseError {
    /// They break the grammar at this offset.
    #[error("is not valid JSON at byte {0}")]
    Syntax(usize),
    /// Readers disagree on which of the two counts, so neither can be governed.
    #[error("repeats a key in the object that ends at byte {0}")]
    RepeatedKey(usize),
    /// See [`MAX_DEPTH`].
    #[error("nests deeper than {MAX_DEPTH} levels")]
    TooDeep,
    /// See [`MAX_VALUES`].
    #[error("holds more than {MAX_VALUES} values")]
    TooManyValues,
}

pub(super) fn parse(source: String) -> Result<Json, ParseError> {
    Parser::new(&Arc::new(source)).document()
}

struct Parser<'a> {
    source: &'a Arc<String>,
    bytes: &'a [u8],
    at: usize,
    values: usize,
}

impl<'a> Parser<'a> {
    fn new(source: &'a Arc<String>) -> Self {
        Self { source, bytes: source.as_bytes(), at: 0, values: 0 }
    }

    fn document(&mut self) -> Result<Json, ParseError> {
        let mut document = Json::Null;
        self.value(&mut document, 0)?;
        self.peek().map_or(Ok(document), |_| Err(self.syntax()))
    }

    fn value(&mut self, place: &mut Json, depth: usize) -> Result<(), ParseError> {
        self.values += 1;
        if self.values > MAX_VALUES {
            return Err(ParseError::TooManyValues);
        }
        match self.peek() {
            Some(b'{' | b'[') if depth == MAX_DEPTH => return Err(ParseError::TooDeep),
            Some(b'{') => *place = const { Json::Object(Vec::new()) },
            Some(b'[') => *place = const { Json::Array(Vec::new()) },
            Some(b'"') => *place = const { Json::String(Text::EMPTY) },
            Some(b't') => *place = self.word("true", Json::Bool(true))?,
            Some(b'f') => *place = self.word("false", Json::Bool(false))?,
            Some(b'n') => *place = self.word("null", Json::Null)?,
            _ => *place = const { Json::Number(Text::EMPTY) },
        }
        match place {
            Json::Object(members) => self.object(members, depth + 1)?,
            Json::Array(items) => self.array(items, depth + 1)?,
            Json::String(text) => self.string(text)?,
            Json::Number(text) => self.number(text)?,
            Json::Null | Json::Bool(_) => {}
        }
        Ok(())
    }

    #[inline(never)]
    fn object(&mut self, members: &mut Vec<(Text, Json)>, depth: usize) -> Result<(), ParseError> {
        // An event has more members than a list first makes room for.
        *members = self.open(b'}', if depth == 1 { 8 } else { 4 });
        while self.has_more(b'}', members.is_empty())? {
            if self.peek() != Some(b'"') {
                return Err(self.syntax());
            }
            let (key, value) = members.push_mut(const { (Text::EMPTY, Json::Null) });
            self.string(key)?;
            self.peek();
            if !self.take(b":") {
                return Err(self.syntax());
            }
            self.value(value, depth)?;
        }
        if repeats_a_key(members) {
            return Err(ParseError::RepeatedKey(self.at));
        }
        Ok(())
    }

    #[inline(never)]
    fn array(&mut self, items: &mut Vec<Json>, depth: usize) -> Result<(), ParseError> {
        *items = self.open(b']', 2);
        while self.has_more(b']', items.is_empty())? {
            self.value(items.push_mut(const { Json::Null }), depth)?;
        }
        Ok(())
    }

    /// Steps over an opening bracket, and makes room for what follows.
    #[inline]
    fn open<T>(&mut self, close: u8, room: usize) -> Vec<T> {
        self.at += 1;
        Vec::with_capacity(if self.peek() == Some(close) { 0 } else { room })
    }

    /// Steps over the comma before a further item, or over the closing bracket.
    #[inline]
    fn has_more(&mut self, close: u8, is_first: bool) -> Result<bool, ParseError> {
        if self.peek() == Some(close) {
            self.at += 1;
            return Ok(false);
        }
        if is_first || self.take(b",") { Ok(true) } else { Err(self.syntax()) }
    }

    #[inline(always)]
    fn string(&mut self, text: &mut Text) -> Result<(), ParseError> {
        let start = self.at + 1;
        // Most strings are keys and ids, which end before a vector search has begun.
        self.at = start + plain_start(&self.bytes[start..]);
        let has_escapes = !self.take(b"\"") && self.rest_of_string(start)?;
        text.fill(self.source, start..self.at - 1, has_escapes);
        Ok(())
    }

    /// Says whether it has an escape.
    fn rest_of_string(&mut self, start: usize) -> Result<bool, ParseError> {
        let mut has_escapes = false;
        loop {
            let rest = &self.bytes[self.at..];
            self.at += memchr::memchr2(b'"', b'\\', rest).ok_or(ParseError::Syntax(start))?;
            match &self.bytes[self.at..] {
                [b'"', ..] => break,
                [_, b'"' | b'\\' | b'/' | b'b' | b'f' | b'n' | b'r' | b't', ..] => self.at += 2,
                [_, b'u', a, b, c, d, ..] if [a, b, c, d].iter().all(|x| x.is_ascii_hexdigit()) => {
                    self.at += 6;
                }
                _ => return Err(self.syntax()),
            }
            has_escapes = true;
        }
        // A minimum vectorises; a search that stops early does not.
        if self.bytes[start..self.at].iter().fold(u8::MAX, |least, byte| least.min(*byte)) < 0x20 {
            return Err(ParseError::Syntax(start));
        }
        self.at += 1;
        Ok(has_escapes)
    }

    fn number(&mut self, text: &mut Text) -> Result<(), ParseError> {
        let start = self.at;
        self.take(b"-");
        let mut valid = self.take(b"0") || self.digits();
        if self.take(b".") {
            valid &= self.digits();
        }
        if self.take(b"eE") {
            self.take(b"+-");
            valid &= self.digits();
        }
        if !valid {
            return Err(self.syntax());
        }
        text.fill(self.source, start..self.at, false);
        Ok(())
    }

    fn digits(&mut self) -> bool {
        let count = self.bytes[self.at..].iter().take_while(|byte| byte.is_ascii_digit()).count();
        self.at += count;
        count > 0
    }

    fn word(&mut self, word: &str, value: Json) -> Result<Json, ParseError> {
        if !self.bytes[self.at..].starts_with(word.as_bytes()) {
            return Err(self.syntax());
        }
        self.at += word.len();
        Ok(value)
    }

    #[inline]
    fn take<const N: usize>(&mut self, any_of: &[u8; N]) -> bool {
        let found = self.bytes.get(self.at).is_some_and(|byte| any_of.contains(byte));
        self.at += usize::from(found);
        found
    }

    /// The next byte after any white space.
    #[inline]
    fn peek(&mut self) -> Option<u8> {
        loop {
            let byte = *self.bytes.get(self.at)?;
            if byte > b' ' || !matches!(byte, b' ' | b'\t' | b'\n' | b'\r') {
                return Some(byte);
            }
            self.at += 1;
        }
    }

    fn syntax(&self) -> ParseError {
        ParseError::Syntax(self.at)
    }
}

/// How many of the first few bytes are surely no quote, backslash or control character. It reads
/// eight at a time.
#[inline]
fn plain_start(bytes: &[u8]) -> usize {
    const ONES: u64 = u64::from_le_bytes([1; 8]);
    // The lowest mark is on the first byte below the limit. A borrow may add false ones above it.
    let below =
        |word: u64, limit: u8| word.wrapping_sub(ONES * u64::from(limit)) & !word & (ONES << 7);
    let equal = |word: u64, byte: u8| below(word ^ (ONES * u64::from(byte)), 1);
    let mut length = 0;
    for word in bytes.as_chunks().0.iter().take(4).map(|word| u64::from_le_bytes(*word)) {
        let marks = below(word, b' ') | equal(word, b'"') | equal(word, b'\\');
        if marks != 0 {
            return length + marks.trailing_zeros() as usize / 8;
        }
        length += 8;
    }
    length
}

fn repeats_a_key(members: &[(Text, Json)]) -> bool {
    if members.len() <= 16 {
        let earlier = |at: usize| members[..at].iter().any(|(key, _)| *key == members[at].0);
        return (1..members.len()).any(earlier);
    }
    let mut seen = HashSet::with_capacity(members.len());
    !members.iter().all(|(key, _)| seen.insert(key.as_str()))
}
