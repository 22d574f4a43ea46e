//! Remembers a redactor's edits to each message, so that an agent's turn costs only its new text.
//!
//! A replacement can quote what it replaces. So an entry is encrypted with a hash of its message,
//! which is not kept: only a call that holds the same message can find the entry, or read it.

use baluster_chat::hooks::{CallInfo, Edit, Segment};
use chacha20::ChaCha20;
use chacha20::cipher::{KeyIvInit, StreamCipher};
use quick_cache::Weighter;
use quick_cache::sync::Cache;
use sha2::{Digest, Sha256};

/// The memory for one plugin's entries.
const MAX_BYTES: u64 = 16 << 20;
/// About what an entry takes beside its edits.
const ENTRY_BYTES: u64 = 128;

/// The edits of one plugin with one set of settings. Loading it anew starts another cache.
pub(crate) struct EditCache {
    entries: Cache<Name, Box<[u8]>, BySize>,
    /// Keys the hashes, so that nobody can work out the name of a message's entry.
    secret: uuid::Uuid,
}

type Name = [u8; 16];

/// An edit as it is kept: its segment's position in the message, its range, rule and replacement.
type Kept<'a> = (usize, usize, usize, &'a str, &'a str);

#[derive(Clone)]
struct BySize;

impl Weighter<Name, Box<[u8]>> for BySize {
    fn weight(&self, _: &Name, edits: &Box<[u8]>) -> u64 {
        ENTRY_BYTES + edits.len() as u64
    }
}

/// What the cache knows of one request.
pub(crate) struct Lookup {
    /// The edits to the messages that it has seen.
    pub(crate) known: Vec<Edit>,
    pub(crate) unseen: Vec<Unseen>,
}

/// A message that the plugin must read.
pub(crate) struct Unseen {
    hash: [u8; 32],
    /// The positions of its segments in the request, rising.
    pub(crate) positions: Vec<usize>,
}

impl EditCache {
    pub(crate) fn new() -> Self {
        Self::with_capacity(MAX_BYTES)
    }

    fn with_capacity(bytes: u64) -> Self {
        let entries = Cache::with_weighter((bytes / ENTRY_BYTES) as usize, bytes, BySize);
        Self { entries, secret: uuid::Uuid::new_v4() }
    }

    /// Callers and logins share no entry, or one could time a call to learn what another has sent.
    pub(crate) fn look_up(
        &self,
        call: &CallInfo,
        login: &[u8],
        segments: &[Segment<'_>],
    ) -> Lookup {
        let facts = self.hash_facts(call, login);
        let mut lookup = Lookup { known: Vec::new(), unseen: Vec::new() };
        let mut order: Vec<usize> = (0..segments.len()).collect();
        order.sort_by_key(|&at| message_of(&segments[at]));
        for positions in
            order.chunk_by(|&a, &b| message_of(&segments[a]) == message_of(&segments[b]))
        {
            let mut hash = facts.clone();
            positions.iter().for_each(|&at| hash_segment(&mut hash, &segments[at]));
            let hash = hash.finalize().into();
            match self.read(&hash, positions) {
                Some(edits) => lookup.known.extend(edits),
                None => lookup.unseen.push(Unseen { hash, positions: positions.to_vec() }),
            }
        }
        lookup
    }

    /// Takes the plugin's edits to the unseen messages, sorted by segment.
    pub(crate) fn remember(&self, unseen: &[Unseen], edits: &[Edit]) {
        for message in unseen {
            let mut kept: Vec<Kept<'_>> = Vec::new();
            for (part, &position) in message.positions.iter().enumerate() {
                let from_here = &edits[edits.partition_point(|edit| edit.segment < position)..];
                for edit in from_here.iter().take_while(|edit| edit.segment == position) {
                    kept.push((
                        part,
                        edit.range.start,
                        edit.range.end,
                        &edit.rule,
                        &edit.replacement,
                    ));
                }
            }
            let Ok(mut bytes) = postcard::to_allocvec(&kept) else { continue };
            let (name, mut cipher) = name_and_cipher(&message.hash);
            cipher.apply_keystream(&mut bytes);
            self.entries.insert(name, bytes.into());
        }
    }

    fn read(&self, hash: &[u8; 32], positions: &[usize]) -> Option<Vec<Edit>> {
        let (name, mut cipher) = name_and_cipher(hash);
        let mut bytes = self.entries.get(&name)?;
        cipher.apply_keystream(&mut bytes);
        let kept: Vec<Kept<'_>> = postcard::from_bytes(&bytes).ok()?;
        let edit = |(part, start, end, rule, replacement): Kept<'_>| {
            Some(Edit::new(*positions.get(part)?, start..end, rule, replacement))
        };
        kept.into_iter().map(edit).collect()
    }

