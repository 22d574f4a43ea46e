//! Follows the tool calls in a stream, and checks each when it is complete.

use std::collections::{BTreeMap, HashSet};

use baluster_chat::hooks::Kind;
use baluster_chat::wire::{Channel, Codec, Frame, FrameNotes, ModelCall, NamedCall, Scope};

use super::{MAX_OPEN, too_many_open};
use crate::Error;
use crate::guard::Guard;

#[derive(Default)]
pub(super) struct Calls {
    /// Each with the arguments that have been streamed.
    open: BTreeMap<Channel, (NamedCall, String)>,
    /// Some APIs repeat a call several times.
    checked: HashSet<ModelCall>,
}

impl Calls {
    pub(super) async fn check(
        &mut self,
        guard: &Guard,
        codec: &dyn Codec,
        batch: &mut [Frame],
        last: bool,
    ) -> Result<(), Error> {
        let mut complete = Vec::new();
        for frame in batch {
            let mut notes = FrameNotes::default();
            codec.read_frame(frame, &mut notes);
            for named in notes.named {
                self.announce(guard, named)?;
            }
            for delta in notes
                .deltas
                .iter()
                .filter(|delta| delta.kind == Kind::ToolArguments && !delta.text.is_empty())
            {
                if let Some((named, streamed)) = self.open.get_mut(&delta.channel) {
                    if streamed.is_empty() {
                        guard.check_offered(&named.call, true)?;
                    }
                    streamed.push_str(delta.text);
                }
            }
            complete.extend(notes.calls);
            notes.ends.into_iter().for_each(|scope| self.close(scope, &mut complete));
        }
        if last {
            self.close(Scope::All, &mut complete);
        }
        for call in complete {
            if !self.checked.contains(&call) {
                guard.check_call(&call).await?;
                self.checked.insert(call);
            }
        }
        Ok(())
    }

    fn announce(&mut self, guard: &Guard, named: NamedCall) -> Result<(), Error> {
        let Some((known, _)) = self.open.get_mut(&named.channel) else {
            guard.check_offered(&named.call, false)?;
            self.open.insert(named.channel, (named, String::new()));
            return if self.open.len() > MAX_OPEN { Err(too_many_open()) } else { Ok(()) };
        };
        let (known, more) = (&mut known.call, named.call.call);
        known.call.arguments.push_str(&more.arguments);
        // Clients join the fragments of a name, and some servers repeat it whole.
        if !more.name.is_empty() && more.name != known.call.name {
            known.call.name.push_str(&more.name);
            guard.check_offered(known, false)?;
        }
        Ok(())
    }

    fn close(&mut self, scope: Scope, complete: &mut Vec<ModelCall>) {
        for (_, (mut named, streamed)) in
            self.open.extract_if(.., |channel, _| scope.covers(*channel))
        {
            if !streamed.is_empty() {
                named.call.call.arguments = streamed;
            } else if named.repeated {
                continue;
            }
            complete.push(named.call);
        }
    }
}
