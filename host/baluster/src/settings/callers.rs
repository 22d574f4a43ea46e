//! The `[[callers]]` entries: who may call, and how much they may spend.

use std::sync::Arc;

use sha2::{Digest, Sha256};
use subtle::ConstantTimeEq;

use super::keys::{HOUR, Keys};
use crate::store::Budget;
use crate::{Caller, Error};

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Callers {
    entries: Vec<Entry>,
    /// Stays set when the last caller is revoked, or revoking it would let everybody in.
    pub(crate) keys_required: bool,
}

#[derive(Clone, Debug, PartialEq)]
struct Entry {
    caller: Arc<Caller>,
    key_hash: [u8; 32],
    budget: Option<Budget>,
}

impl Callers {
    pub(crate) fn read(keys: &mut Keys<'_>) -> Self {
        let mut entries: Vec<Entry> = Vec::new();
        keys.tables("callers", |keys| {
            let entry = Entry::read(keys)?;
            if entries.iter().any(|other| other.key_hash == entry.key_hash) {
                keys.fault(
                    "key_sha256",
                    "belongs to an earlier caller too; mint a key with `baluster key new NAME`",
                );
            }
            if entries
                .iter()
                .any(|other| other.caller.name == entry.caller.name && other.budget != entry.budget)
            {
                keys.fault(
                    "token_budget",
                    "differs from that of an earlier entry of this name; make them the same",
                );
            }
            entries.push(entry);
            Some(())
        });
        Self { keys_required: !entries.is_empty(), entries }
    }

    pub(crate) fn authenticate(&self, key: Option<&str>) -> Result<Option<Arc<Caller>>, Error> {
        if !self.keys_required {
            return Ok(None);
        }
        let hash = Sha256::digest(key.ok_or(Error::Unauthorized)?);
        // Every entry is compared, so the time says nothing about which one matched.
        let matching = self.entries.iter().filter(|entry| entry.key_hash.ct_eq(&hash[..]).into());
        matching
            .fold(None, |_, entry| Some(Arc::clone(&entry.caller)))
            .map(Some)
            .ok_or(Error::Unauthorized)
    }

    pub(crate) fn budget(&self, name: &str) -> Option<Budget> {
        self.entries.iter().find(|entry| entry.caller.name == name)?.budget
    }
}

impl Entry {
    fn read(keys: &mut Keys<'_>) -> Option<Self> {
        let name = keys.require("name", "\"web\"").text("name");
        let key_hash = keys
            .require("key_sha256", "the hash that `baluster key new NAME` prints")
            .with("key_sha256", |text: String| {
                let hash = hex::decode(text.trim()).ok().and_then(|bytes| bytes.try_into().ok());
                hash.ok_or(
                    "must be 64 hex digits, the hash and not the key; see `baluster key new NAME`"
                        .into(),
                )
            });
        let attributes = keys.get("attributes").unwrap_or_default();
        let budget = keys.table("token_budget", |keys| {
            let tokens = keys.require("tokens", "2000000").number("tokens", 1..=1 << 50);
            let window = keys.require("window", "\"24h\"").duration("window", 366 * 24 * HOUR);
            Some(Budget { tokens: tokens?, window: window? })
        });
        let mut caller = Caller::new(name?);
        caller.attributes = attributes;
        Some(Self { caller: caller.into(), key_hash: key_hash?, budget: budget.flatten() })
    }
}