    /// Covers everything that `call.get` gives a plugin.
    fn hash_facts(&self, call: &CallInfo, login: &[u8]) -> Sha256 {
        let mut hash = Sha256::new_with_prefix(self.secret);
        let prompt = call.prompt.as_deref();
        for fact in [
            call.model.as_deref(),
            call.provider.as_deref(),
            call.caller_name(),
            prompt.map(|prompt| &*prompt.name),
            prompt.map(|prompt| &*prompt.version),
        ] {
            hash_field(&mut hash, fact);
        }
        hash_field(&mut hash, Some(login));
        for (name, value) in call.caller.iter().flat_map(|caller| &caller.attributes) {
            hash_field(&mut hash, Some(name));
            hash_field(&mut hash, Some(value));
        }
        hash_field(&mut hash, None::<&str>);
        hash
    }
}

/// Outside the messages, the segments of one kind count as a message. So a system prompt that
/// changes does not make the tools' descriptions new.
fn message_of(segment: &Segment<'_>) -> (Option<u32>, Option<u8>) {
    let kind = segment.message.is_none().then_some(segment.kind as u8);
    (segment.message, kind)
}

fn hash_segment(hash: &mut Sha256, segment: &Segment<'_>) {
    hash.update([segment.role as u8, segment.kind as u8]);
    hash_field(hash, segment.message.map(u32::to_le_bytes));
    for field in [segment.key, segment.path, Some(segment.text)] {
        hash_field(hash, field);
    }
}

/// Its length goes first, so that no two lists of fields hash the same bytes.
fn hash_field(hash: &mut Sha256, field: Option<impl AsRef<[u8]>>) {
    let bytes = field.as_ref().map(AsRef::as_ref);
    hash.update(bytes.map_or(u64::MAX, |bytes| bytes.len() as u64).to_le_bytes());
    hash.update(bytes.unwrap_or_default());
}

/// The start of the keystream names an entry, and the rest encrypts it.
fn name_and_cipher(hash: &[u8; 32]) -> (Name, ChaCha20) {
    let (mut name, mut cipher) = (Name::default(), ChaCha20::new(hash.into(), &[0; 12].into()));
    cipher.apply_keystream(&mut name);
    (name, cipher)
}

#[cfg(test)]
mod tests {
    use baluster_chat::Role;
    use baluster_chat::hooks::Kind;

    use super::*;

    /// Sends one message, which a plugin replaces with a quote of it. Says whether it was known.
    fn send(cache: &EditCache, login: &str, text: &str) -> bool {
        let segments = [Segment::new(Role::User, Kind::Text, text)];
        let lookup = cache.look_up(&CallInfo::default(), login.as_bytes(), &segments);
        let edits = [Edit::new(0, 0..text.len(), "quote", text)];
        cache.remember(&lookup.unseen, &edits);
        assert_eq!(lookup.known, edits[..1 - lookup.unseen.len()]);
        lookup.unseen.is_empty()
    }

    #[test]
    fn a_replacement_that_quotes_the_user_is_not_kept_readable() {
        let cache = EditCache::new();
        assert_eq!([(); 2].map(|()| send(&cache, "", "ada@example.com")), [false, true]);
        let (_, kept) = cache.entries.iter().next().unwrap();
        assert!(!String::from_utf8_lossy(&kept).contains("example"));
    }

    #[test]
    fn logins_share_nothing() {
        let cache = EditCache::new();
        assert_eq!(["a", "b", "a"].map(|login| send(&cache, login, "hi")), [false, false, true]);
    }

    #[test]
    fn memory_is_bounded() {
        let cache = EditCache::with_capacity(64 << 10);
        for number in 0..2000 {
            send(&cache, "", &number.to_string().repeat(number % 50 + 1));
        }
        assert!((1..=cache.entries.capacity()).contains(&cache.entries.weight()));
    }
}
