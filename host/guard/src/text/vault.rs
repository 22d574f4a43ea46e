//! A cache for what was worked out from users' texts, and may quote them.
//!
//! An entry is encrypted with a hash of its texts, which is not kept. So only a call that holds the
//! same texts can find the entry, or read it.

use baluster_chat::hooks::CallInfo;
use blake3::Hasher;
use quick_cache::sync::Cache;
use quick_cache::{OptionsBuilder, Weighter};

use super::fingerprint::Fingerprint;

/// About what an entry takes beside its bytes.
const ENTRY_BYTES: u64 = 128;

pub(crate) struct Vault {
    entries: Cache<Name, Box<[u8]>, BySize>,
    /// Keys the hashes, so that nobody can work out the name of an entry.
    key: uuid::Uuid,
}

type Name = [u8; 16];

#[derive(Clone)]
struct BySize;

impl Weighter<Name, Box<[u8]>> for BySize {
    fn weight(&self, _: &Name, bytes: &Box<[u8]>) -> u64 {
        ENTRY_BYTES + bytes.len() as u64
    }
}

/// Stands for all that an entry depends on beside its texts.
pub(crate) struct Circumstances([u8; 32]);

/// A keyed hash of some texts. Its first half names their entry, and the whole encrypts it.
pub(crate) struct Secret([u8; 32]);

impl Vault {
    /// It holds so many bytes, in about so many entries.
    pub(crate) fn new(bytes: u64, entries: usize) -> Self {
        let mut options = OptionsBuilder::new();
        // An entry is first read a turn after it was written, so new ones need room to wait.
        options.estimated_items_capacity(entries).weight_capacity(bytes).hot_allocation(0.5);
        let options = options.build().expect("both capacities are set");
        let entries = Cache::with_options(options, BySize, Default::default(), Default::default());
        Self { entries, key: uuid::Uuid::new_v4() }
    }

    /// Covers everything that `call.get` gives a plugin. Callers and logins share no entry, or one
    /// could time a call to learn what another has sent.
    pub(crate) fn circumstances(&self, call: &CallInfo, login: &[u8]) -> Circumstances {
        let prompt = call.prompt.as_deref().map(|prompt| (&prompt.name, &prompt.version));
        let caller = call.caller.as_deref().map(|caller| (&caller.name, &caller.attributes));
        let facts = (self.key.as_bytes(), &call.model, &call.provider, prompt, caller, login);
        let bytes = postcard::to_extend(&facts, Vec::with_capacity(256));
        Circumstances(blake3::hash(&bytes.expect("every field has a known length")).into())
    }

    pub(crate) fn get(&self, secret: &Secret) -> Option<Vec<u8>> {
        let mut bytes = self.entries.get(&secret.name())?.into_vec();
        secret.apply(&mut bytes);
        Some(bytes)
    }

    pub(crate) fn put(&self, secret: &Secret, mut bytes: Vec<u8>) {
        secret.apply(&mut bytes);
        self.entries.insert(secret.name(), bytes.into());
    }

    pub(crate) fn remove(&self, secret: &Secret) {
        self.entries.remove(&secret.name());
    }
}

impl Circumstances {
    /// The same, with one more thing that an entry depends on.
    pub(crate) fn and(&self, more: &[u8]) -> Self {
        Self(blake3::keyed_hash(&self.0, more).into())
    }

    pub(crate) fn secret(&self, texts: &[Fingerprint]) -> Secret {
        Secret(blake3::keyed_hash(&self.0, texts.as_flattened()).into())
    }
}

impl Secret {
    fn name(&self) -> Name {
        std::array::from_fn(|at| self.0[at])
    }

    /// Encrypts or decrypts.
    fn apply(&self, bytes: &mut [u8]) {
        if bytes.is_empty() {
            return;
        }
        let mut keystream = Hasher::new_keyed(&self.0).finalize_xof();
        for block in bytes.chunks_mut(blake3::BLOCK_LEN) {
            let mut pad = [0; blake3::BLOCK_LEN];
            keystream.fill(&mut pad);
            block.iter_mut().zip(pad).for_each(|(byte, pad)| *byte ^= pad);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn secret(vault: &Vault, login: &str, text: u128) -> Secret {
        vault.circumstances(&CallInfo::default(), login.as_bytes()).secret(&[text.to_le_bytes()])
    }

    #[test]
    fn an_entry_is_not_kept_readable_and_opens_only_for_its_texts_and_login() {
        let vault = Vault::new(1 << 20, 64);
        let quote = "ada@example.com ".repeat(9);
        vault.put(&secret(&vault, "a", 1), quote.clone().into());
        let (_, kept) = vault.entries.iter().next().unwrap();
        assert!(!String::from_utf8_lossy(&kept).contains("example"));
        assert_eq!(vault.get(&secret(&vault, "a", 1)), Some(quote.into()));
        assert_eq!(vault.get(&secret(&vault, "a", 2)), None);
        assert_eq!(vault.get(&secret(&vault, "b", 1)), None);
    }

    #[test]
    fn memory_is_bounded() {
        let vault = Vault::new(64 << 10, 512);
        for number in 0..2000 {
            vault.put(&secret(&vault, "", number), vec![0; number as usize % 200]);
        }
        assert!((1..=64 << 10).contains(&vault.entries.weight()));
    }
}
