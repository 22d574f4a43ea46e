//! A hash that stands for texts as plugins see them.
//!
//! Every byte of every request is hashed, mostly in short texts, on which BLAKE3 is slow. POLYVAL is
//! eight times as fast there, and nobody can make it collide without its key. But whoever has the key
//! can work back from a result, so a fingerprint lasts for one call, and is kept only as a
//! [`Secret`](super::vault::Secret). For the same reason it must never be hashed with POLYVAL again.

use std::sync::LazyLock;

use baluster_chat::api::{Form, Passage};
use polyval::Polyval;
use polyval::universal_hash::UniversalHash;

static KEYED: LazyLock<Polyval> =
    LazyLock::new(|| Polyval::new(&uuid::Uuid::new_v4().into_bytes().into()));

/// Passages with the same fingerprint give plugins the same segments.
pub(crate) type Fingerprint = [u8; 16];

/// Takes the fingerprint of some passages in a row.
#[derive(Clone)]
pub(crate) struct Fingerprinter(Polyval);

impl Fingerprinter {
    pub(crate) fn new() -> Self {
        Self(KEYED.clone())
    }

    /// `numbers` is present if the passage is read as JSON, with so many numbers as segments.
    pub(crate) fn add(&mut self, passage: &Passage, numbers: Option<usize>) {
        let Passage { origin, key, text, form, .. } = passage;
        let is_reference = matches!(form, Form::Reference);
        let sorts = [origin.role as u8, origin.kind as u8, is_reference.into(), 1];
        // Not the decoded text: two spellings of one text can differ after the same edit.
        let text = text.spelling();
        let optional = |number: Option<usize>| number.map_or(u64::MAX, |it| it as u64);
        // The lengths go first, so that no two lists of passages hash the same bytes.
        let heading = [
            u32::from_le_bytes(sorts).into(),
            optional(origin.message.map(|it| it as usize)),
            optional(numbers),
            optional(key.as_ref().map(|key| key.len())),
            text.len() as u64,
        ];
        self.0.update_padded(heading.map(u64::to_le_bytes).as_flattened());
        self.0.update_padded(key.as_deref().unwrap_or_default().as_bytes());
        self.0.update_padded(text.as_bytes());
    }

    /// The fingerprint of the passages so far.
    pub(crate) fn finish(&self) -> Fingerprint {
        self.0.clone().finalize().into()
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use baluster_chat::Role;
    use baluster_chat::api::Origin;
    use baluster_chat::hooks::Kind;

    use super::*;

    fn of(passages: &[&Passage], numbers: Option<usize>) -> Fingerprint {
        let mut hash = Fingerprinter::new();
        passages.iter().for_each(|passage| hash.add(passage, numbers));
        hash.finish()
    }

    #[test]
    fn whatever_a_plugin_can_see_changes_the_fingerprint() {
        let origin = Origin::message(Role::User, 0);
        let plain = Passage::new(origin, "[1]");
        let mut keyed = plain.clone();
        keyed.key = Some("pin".into());
        let mut fetched = plain.clone();
        fetched.form = Form::Reference;
        let all = [
            of(&[&plain], None),
            of(&[&plain], Some(0)),
            of(&[&plain], Some(1)),
            of(&[&plain, &plain], None),
            of(&[&plain, &keyed], None),
            of(&[&keyed, &plain], None),
            of(&[&keyed], None),
            of(&[&fetched], None),
            of(&[&Passage::new(origin, "[2]")], None),
            of(&[&Passage::new(origin.of(Kind::Document), "[1]")], None),
            of(&[&Passage::new(Origin::message(Role::User, 1), "[1]")], None),
            of(&[&Passage::new(Origin::message(Role::Tool, 0), "[1]")], None),
        ];
        assert_eq!(HashSet::from(all).len(), all.len());
    }
}
