//! Who makes a call, and with which prompt.

use std::collections::BTreeMap;

/// Who makes a call. The cache, masks and token budgets are kept apart by its name.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Caller {
    /// Appears in metrics and audit records, so take it from a bounded set.
    pub name: String,
    /// Facts for plugins to read, such as a role.
    pub attributes: BTreeMap<String, String>,
}

impl Caller {
    /// A caller with no attributes.
    pub fn new(name: impl Into<String>) -> Self {
        Self { name: name.into(), attributes: BTreeMap::new() }
    }

    /// Adds an attribute.
    #[must_use]
    pub fn attribute(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.attributes.insert(name.into(), value.into());
        self
    }
}

/// What a prompt contract stamps on a call.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize)]
#[non_exhaustive]
pub struct PromptIdentity {
    /// The contract's name.
    pub name: String,
    /// Its version.
    pub version: String,
    /// The hash of its name, version, model and system text.
    pub hash: String,
}

impl PromptIdentity {
    #[doc(hidden)]
    pub fn new(name: String, version: String, hash: String) -> Self {
        Self { name, version, hash }
    }
}
