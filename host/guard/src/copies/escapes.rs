//! The ways in which tools and models respell a text: percent-encoding, HTML's entities, backslash
//! escapes and a terminal's colours.

use std::ops::Range;

const ESCAPE: u8 = 0x1b;
/// No entity or colour code is longer.
const LONGEST: usize = 32;

/// What one escape stands for.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Meaning {
    Byte(u8),
    Character(char),
    Colour,
}

/// Whether a shell, a string literal or a markup language makes something of this byte.
pub(crate) const fn is_quoting(byte: u8) -> bool {
    matches!(
        byte,
        b'\n' | b'\r' | b'"' | b'\'' | b'\\' | b'`' | b'$' | b'<' | b'>' | b'&' | b';' | b'|'
    )
}

/// The length and meaning of the escape with which `text` starts.
pub(crate) fn escape(text: &[u8]) -> Option<(usize, Meaning)> {
    let text = &text[..text.len().min(LONGEST)];
    let byte = |digits| Some(Meaning::Byte(number(digits, 16)? as u8));
    match text {
        [b'%', ..] => Some((3, byte(text.get(1..3)?)?)),
        [b'\\', b'x', ..] => Some((4, byte(text.get(2..4)?)?)),
        [b'\\', b'u', ..] => Some((6, character(text.get(2..6)?, 16)?)),
        [b'\\', b'n', ..] => Some((2, Meaning::Byte(b'\n'))),
        [b'\\', b'r', ..] => Some((2, Meaning::Byte(b'\r'))),
        [b'\\', b't', ..] => Some((2, Meaning::Byte(b'\t'))),
        [b'&', rest @ ..] => {
            let length = memchr::memchr(b';', rest)?;
            Some((length + 2, entity(&rest[..length])?))
        }
        [ESCAPE, b'[', rest @ ..] => {
            let length = rest.iter().position(|byte| !matches!(byte, b'0'..=b'9' | b';' | b':'))?;
            rest[length].is_ascii_alphabetic().then_some((length + 3, Meaning::Colour))
        }
        _ => None,
    }
}

fn entity(name: &[u8]) -> Option<Meaning> {
    match name {
        b"amp" => Some(Meaning::Byte(b'&')),
        b"lt" => Some(Meaning::Byte(b'<')),
        b"gt" => Some(Meaning::Byte(b'>')),
        b"quot" => Some(Meaning::Byte(b'"')),
        b"apos" => Some(Meaning::Byte(b'\'')),
        b"nbsp" => Some(Meaning::Byte(b' ')),
        [b'#', b'x' | b'X', digits @ ..] => character(digits, 16),
        [b'#', digits @ ..] => character(digits, 10),
        _ => None,
    }
}

fn character(digits: &[u8], radix: u32) -> Option<Meaning> {
    let character = char::from_u32(number(digits, radix)?)?;
    let byte = u8::try_from(character).ok().filter(u8::is_ascii);
    Some(byte.map_or(Meaning::Character(character), Meaning::Byte))
}

fn number(digits: &[u8], radix: u32) -> Option<u32> {
    let digits = str::from_utf8(digits).ok().filter(|digits| !digits.starts_with('+'))?;
    u32::from_str_radix(digits, radix).ok()
}

/// A text with its escapes resolved once.
pub(super) struct Decoded {
    pub(super) bytes: Vec<u8>,
    /// Where each escape lies here, and where it lay in the source.
    escapes: Vec<(Range<usize>, Range<usize>)>,
}

impl Decoded {
    /// Gives none if there is no escape.
    pub(super) fn of(source: &[u8]) -> Option<Self> {
        let mut starts = Vec::from_iter(memchr::memchr3_iter(b'%', b'&', b'\\', source));
        starts.extend(memchr::memchr_iter(ESCAPE, source));
        starts.sort();

        let mut decoded = Self { bytes: Vec::new(), escapes: Vec::new() };
        let mut done = 0;
        for start in starts {
            let Some((length, meaning)) = escape(&source[start..]).filter(|_| done <= start) else {
                continue;
            };
            decoded.bytes.extend_from_slice(&source[done..start]);
            done = start + length;
            decoded.push(meaning, start..done);
        }
        if done == 0 {
            return None;
        }
        decoded.bytes.extend_from_slice(&source[done..]);
        Some(decoded)
    }

