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
    /// A bit for the [`outline`] of each word.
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
            let bit = outline(rest.split_at(length).0);
            outlines[bit / 64] |= 1 << (bit % 64);
            rest = rest.split_at(if length < rest.len() { length + 1 } else { length }).1;
        }
        Self { words, outlines }
    }

    /// Whether it holds this word.
    #[inline]
    pub fn has(&self, word: &str) -> bool {
        let (word, bit) = (word.as_bytes(), outline(word.as_bytes()));
        let mut words = self.words.as_bytes().split(|byte| *byte == b' ');
        self.outlines[bit / 64] >> (bit % 64) & 1 == 1
            && words.any(|it| it.eq_ignore_ascii_case(word))
    }
}

/// A hash of a word's length and of three of its letters.
#[inline]
const fn outline(word: &[u8]) -> usize {
    let [first, .., last] = *word else { return word.len() };
    let letters = u32::from_le_bytes([first, word[word.len() / 2], last, 0]) | 0x20_2020;
    ((letters | (word.len() as u32) << 24).wrapping_mul(0x9E37_79B1) >> 21) as usize
}
