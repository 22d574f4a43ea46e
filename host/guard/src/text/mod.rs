//! A document's text as plugins see it, and the way back for their edits.

mod edit_cache;
pub(crate) mod edits;
mod fingerprint;
pub(crate) mod json;
mod texts;
mod vault;

pub(crate) use edit_cache::{EditCache, Lookup};
pub(crate) use fingerprint::{Fingerprint, Fingerprinter};
pub(crate) use texts::{Editor, Size, Texts, is_main_answer};
pub(crate) use vault::{Circumstances, Secret, Vault};
