//! A JSON string that remembers how it was spelled.

use std::fmt::{self, Write};
use std::ops::{Deref, Range};
use std::sync::{Arc, OnceLock};

use arrayvec::ArrayString;

/// The most bytes in a text that is stored in place.
const SHORT: usize = 20;

/// A JSON string. It reads as its decoded text, and is written with its original escapes.
///
/// An unpaired surrogate reads as U+FFFD, and is written as it came.
#[derive(Clone)]
pub struct Text(Storage);

#[derive(Clone)]
enum Storage {
    /// Most keys, numbers and chunks: no escape, and cheaper to copy than to share.
    Short(ArrayString<SHORT>),
    Shared(Shared),
}

#[derive(Clone)]
struct Shared {
    source: Arc<String>,
    span: Range<usize>,
    /// Absent when the spelling has no escape, and so is the text. Most of a history is passed on
    /// unread, so it is decoded when somebody asks.
    decoded: Option<Arc<OnceLock<String>>>,
}

/// Replaces a byte range of some decoded text.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Splice {
    /// Lies on character boundaries.
    pub range: Range<usize>,
    /// Plain text, not yet escaped.
    pub replacement: String,
}

impl Splice {
    /// Applies sorted splices that do not overlap.
    pub fn apply(text: &str, splices: &[Self]) -> String {
        let added: usize = splices.iter().map(|splice| splice.replacement.len()).sum();
        let mut result = String::with_capacity(text.len() + added);
        let mut done = 0;
        for splice in splices {
            result.push_str(&text[done..splice.range.start]);
            result.push_str(&splice.replacement);
            done = splice.range.end;
        }
        result + &text[done..]
    }
}

impl Text {
    pub(super) const EMPTY: Self = Self(Storage::Short(ArrayString::new_const()));

    /// Makes an empty text stand for `span`, which is the inside of a valid JSON string.
    #[inline(always)]
    pub(super) fn fill(&mut self, source: &Arc<String>, span: Range<usize>, has_escapes: bool) {
        // A copy of a fixed length is a few moves, where any other is a call.
        if let Storage::Short(short) = &mut self.0
            && !has_escapes
            && span.len() <= SHORT
            && let Some((padded, _)) = source[span.start..].split_at_checked(SHORT)
        {
            short.clear();
            short.push_str(padded);
            return short.truncate(span.len());
        }
        let decoded = has_escapes.then(Arc::default);
        self.0 = Storage::Shared(Shared { source: Arc::clone(source), span, decoded });
    }

    pub(super) fn from_spelling(spelling: String) -> Self {
        let decoded = memchr::memchr(b'\\', spelling.as_bytes()).map(|_| Arc::default());
        Self(Storage::Shared(Shared { span: 0..spelling.len(), source: spelling.into(), decoded }))
    }

    /// The decoded text.
    #[inline]
    pub fn as_str(&self) -> &str {
        match &self.0 {
            Storage::Short(text) => text,
            Storage::Shared(shared) => shared.as_str(),
        }
    }

    /// Whether it is empty, which takes no decoding.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.spelling().is_empty()
    }

    /// What stands between the quotes.
    #[inline]
    pub fn spelling(&self) -> &str {
        match &self.0 {
            Storage::Short(text) => text,
            Storage::Shared(Shared { source, span, .. }) => &source[span.clone()],
        }
    }

    #[inline(always)]
    pub(super) fn write_quoted(&self, out: &mut String) {
        out.push('"');
        out.push_str(self.spelling());
        out.push('"');
    }

    /// Applies sorted splices that do not overlap. Everything else keeps its spelling.
    pub fn splice(&mut self, splices: &[Splice]) {
        if splices.is_empty() {
            return;
        }
        let spelling = self.spelling();
        let added: usize = splices.iter().map(|splice| splice.replacement.len()).sum();
        let mut result = String::with_capacity(spelling.len() + added);
        let mut seek = seeker(spelling);
        let mut done = 0;
        for Splice { range, replacement } in splices {
            result.push_str(&spelling[done..seek(range.start)]);
            push_escaped(&mut result, replacement);
            done = seek(range.end);
        }
        result.push_str(&spelling[done..]);
        drop(seek);
        *self = Self::from_spelling(result);
    }

    /// The same splices, as they apply to the spelling.
    pub fn respell(&self, splices: &[Splice]) -> Vec<Splice> {
        let mut seek = seeker(self.spelling());
        let respelled = |splice: &Splice| Splice {
            range: seek(splice.range.start)..seek(splice.range.end),
            replacement: escape(&splice.replacement),
        };
        splices.iter().map(respelled).collect()
    }

    /// Appends in amortised constant time for each byte.
    pub fn push(&mut self, other: &Self) {
        let mut own = match std::mem::take(self).0 {
            Storage::Short(text) => Shared::copy_of(&text, None),
            Storage::Shared(whole) if whole.span == (0..whole.source.len()) => whole,
            Storage::Shared(part) => Shared::copy_of(&part.source[part.span], part.decoded),
        };
        if own.decoded.is_some() || other.len() != other.spelling().len() {
            let earlier = own.decoded.take().and_then(|it| Arc::unwrap_or_clone(it).into_inner());
            let decoded = earlier.unwrap_or_else(|| unescape(&own.source)) + other.as_str();
            own.decoded = Some(Arc::new(decoded.into()));
        }
        Arc::make_mut(&mut own.source).push_str(other.spelling());
        own.span = 0..own.source.len();
        self.0 = Storage::Shared(own);
    }
}

