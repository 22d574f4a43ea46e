//! Feeds a batch's text to the plugins, and writes what they release back into the same events.

use std::collections::{BTreeMap, HashMap};

use baluster_chat::hooks::Kind;
use baluster_chat::json::Text;
use baluster_chat::wire::{Channel, Codec, Frame, FrameNotes, Place, Slot, Slots};

use super::{MAX_OPEN, too_many_open};
use crate::Error;
use crate::guard::Guard;
use crate::guard::chain::{Chain, Lane, Step};

pub(super) struct Rewriter {
    /// False if the plugins only monitor.
    writes: bool,
    chain: Chain,
    flows: BTreeMap<Channel, Flow>,
    /// What each complete text became, so that an event which repeats it says the same.
    results: HashMap<(Kind, String), Text>,
}

/// One text of the answer that has begun and not ended.
struct Flow {
    kind: Kind,
    lane: Option<Lane>,
    /// Its first event, as the pattern for one that the host adds.
    like: Option<Frame>,
    /// All of it so far, as received and as released, where that will be needed.
    received: String,
    released: String,
}

/// A flow's share of one batch.
#[derive(Default)]
struct Run {
    input: String,
    output: String,
    /// How much of the output has been written.
    written: usize,
    /// How many of its fragments are still to be written.
    fragments: usize,
    /// The position of the event that ends it.
    ends_at: Option<usize>,
}

impl Rewriter {
    pub(super) fn new(writes: bool) -> Self {
        Self { writes, chain: Chain::default(), flows: BTreeMap::new(), results: HashMap::new() }
    }

    pub(super) async fn rewrite(
        &mut self,
        guard: &mut Guard,
        codec: &dyn Codec,
        batch: &mut Vec<Frame>,
        last: bool,
    ) -> Result<(), Error> {
        let mut runs = self.gather(codec, batch, last)?;
        self.release(guard, codec, &mut runs).await?;

        let mut whole = Slots::default();
        for frame in batch.iter_mut() {
            let mut notes = FrameNotes { whole, ..FrameNotes::default() };
            codec.read_frame(frame, &mut notes);
            for delta in
                notes.deltas.into_iter().filter(|delta| self.writes && !delta.text.is_empty())
            {
                if let Some(run) = runs.get_mut(&delta.channel) {
                    run.fill(delta.text);
                }
            }
            whole = notes.whole;
        }
        let whole = guard.set_aside(whole);
        self.rewrite_whole(guard, codec, whole).await?;

        // A text with no fragment in this batch gets an event of its own, before the one that ends it.
        let mut added = Vec::new();
        for (channel, run) in runs {
            let Some(at) = run.ends_at else { continue };
            let (like, rest) = (
                self.flows.remove(&channel).and_then(|flow| flow.like),
                &run.output[run.written..],
            );
            added.extend(
                like.filter(|_| self.writes && !rest.is_empty())
                    .map(|like| (at, codec.delta_frame(channel, rest, &like))),
            );
        }
        added.sort_by_key(|(at, _)| *at);
        added.into_iter().rev().for_each(|(at, frame)| batch.insert(at, frame));
        Ok(())
    }

    fn gather(
        &mut self,
        codec: &dyn Codec,
        batch: &mut [Frame],
        last: bool,
    ) -> Result<BTreeMap<Channel, Run>, Error> {
        let mut runs = BTreeMap::<Channel, Run>::new();
        for (position, frame) in batch.iter_mut().enumerate() {
            let (mut notes, mut begun) = (FrameNotes::default(), Vec::new());
            codec.read_frame(frame, &mut notes);
            for delta in notes.deltas.iter().filter(|delta| !delta.text.is_empty()) {
                self.flows.entry(delta.channel).or_insert_with(|| {
                    begun.push(delta.channel);
                    Flow {
                        kind: delta.kind,
                        lane: None,
                        like: None,
                        received: String::new(),
                        released: String::new(),
                    }
                });
                let run = runs.entry(delta.channel).or_default();
                run.input.push_str(delta.text);
                (run.fragments, run.ends_at) = (run.fragments + 1, None);
            }
            if self.flows.len() > MAX_OPEN {
                return Err(too_many_open());
            }
            for scope in notes.ends {
                for channel in self.flows.keys().filter(|channel| scope.covers(**channel)) {
                    runs.entry(*channel).or_default().ends_at.get_or_insert(position);
                }
            }
            for channel in begun {
                self.flows.entry(channel).and_modify(|flow| flow.like = Some(frame.clone()));
            }
        }
        for channel in self.flows.keys().filter(|_| last) {
            runs.entry(*channel).or_default().ends_at.get_or_insert(batch.len());
        }
        Ok(runs)
    }

