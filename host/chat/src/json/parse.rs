//! A strict JSON parser whose strings and numbers borrow from the source.

use std::collections::HashSet;
use std::ops::Range;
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
        let value = self.value(0)?;
        self.peek().map_or(Ok(value), |_| Err(self.syntax()))
    }

    fn value(&mut self, depth: usize) -> Result<Json, ParseError> {
        self.values += 1;
        if self.values > MAX_VALUES {
            return Err(ParseError::TooManyValues);
        }
        match self.peek() {
            Some(b'{' | b'[') if depth == MAX_DEPTH => Err(ParseError::TooDeep),
            Some(b'{') => self.object(depth + 1),
            Some(b'[') => self.list(b']', 2, |parser| parser.value(depth + 1)).map(Json::Array),
            Some(b'"') => self.string().map(Json::String),
            Some(b't') => self.word("true", Json::Bool(true)),
            Some(b'f') => self.word("false", Json::Bool(false)),
            Some(b'n') => self.word("null", Json::Null),
            _ => self.number(),
        }
    }

    fn object(&mut self, depth: usize) -> Result<Json, ParseError> {
        // An event has more members than a list first makes room for.
        let room = if depth == 1 { 8 } else { 4 };
        let members = self.list(b'}', room, |parser| {
            if parser.peek() != Some(b'"') {
                return Err(parser.syntax());
            }
            let key = parser.string()?;
            parser.peek();
            if !parser.take(b":") {
                return Err(parser.syntax());
            }
            let value = parser.value(depth)?;
            Ok((key, value))
        })?;
        if repeats_a_key(&members) {
            return Err(ParseError::RepeatedKey(self.at));
        }
        Ok(Json::Object(members))
    }

    fn list<T>(
        &mut self,
        close: u8,
        room: usize,
        mut item: impl FnMut(&mut Self) -> Result<T, ParseError>,
    ) -> Result<Vec<T>, ParseError> {
        self.at += 1;
        let mut items = Vec::with_capacity(if self.peek() == Some(close) { 0 } else { room });
        while self.peek() != Some(close) {
            if !items.is_empty() && !self.take(b",") {
                return Err(self.syntax());
            }
            items.push(item(self)?);
        }
        self.at += 1;
        Ok(items)
    }

    #[inline]
    fn string(&mut self) -> Result<Text, ParseError> {
        let start = self.at + 1;
        // Most strings are keys and ids, which end before a vector search has begun.
        self.at = start + plain_start(&self.bytes[start..]);
        if self.take(b"\"") {
            return Ok(self.text(start..self.at - 1, false));
        }
        self.rest_of_string(start)
    }

    fn rest_of_string(&mut self, start: usize) -> Result<Text, ParseError> {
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
        Ok(self.text(start..self.at - 1, has_escapes))
    }

    fn number(&mut self) -> Result<Json, ParseError> {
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
        if valid { Ok(Json::Number(self.text(start..self.at, false))) } else { Err(self.syntax()) }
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

    #[inline]
    fn text(&self, span: Range<usize>, has_escapes: bool) -> Text {
        Text::within(self.source, span, has_escapes)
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