impl Shared {
    fn copy_of(spelling: &str, decoded: Option<Arc<OnceLock<String>>>) -> Self {
        Self { source: Arc::new(spelling.to_owned()), span: 0..spelling.len(), decoded }
    }

    fn as_str(&self) -> &str {
        let spelling = &self.source[self.span.clone()];
        self.decoded.as_ref().map_or(spelling, |it| it.get_or_init(|| unescape(spelling)))
    }
}

/// Takes rising offsets in a decoded text, and gives those in its spelling.
fn seeker(spelling: &str) -> impl FnMut(usize) -> usize {
    let (mut spelled, mut decoded) = (0, 0);
    move |target| {
        while decoded < target {
            let ahead = &spelling.as_bytes()[spelled..][..target - decoded];
            let plain = memchr::memchr(b'\\', ahead).unwrap_or(ahead.len());
            (spelled, decoded) = (spelled + plain, decoded + plain);
            if decoded < target {
                let (character, length) = read_escape(&spelling[spelled..]);
                (spelled, decoded) = (spelled + length, decoded + character.len_utf8());
            }
        }
        spelled
    }
}

/// Decodes the valid escape at the start of `spelling`, and gives its length.
fn read_escape(spelling: &str) -> (char, usize) {
    let unit = |at: usize| {
        let digits = spelling.get(at..at + 6)?.strip_prefix("\\u")?;
        u16::from_str_radix(digits, 16).ok()
    };
    match spelling.as_bytes()[1] {
        b'b' => ('\u{8}', 2),
        b'f' => ('\u{c}', 2),
        b'n' => ('\n', 2),
        b'r' => ('\r', 2),
        b't' => ('\t', 2),
        b'u' => match char::decode_utf16(unit(0).into_iter().chain(unit(6))).next() {
            Some(Ok(character)) => (character, 6 * character.len_utf16()),
            _ => (char::REPLACEMENT_CHARACTER, 6),
        },
        other => (char::from(other), 2),
    }
}

fn unescape(mut spelling: &str) -> String {
    let mut text = String::with_capacity(spelling.len());
    while let Some(at) = memchr::memchr(b'\\', spelling.as_bytes()) {
        let (character, length) = read_escape(&spelling[at..]);
        text.push_str(&spelling[..at]);
        text.push(character);
        spelling = &spelling[at + length..];
    }
    text + spelling
}

#[inline]
fn needs_escape(byte: u8) -> bool {
    matches!(byte, ..0x20 | b'"' | b'\\')
}

fn escape(text: &str) -> String {
    let mut spelling = String::with_capacity(text.len());
    push_escaped(&mut spelling, text);
    spelling
}

fn push_escaped(spelling: &mut String, mut text: &str) {
    while let Some(at) = text.bytes().position(needs_escape) {
        spelling.push_str(&text[..at]);
        match text.as_bytes()[at] {
            b'"' => spelling.push_str("\\\""),
            b'\\' => spelling.push_str("\\\\"),
            b'\n' => spelling.push_str("\\n"),
            b'\r' => spelling.push_str("\\r"),
            b'\t' => spelling.push_str("\\t"),
            control => _ = write!(spelling, "\\u{control:04x}"),
        }
        text = &text[at + 1..];
    }
    spelling.push_str(text);
}

impl Default for Text {
    fn default() -> Self {
        Self::EMPTY
    }
}

impl From<&str> for Text {
    fn from(text: &str) -> Self {
        if let Ok(short) = ArrayString::from(text)
            && !text.bytes().any(needs_escape)
        {
            return Self(Storage::Short(short));
        }
        Self::from_spelling(escape(text))
    }
}

impl Deref for Text {
    type Target = str;

    #[inline]
    fn deref(&self) -> &str {
        self.as_str()
    }
}

impl PartialEq for Text {
    #[inline(always)]
    fn eq(&self, other: &Self) -> bool {
        self.as_str() == other.as_str()
    }
}

impl fmt::Debug for Text {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.as_str().fmt(f)
    }
}
