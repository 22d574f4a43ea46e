//! A few fixed words, such as a detector's cues.

/// ASCII words in a constant, looked up in any letter case. Most other words are turned away
/// without reading the list, so it can be asked about every word of a text.
///
/// ```
/// const TITLES: baluster_sdk::Keywords = baluster_sdk::Keywords::new("mr mrs dr");
/// assert!(TITLES.has("Dr") && !TITLES.has("drs"));
/// ```
#[derive(Debug)]
pub struct Keywords {
    words: &'static str,
    /// Two bits for each word: its [`outline`].
    outlines: [u64; 32],
}

impl Keywords {
    /// Takes words with one space between them.
    pub const fn new(words: &'static str) -> Self {
        let (mut outlines, mut rest) = ([0; 32], words.as_bytes());
        while !rest.is_empty() {
            let mut length = 0;
            while length < rest.len() && rest[length] != b' ' {
                length += 1;
            }
            let (slot, bits) = outline(rest.split_at(length).0);
            outlines[slot] |= bits;
            rest = rest.split_at(if length < rest.len() { length + 1 } else { length }).1;
        }
        Self { words, outlines }
    }

    /// Whether it holds this word.
    #[inline]
    pub fn has(&self, word: &str) -> bool {
        let (word, (slot, bits)) = (word.as_bytes(), outline(word.as_bytes()));
        let mut words = self.words.as_bytes().split(|byte| *byte == b' ');
        self.outlines[slot] & bits == bits && words.any(|it| it.eq_ignore_ascii_case(word))
    }
}

/// A slot and two bits in it, from a word's length and four of its letters.
#[inline]
const fn outline(word: &[u8]) -> (usize, u64) {
    let letters = match *word {
        [first, second, .., last] => {
            u32::from_le_bytes([first, second, word[word.len() / 2], last])
        }
        [first, last] => u32::from_le_bytes([first, last, 0, 0]),
        [only] => only as u32,
        [] => 0,
    };
    let hash = ((letters | 0x2020_2020) as u64 | (word.len() as u64) << 32)
        .wrapping_mul(0x9E37_79B9_7F4A_7C15);
    ((hash >> 59) as usize, 1 << (hash >> 53 & 63) | 1 << (hash >> 47 & 63))
}