    fn push(&mut self, meaning: Meaning, source: Range<usize>) {
        let start = self.bytes.len();
        match meaning {
            Meaning::Byte(byte) => self.bytes.push(byte),
            Meaning::Character(it) => self.bytes.extend(it.encode_utf8(&mut [0; 4]).bytes()),
            Meaning::Colour => {}
        }
        self.escapes.push((start..self.bytes.len(), source));
    }

    /// Where a range that is not empty lay in the source.
    pub(super) fn source_of(&self, range: &Range<usize>) -> Range<usize> {
        self.source_of_byte(range.start).start..self.source_of_byte(range.end - 1).end
    }

    fn source_of_byte(&self, at: usize) -> Range<usize> {
        let begun = self.escapes.partition_point(|(here, _)| here.start <= at);
        let start = match self.escapes[..begun].last() {
            Some((here, source)) if at < here.end => return source.clone(),
            Some((here, source)) => source.end + at - here.end,
            None => at,
        };
        start..start + 1
    }
}

/// For each byte, 1 if it is no quoting.
static KEPT: [u8; 256] = {
    let (mut kept, mut byte) = ([0; 256], 0);
    while byte < kept.len() {
        kept[byte] = !is_quoting(byte as u8) as u8;
        byte += 1;
    }
    kept
};

/// So many bytes are ruled out at once.
const BLOCK: usize = 16;

/// It only takes minimums, so a block takes a few vector instructions.
#[inline]
fn may_hold_quoting(block: &[u8; BLOCK]) -> bool {
    let distance = |byte: u8| {
        let outside = |first: u8, last: u8| byte.wrapping_sub(first).saturating_sub(last - first);
        let from_ranges = outside(0, 0x1f).min(outside(b'"', b'\'')).min(outside(b';', b'>'));
        // A backslash and a bar differ in one bit.
        from_ranges.min((byte | 0x20) ^ b'|').min(byte ^ b'`')
    };
    block.iter().fold(u8::MAX, |least, byte| least.min(distance(*byte))) == 0
}

/// For each byte that [`unquoted`] leaves out, how many it has kept before.
pub(super) fn gaps(text: &[u8]) -> Vec<usize> {
    let mut gaps = Vec::new();
    for (number, block) in text.chunks(BLOCK).enumerate() {
        if block.as_array().is_none_or(may_hold_quoting) {
            for (at, byte) in (number * BLOCK..).zip(block) {
                gaps.extend(is_quoting(*byte).then_some(at - gaps.len()));
            }
        }
    }
    gaps
}

/// A text without its [quoting](is_quoting), in which `a$b` and `a\$b` are the same.
pub(super) fn unquoted(text: &[u8]) -> Vec<u8> {
    let mut bytes = vec![0; text.len()];
    let mut length = 0;
    for block in text.chunks(BLOCK) {
        if let Some(plain) = block.as_array().filter(|block| !may_hold_quoting(block)) {
            bytes[length..][..BLOCK].copy_from_slice(plain);
            length += BLOCK;
            continue;
        }
        // Source code is full of quoting, and a branch for each byte would often be mispredicted.
        for byte in block {
            bytes[length] = *byte;
            length += usize::from(KEPT[usize::from(*byte)]);
        }
    }
    bytes.truncate(length);
    bytes
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_quoting_byte_is_left_out_wherever_it_stands() {
        for (byte, at) in (0..=u8::MAX).flat_map(|byte| [3, BLOCK + 1].map(|at| (byte, at))) {
            let mut text = [b'a'; BLOCK + 4];
            text[at] = byte;
            let left_out = Vec::from_iter(is_quoting(byte).then_some(at));
            assert_eq!(unquoted(&text).len(), text.len() - left_out.len());
            assert_eq!(gaps(&text), left_out);
        }
    }

    #[test]
    fn each_decoded_byte_leads_back_to_its_spelling() {
        let source = "a%40b&amp;\x1b[01;31mc\\u00e9&#x3c;100%&nope;";
        let decoded = Decoded::of(source.as_bytes()).unwrap();
        assert_eq!(decoded.bytes, "a@b&cé<100%&nope;".as_bytes());
        let spelled = |range| &source[decoded.source_of(&range)];
        assert_eq!(spelled(1..4), "%40b&amp;");
        assert_eq!(spelled(4..7), "c\\u00e9");
        assert_eq!(spelled(3..5), "&amp;\x1b[01;31mc");
        assert!(Decoded::of(b"100% a&b \\d").is_none());
    }
}
