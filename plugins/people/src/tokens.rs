//! Words, and the gaps between them.

use baluster_sdk::Reader;

/// No name has a longer word, and no longer gap joins two words.
pub(crate) const LONGEST: usize = 40;

#[derive(Clone, Copy, Default)]
pub(crate) struct Token<'t> {
    /// Letters and digits. Empty at either end of the text.
    pub(crate) word: &'t str,
    /// What stands between it and the word that is being judged, or the next one towards that.
    pub(crate) gap: &'t str,
}

#[inline]
pub(crate) fn is_in_word(c: char) -> bool {
    c.is_ascii_alphanumeric()
        || !c.is_ascii() && (c.is_alphabetic() || matches!(c, '\u{300}'..='\u{36F}'))
}

/// Whether a word may start after this text. In logs and quoted JSON, `\n` separates words.
pub(crate) fn ends_between_words(behind: &str, next: char) -> bool {
    match behind.as_bytes() {
        [.., b'\\', b'n' | b'r' | b't'] => true,
        [.., b'\\'] => !matches!(next, 'n' | 'r' | 't'),
        _ => !behind.ends_with(is_in_word),
    }
}

pub(crate) fn word_at<'t>(text: &Reader<'t>, at: usize) -> &'t str {
    text.run(at, LONGEST, is_in_word)
}

/// The token after the word that ends at `at`.
pub(crate) fn next<'t>(text: &Reader<'t>, at: usize) -> Token<'t> {
    let mut previous = ' ';
    let gap = text.run(at, LONGEST, |c| {
        let is_escape = std::mem::replace(&mut previous, c) == '\\' && matches!(c, 'n' | 'r' | 't');
        is_escape || !is_in_word(c)
    });
    Token { gap, word: word_at(text, at + gap.len()) }
}

/// Takes the last token off a text. `firstName` is two words.
pub(crate) fn pop<'t>(text: &mut &'t str) -> Token<'t> {
    let mut head = without_last(text, false);
    // The letter of an escape belongs to the gap.
    while let [.., b'\\', b'n' | b'r' | b't'] = head.as_bytes() {
        head = without_last(&head[..head.len() - 1], false);
    }
    let mut start = without_last(head, true).len();
    start += usize::from(matches!(
        head.as_bytes()[..head.len().min(start + 1)],
        [.., b'\\', b'n' | b'r' | b't']
    ));
    let is_hump = |pair: &[u8]| pair[0].is_ascii_lowercase() && pair[1].is_ascii_uppercase();
    start += head.as_bytes()[start..].windows(2).rposition(is_hump).map_or(0, |at| at + 1);
    let token = Token { word: &head[start..], gap: &text[head.len()..] };
    *text = &head[..start];
    token
}

/// A text without the word at its end, or without the gap there.
#[inline]
fn without_last(text: &str, is_word: bool) -> &str {
    let other =
        text.bytes().rposition(|byte| !byte.is_ascii() || byte.is_ascii_alphanumeric() != is_word);
    let head = &text[..other.map_or(0, |at| at + 1)];
    if head.as_bytes().last().is_none_or(u8::is_ascii) {
        head
    } else {
        head.trim_end_matches(|c| is_in_word(c) == is_word)
    }
}

/// FNV-1a over the code points in lower case.
#[inline]
pub(crate) fn hash(letters: impl Iterator<Item = char>) -> u64 {
    let hash = letters.fold(0xCBF2_9CE4_8422_2325_u64, |hash, c| {
        let lower = if c.is_ascii() {
            c.to_ascii_lowercase()
        } else {
            c.to_lowercase().next().unwrap_or(c)
        };
        (hash ^ u64::from(lower)).wrapping_mul(0x100_0000_01B3)
    });
    // Without this, the last letter would not reach the high bits.
    (hash ^ hash >> 32).wrapping_mul(0x9E37_79B9_7F4A_7C15)
}