    /// Gives each run its output: text through the chain, and arguments whole at their end.
    async fn release(
        &mut self,
        guard: &mut Guard,
        codec: &dyn Codec,
        runs: &mut BTreeMap<Channel, Run>,
    ) -> Result<(), Error> {
        let (mut steps, mut arguments) = (Vec::new(), Vec::new());
        for (channel, run) in runs.iter() {
            let Some(flow) = self.flows.get_mut(channel) else { continue };
            if flow.kind == Kind::ToolArguments || codec.repeats_text() {
                flow.received.push_str(&run.input);
            }
            if flow.kind != Kind::ToolArguments {
                let lane = flow.lane.take().unwrap_or_else(|| Lane::new(flow.kind));
                steps.push(Step { lane, text: run.input.clone(), ends: run.ends_at.is_some() });
            } else if run.ends_at.is_some() {
                arguments.push(Text::from(flow.received.as_str()));
            }
        }
        self.chain.advance(guard, &mut steps).await?;
        let place = Place::ANSWER.of(Kind::ToolArguments);
        let slots: Vec<_> =
            arguments.iter_mut().map(|text| Slot { place, key: None, text }).collect();
        guard.rewrite_whole(slots).await?;

        let (mut steps, mut arguments) = (steps.into_iter(), arguments.into_iter());
        for (channel, run) in runs {
            let Some(flow) = self.flows.get_mut(channel) else { continue };
            if flow.kind != Kind::ToolArguments {
                let Some(step) = steps.next() else { continue };
                (flow.lane, run.output) = (Some(step.lane), step.text);
            } else if run.ends_at.is_some() {
                run.output = arguments.next().unwrap_or_default().as_str().into();
            }
            if codec.repeats_text() {
                flow.released.push_str(&run.output);
                if run.ends_at.is_some() {
                    self.results.insert(
                        (flow.kind, std::mem::take(&mut flow.received)),
                        flow.released.as_str().into(),
                    );
                }
            }
        }
        Ok(())
    }

    async fn rewrite_whole(
        &mut self,
        guard: &mut Guard,
        codec: &dyn Codec,
        mut slots: Vec<Slot<'_>>,
    ) -> Result<(), Error> {
        if !codec.repeats_text() {
            return guard.rewrite_whole(slots).await;
        }
        // Each distinct text is inspected once, however many events repeat it.
        let identity = |slot: &Slot<'_>| (slot.place.kind, slot.text.as_str().to_owned());
        let mut fresh = HashMap::new();
        for slot in &slots {
            if !self.results.contains_key(&identity(slot)) {
                fresh.entry(identity(slot)).or_insert((slot.place, slot.key, slot.text.clone()));
            }
        }
        let inspected: Vec<_> = fresh
            .values_mut()
            .map(|(place, key, text)| Slot { place: *place, key: *key, text })
            .collect();
        guard.rewrite_whole(inspected).await?;
        self.results.extend(fresh.into_iter().map(|(identity, (.., text))| (identity, text)));
        for slot in &mut slots {
            if let Some(result) =
                self.results.get(&identity(slot)).filter(|result| **result != *slot.text)
            {
                *slot.text = result.clone();
            }
        }
        Ok(())
    }
}

impl Run {
    /// Gives a fragment as much of the output as it had of the input, and the last one the rest.
    fn fill(&mut self, fragment: &mut Text) {
        self.fragments -= 1;
        let rest = &self.output[self.written..];
        let share = if self.fragments == 0 {
            rest
        } else {
            &rest[..rest.floor_char_boundary(fragment.len())]
        };
        self.written += share.len();
        if share != fragment.as_str() {
            *fragment = share.into();
        }
    }
}
