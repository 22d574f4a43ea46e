//! Holds the events of a tool call until it is complete, so that it is judged whole.

use std::collections::BTreeSet;

use baluster_chat::hooks::Kind;
use baluster_chat::wire::{Codec, Frame, FrameNotes, Scope};

use crate::guard::HOST;
use crate::{Block, Error};

#[derive(Default)]
pub(super) struct Gate {
    /// The choices, blocks or items with a call in progress.
    open: BTreeSet<u64>,
    queue: Vec<Frame>,
    queue_has_text: bool,
    queued_bytes: usize,
    limit: usize,
}

impl Gate {
    pub(super) fn new(limit: usize) -> Self {
        Self { limit, ..Self::default() }
    }

    pub(super) fn pass(
        &mut self,
        codec: &dyn Codec,
        batch: Vec<Frame>,
        last: bool,
    ) -> Result<Vec<Frame>, Error> {
        let mut passed = Vec::with_capacity(batch.len());
        for mut frame in batch {
            let is_sign_of_life = matches!(frame.event.as_deref(), Some("ping" | "keepalive"));
            let mut notes = FrameNotes::default();
            codec.read_frame(&mut frame, &mut notes);
            let (mut has_text, mut has_call) = (false, false);
            for delta in &notes.deltas {
                if delta.kind == Kind::ToolArguments {
                    self.open.insert(delta.channel.block);
                    self.queued_bytes += delta.text.len();
                    has_call = true;
                } else {
                    has_text |= !delta.text.is_empty();
                }
            }
            self.open.extend(
                notes
                    .named
                    .iter()
                    .filter(|named| !named.call.run_by_provider)
                    .map(|named| named.channel.block),
            );
            let only_text =
                has_text && !has_call && notes.named.is_empty() && notes.ends.is_empty();
            for scope in notes.ends {
                match scope {
                    Scope::Block(block) => _ = self.open.remove(&block),
                    Scope::All => self.open.clear(),
                    Scope::Channel(_) => {}
                }
            }
            if self.queued_bytes > self.limit {
                let reason = format!(
                    "a tool call's arguments pass the max_tool_arguments limit of {} bytes",
                    self.limit
                );
                return Err(Block::new(HOST, "tool-arguments-too-long", &reason).into());
            }

            if self.open.is_empty() {
                passed.append(&mut self.queue);
                (self.queue_has_text, self.queued_bytes) = (false, 0);
                passed.push(frame);
            } else if is_sign_of_life || only_text && codec.interleaves() && !self.queue_has_text {
                passed.push(frame);
            } else {
                self.queue_has_text |= has_text;
                self.queue.push(frame);
            }
        }
        if last {
            passed.append(&mut self.queue);
        }
        Ok(passed)
    }
}
