//! Ties each version of a prompt to one hash, for good.

use std::collections::BTreeMap;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use baluster::{Prompt, Request};
use sha2::{Digest, Sha256};

use crate::Failure;

/// A name and the hash that it has now.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Pin {
    key: String,
    hash: String,
}

impl Pin {
    /// A contract, under `NAME@VERSION`.
    pub fn of_prompt(prompt: &Prompt) -> Self {
        Self { key: prompt.id(), hash: prompt.identity().hash.clone() }
    }

    /// One fixed input as it reached the provider, under `NAME@VERSION#request`. It changes with
    /// prompt assembly, redaction and the answer schema.
    pub fn of_request(prompt: &Prompt, sent: &Request) -> Self {
        let mut request = serde_json::to_value(sent).unwrap_or_default();
        // Another crate may have made serde_json keep the order of insertion.
        request.sort_all_objects();
        Self {
            key: format!("{}#request", prompt.id()),
            hash: hex::encode(Sha256::digest(request.to_string())),
        }
    }

    /// What it is filed under.
    pub fn key(&self) -> &str {
        &self.key
    }
}

/// A JSON file that maps names to hashes. A pin in it is never changed or removed.
#[derive(Clone, Debug)]
pub struct Pins {
    path: PathBuf,
    pinned: BTreeMap<String, String>,
}

impl Pins {
    /// A missing file has no pins.
    pub fn read(path: impl AsRef<Path>) -> Result<Self, Failure> {
        let path = path.as_ref();
        let pinned = match std::fs::read_to_string(path) {
            Ok(text) => crate::parse(&text).map_err(|error| {
                Failure::in_file(
                    path,
                    format!("is not a JSON map of NAME@VERSION to hash: {error}"),
                )
            })?,
            Err(error) if error.kind() == ErrorKind::NotFound => BTreeMap::new(),
            Err(error) => return Err(Failure::in_file(path, format!("cannot be read: {error}"))),
        };
        Ok(Self { path: path.into(), pinned })
    }

    /// Fails for each of `current` that has no pin or differs from it, and if there are none.
    pub fn check(&self, current: &[Pin]) -> Result<(), Failure> {
        if current.is_empty() {
            return Err(Failure::of("there is no prompt contract to check; add one"));
        }
        let problem = |Pin { key, hash }: &Pin| match self.pinned.get(key) {
            Some(pinned) if pinned.eq_ignore_ascii_case(hash) => None,
            Some(pinned) => Some(format!(
                "{key} has changed: its pin is {pinned}, and it is now {hash}; raise its version, and add a pin for that"
            )),
            None => Some(format!(
                "{key} has no pin; add this line to {}: {key:?}: {hash:?}",
                self.path.display()
            )),
        };
        Failure::unless_empty(current.iter().filter_map(problem).collect())
    }

    /// Adds and returns those of `current` that have no pin. Writes nothing if any other differs.
    pub fn add_missing(mut self, current: &[Pin]) -> Result<Vec<&Pin>, Failure> {
        let missing: Vec<_> =
            current.iter().filter(|pin| !self.pinned.contains_key(&pin.key)).collect();
        self.pinned.extend(missing.iter().map(|pin| (pin.key.clone(), pin.hash.clone())));
        self.check(current)?;
        if !missing.is_empty() {
            crate::write(&self.path, &self.pinned)?;
        }
        Ok(missing)
    }
}
