//! Guardrails on a stream. Each batch of events passes three steps:
//!
//! 1. [`Gate`] holds a tool call's events until the call is complete.
//! 2. [`Rewriter`] replaces each fragment of text with what the plugins release.
//! 3. [`Calls`] checks the tool calls as the client will get them.

mod calls;
mod gate;
mod rewriter;

use std::time::Duration;

use baluster_chat::wire::{Codec, Frame, Frames};
use futures_util::{StreamExt, TryStreamExt};

use self::calls::Calls;
use self::gate::Gate;
use self::rewriter::Rewriter;
use super::Guard;
use crate::Error;

/// How long the rest of a blocked answer is read, to learn its usage.
const DRAIN: Duration = Duration::from_secs(2);
/// The most texts and tool calls that are open at once.
const MAX_OPEN: usize = 4096;

fn too_many_open() -> Error {
    Error::provider(format!("has more than {MAX_OPEN} texts or tool calls open at once"))
}

struct Inspector {
    guard: Guard,
    codec: &'static dyn Codec,
    gate: Option<Gate>,
    rewriter: Option<Rewriter>,
    calls: Calls,
    /// How many events have gone out. Holding adds and reorders some, so they are numbered anew.
    sent: u64,
}

impl Guard {
    pub(crate) fn inspect_stream(self, codec: &'static dyn Codec, mut frames: Frames) -> Frames {
        let rewrites = !self.masks.is_empty() || self.enforces_on_answers();
        let holds_calls = rewrites || self.set.enforces(|plugin| &plugin.tool_call_guardrail);
        let mut inspector = Inspector {
            codec,
            gate: holds_calls.then(|| Gate::new(self.record.shared().settings.max_tool_arguments)),
            rewriter: self.reads_answers().then(|| Rewriter::new(rewrites)),
            calls: Calls::default(),
            sent: 0,
            guard: self,
        };
        Box::pin(async_stream::try_stream! {
            loop {
                let batch = frames.try_next().await?;
                let last = batch.is_none();
                match inspector.inspect(batch.unwrap_or_default(), last).await {
                    Ok(batch) if last && batch.is_empty() => {}
                    Ok(batch) => yield batch,
                    Err(error) => {
                        if !last {
                            tokio::spawn(tokio::time::timeout(DRAIN, frames.count()));
                        }
                        Err(error)?;
                        break;
                    }
                }
                if last {
                    break;
                }
            }
        })
    }
}

impl Inspector {
    async fn inspect(&mut self, mut batch: Vec<Frame>, last: bool) -> Result<Vec<Frame>, Error> {
        if let Some(gate) = &mut self.gate {
            batch = gate.pass(self.codec, batch, last)?;
        }
        if let Some(rewriter) = &mut self.rewriter {
            rewriter.rewrite(&mut self.guard, self.codec, &mut batch, last).await?;
        }
        self.calls.check(&self.guard, self.codec, &mut batch, last).await?;
        if self.gate.is_some() {
            for frame in &mut batch {
                self.codec.renumber(frame, self.sent);
                self.sent += 1;
            }
        }
        Ok(batch)
    }
}
