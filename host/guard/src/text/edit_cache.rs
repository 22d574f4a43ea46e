//! Remembers a redactor's edits to each message, so that it reads only the messages that are new.

use baluster_chat::hooks::{CallInfo, Edit, Segment};

use super::texts::Texts;
use super::vault::{Secret, Vault};

/// The memory for one plugin's entries, and how many fit in it.
const MAX_BYTES: u64 = 16 << 20;
const MAX_ENTRIES: usize = 128 << 10;

/// The edits of one plugin with one set of settings. Loading it anew starts another cache.
pub(crate) struct EditCache(Vault);

/// An edit as it is kept: its segment's position in the message, its range, rule and replacement.
type Kept<'a> = (usize, usize, usize, &'a str, &'a str);

/// What the cache knows of one request.
pub(crate) struct Lookup {
    /// The edits to the messages that it has seen.
    pub(crate) known: Vec<Edit>,
    pub(crate) unseen: Vec<Unseen>,
}

/// A message that the plugin must read.
pub(crate) struct Unseen {
    secret: Secret,
    /// The positions of its segments in the request, rising.
    pub(crate) positions: Vec<usize>,
}

impl EditCache {
    pub(crate) fn new() -> Self {
        Self(Vault::new(MAX_BYTES, MAX_ENTRIES))
    }

    /// The segments are those of `texts`.
    pub(crate) fn look_up(
        &self,
        call: &CallInfo,
        login: &[u8],
        texts: &Texts,
        segments: &[Segment<'_>],
    ) -> Lookup {
        let circumstances = self.0.circumstances(call, login);
        let mut lookup = Lookup { known: Vec::new(), unseen: Vec::new() };
        let mut order: Vec<usize> = (0..segments.len()).collect();
        order.sort_by_key(|&at| message_of(&segments[at]));
        let mut fingerprints = Vec::new();
        for positions in
            order.chunk_by(|&a, &b| message_of(&segments[a]) == message_of(&segments[b]))
        {
            fingerprints.clear();
            fingerprints.extend(positions.iter().filter_map(|&at| texts.fingerprint(at)));
            let secret = circumstances.secret(&fingerprints);
            if self.read(&secret, positions, &mut lookup.known).is_none() {
                lookup.unseen.push(Unseen { secret, positions: positions.to_vec() });
            }
        }
        lookup
    }

    /// Takes the plugin's edits to the unseen messages, sorted by segment.
    pub(crate) fn remember(&self, unseen: &[Unseen], edits: &[Edit]) {
        let mut kept: Vec<Kept<'_>> = Vec::new();
        for message in unseen {
            kept.clear();
            for (part, &position) in message.positions.iter().enumerate() {
                let from_here = &edits[edits.partition_point(|edit| edit.segment < position)..];
                let own = from_here.iter().take_while(|edit| edit.segment == position);
                kept.extend(own.map(|Edit { range, rule, replacement, .. }| {
                    (part, range.start, range.end, rule.as_str(), replacement.as_str())
                }));
            }
            // Most messages have no edits, and their entries then take no allocation.
            if kept.is_empty() {
                self.0.put(&message.secret, Vec::new());
            } else if let Ok(bytes) = postcard::to_extend(&kept, Vec::with_capacity(64)) {
                self.0.put(&message.secret, bytes);
            }
        }
    }

    /// Adds a message's edits to `known`, if it has an entry.
    fn read(&self, secret: &Secret, positions: &[usize], known: &mut Vec<Edit>) -> Option<()> {
        let bytes = self.0.get(secret)?;
        if !bytes.is_empty() {
            let kept: Vec<Kept<'_>> = postcard::from_bytes(&bytes).ok()?;
            for (part, start, end, rule, replacement) in kept {
                known.push(Edit::new(*positions.get(part)?, start..end, rule, replacement));
            }
        }
        Some(())
    }
}

/// Outside the messages, the segments of one kind count as a message. So a system prompt that
/// changes does not make the tools' descriptions new.
fn message_of(segment: &Segment<'_>) -> (Option<u32>, Option<u8>) {
    let kind = segment.message.is_none().then_some(segment.kind as u8);
    (segment.message, kind)
}
