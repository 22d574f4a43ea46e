//! Keyed fingerprints of values. They find a value in a text, and it cannot be read from them.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::forms::{Fit, Forms};
use super::strength::SHORTEST;

/// The secret behind one owner's fingerprints.
#[derive(Clone)]
pub(crate) struct Key {
    digests: [u8; 32],
    mixers: [u64; 2],
    /// Names the owner in a journal.
    pub(crate) name: String,
}

/// One form of a value. Its short hashes spare a search the digest at nearly every offset.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Print {
    /// Of its first bytes.
    #[serde(with = "postcard::fixint::le")]
    pub(super) head: u32,
    /// Of its first and last bytes, and its length.
    #[serde(with = "postcard::fixint::le")]
    pub(super) ends: u32,
    #[serde(with = "postcard::fixint::le")]
    pub(super) digest: u64,
    pub(super) length: u16,
    pub(super) fit: Fit,
}

/// Who found a value.
#[derive(Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Finder {
    pub(crate) plugin: String,
    /// The name of the plugin's component, which outlasts a renamed file.
    pub(crate) component: Option<String>,
    pub(crate) rule: String,
}

/// What is known of a distinctive value. Journals hold it, so a change needs a new format.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Value {
    pub(crate) id: ValueId,
    pub(crate) finder: Arc<Finder>,
    /// When it was last noted, in days since 1970.
    pub(crate) day: u32,
    /// When it was learned, an earlier message had already taken it to the provider.
    pub(crate) came_late: bool,
    pub(crate) prints: Box<[Print]>,
}

/// The digest of a value as it was found.
pub(crate) type ValueId = u64;

impl Key {
    pub(crate) fn new(secret: &str, owner: &[u8]) -> Self {
        let root =
            blake3::derive_key("Baluster fingerprints of masked values 1", secret.as_bytes());
        let mut output = blake3::Hasher::new_keyed(&root).update(owner).finalize_xof();
        let mut digests = [0; 32];
        let mut mixers = [[0; 8]; 2];
        let mut name = [0; 16];
        output.fill(&mut digests);
        output.fill(mixers.as_flattened_mut());
        output.fill(&mut name);
        Self { digests, mixers: mixers.map(u64::from_le_bytes), name: hex::encode(name) }
    }

    pub(crate) fn digest(&self, form: &[u8]) -> u64 {
        let hash = blake3::keyed_hash(&self.digests, form);
        u64::from_le_bytes(std::array::from_fn(|at| hash.as_bytes()[at]))
    }

    pub(super) fn prints(&self, forms: &Forms) -> Box<[Print]> {
        let print = |(form, fit): &(Vec<u8>, Fit)| {
            let head = self.head(Window::of(&form[..SHORTEST]));
            let length = form.len() as u16;
            Print {
                head,
                ends: self.ends(head, form),
                digest: self.digest(form),
                length,
                fit: *fit,
            }
        };
        forms.distinctive.iter().map(print).collect()
    }

    #[inline]
    pub(super) fn head(&self, start: Window) -> u32 {
        self.mix(start.0)
    }

    /// `form` has at least [`SHORTEST`] bytes.
    pub(super) fn ends(&self, head: u32, form: &[u8]) -> u32 {
        let end = Window::of(&form[form.len() - SHORTEST..]);
        let tail = self.mix(end.0 | (form.len() as u64) << 48);
        self.mix(u64::from(head) << 32 | u64::from(tail))
    }

    #[inline]
    fn mix(&self, input: u64) -> u32 {
        let product = u128::from(input ^ self.mixers[0]) * u128::from(self.mixers[1] | 1);
        ((product >> 64) as u64 ^ product as u64 >> 32) as u32
    }
}

/// The last [`SHORTEST`] bytes that were read, as a number whose lowest byte is the earliest.
#[derive(Clone, Copy, Default)]
pub(super) struct Window(u64);

impl Window {
    fn of(bytes: &[u8]) -> Self {
        bytes.iter().fold(Self::default(), |window, byte| window.push(*byte))
    }

    #[inline]
    pub(super) fn push(self, byte: u8) -> Self {
        Self(self.0 >> 8 | u64::from(byte) << (8 * (SHORTEST - 1)))
    }
}
