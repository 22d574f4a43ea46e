//! A Bloom filter in which each hash sets a few bits of one word.

const HASHES_PER_WORD: usize = 4;
const BITS_PER_HASH: usize = 4;
/// So many of a hash's highest bits choose its pattern. The lowest choose its word.
const PATTERN_BITS: u32 = 10;

/// Looking a pattern up takes a third of the instructions that working it out would.
static PATTERNS: [u64; 1 << PATTERN_BITS] = {
    let mut patterns = [0; 1 << PATTERN_BITS];
    let mut random: u64 = 1;
    let mut drawn = 0;
    while drawn < patterns.len() * BITS_PER_HASH {
        random = random.wrapping_mul(0x5851_f42d_4c95_7f2d).wrapping_add(1);
        patterns[drawn / BITS_PER_HASH] |= 1 << (random >> 58);
        drawn += 1;
    }
    patterns
};

#[derive(Default)]
pub(super) struct Filter(Vec<u64>);

impl Filter {
    pub(super) fn new(hashes: usize) -> Self {
        Self(vec![0; (hashes / HASHES_PER_WORD + 64).next_power_of_two()])
    }

    pub(super) fn holds(&self, hashes: usize) -> bool {
        hashes < self.0.len() * HASHES_PER_WORD
    }

    pub(super) fn add(&mut self, hash: u32) {
        let (word, bits) = self.place(hash);
        self.0[word] |= bits;
    }

    #[inline]
    pub(super) fn may_have(&self, hash: u32) -> bool {
        let (word, bits) = self.place(hash);
        self.0[word] & bits == bits
    }

    #[inline]
    fn place(&self, hash: u32) -> (usize, u64) {
        let word = hash as usize & (self.0.len() - 1);
        (word, PATTERNS[(hash >> (u32::BITS - PATTERN_BITS)) as usize])
    }
}
