//! Passes growing texts through the answer guardrails, each on the output of the one before, and
//! then restores them. Each link releases what later text cannot change, and holds the rest.

use std::sync::Arc;

use baluster_chat::hooks::{AnswerGuardrail, Edit, Kind, Piece, Reading, Review, Segment, Verdict};
use baluster_chat::json::Splice;

use super::Guard;
use super::edits::splices;
use crate::plugins::Plugin;
use crate::{Error, PluginFault, Role};

/// How much of a plugin's earlier input it sees again.
const CONTEXT: usize = 256;
/// With more than this held, a plugin is asked again only after a quarter more has come, which
/// keeps the work linear.
const SMALL_HOLD: usize = 512;

/// One text on its way through the chain.
pub(crate) struct Lane {
    kind: Kind,
    links: Vec<Link>,
    unrestored: String,
}

impl Lane {
    pub(crate) fn new(kind: Kind) -> Self {
        Self { kind, links: Vec::new(), unrestored: String::new() }
    }
}

/// What has arrived for one lane. The chain replaces `text` with what can be released.
pub(crate) struct Step {
    pub(crate) lane: Lane,
    pub(crate) text: String,
    pub(crate) ends: bool,
}

#[derive(Default)]
struct Link {
    context: String,
    context_is_cut: bool,
    pending: String,
    /// The length of `pending` at which the plugin is asked again.
    ask_at: usize,
}

impl Link {
    fn piece(&self, kind: Kind, ends: bool) -> Piece<'_> {
        let mut piece = Piece::whole(Segment::new(Role::Assistant, kind, &self.pending));
        (piece.context, piece.starts_here, piece.more_follows) =
            (&self.context, !self.context_is_cut, !ends);
        piece
    }

    /// Takes the text before `hold`, with the edits that lie in it.
    fn release(&mut self, hold: usize, edits: &[Edit]) -> String {
        let released = Splice::apply(&self.pending[..hold], &splices(edits));
        self.context.extend(self.pending.drain(..hold));
        let excess = self.context.floor_char_boundary(self.context.len().saturating_sub(CONTEXT));
        self.context_is_cut |= excess > 0;
        self.context.drain(..excess);
        self.context.shrink_to(4 * CONTEXT);
        let held = self.pending.len();
        self.ask_at = held + if held > SMALL_HOLD { held / 4 } else { 1 };
        released
    }
}

/// The state that the lanes of one answer share.
#[derive(Default)]
pub(crate) struct Chain {
    /// The plugins that are out for the rest of the answer, having failed or, in monitor mode, blocked.
    retired: Vec<usize>,
}

impl Chain {
    pub(crate) async fn advance(&mut self, guard: &Guard, steps: &mut [Step]) -> Result<(), Error> {
        let set = Arc::clone(&guard.set);
        for (position, (plugin, guardrail)) in
            set.with(|plugin| &plugin.answer_guardrail).enumerate()
        {
            for step in steps.iter_mut() {
                let links = &mut step.lane.links;
                links.resize_with(links.len().max(position + 1), Link::default);
                links[position].pending.push_str(&step.text);
                if plugin.enforces() {
                    step.text.clear();
                }
            }
            if !self.retired.contains(&position)
                && !ask(guard, plugin, guardrail, position, steps).await?
            {
                self.retired.push(position);
            }
            if self.retired.contains(&position) {
                for step in steps.iter_mut() {
                    let pending = std::mem::take(&mut step.lane.links[position].pending);
                    step.text.push_str(if plugin.enforces() { &pending } else { "" });
                }
            }
        }
        for step in steps
            .iter_mut()
            .filter(|step| !guard.masks.is_empty() && step.lane.kind != Kind::SignedReasoning)
        {
            step.lane.unrestored.push_str(&step.text);
            step.text = guard.masks.release(step.lane.kind, &mut step.lane.unrestored, !step.ends);
        }
        Ok(())
    }
}

/// Calls one plugin once, for every lane that is due. Returns whether it stays in the chain.
async fn ask(
    guard: &Guard,
    plugin: &Plugin,
    guardrail: &dyn AnswerGuardrail,
    position: usize,
    steps: &mut [Step],
) -> Result<bool, Error> {
    let (reading, window) =
        (plugin.summary.reading.unwrap_or(Reading::Window), plugin.summary.window);
    let max_held = guard.record.shared().settings.max_held;
    let is_due = |step: &Step| {
        let Link { pending, ask_at, .. } = &step.lane.links[position];
        let grown = pending.len() >= (*ask_at).min(max_held + 1)
            && (reading != Reading::Window || pending.len() > window);
        !pending.is_empty() && (step.ends || reading != Reading::Whole && grown)
    };
    let due: Vec<usize> = (0..steps.len()).filter(|index| is_due(&steps[*index])).collect();
    if !due.is_empty() {
        let pieces: Vec<_> = due
            .iter()
            .map(|index| &steps[*index])
            .map(|step| step.lane.links[position].piece(step.lane.kind, step.ends))
            .collect();
        let Some(review) = guard
            .review(plugin, guardrail, &pieces)
            .await?
            .filter(|review| review.verdict == Verdict::Allow)
        else {
            return Ok(false);
        };
        let holds = holds(&review, &pieces, reading, window);
        for (piece, (index, mut hold)) in due.into_iter().zip(holds).enumerate() {
            let own = &review.edits[review.edits.partition_point(|edit| edit.segment < piece)..];
            let own = &own[..own.partition_point(|edit| edit.segment == piece)];
            let (settled, open) = own.split_at(own.partition_point(|edit| edit.range.end <= hold));
            hold = open.first().map_or(hold, |edit| edit.range.start.min(hold));
            guard.count_edits(plugin, "redact", settled);
            let released = steps[index].lane.links[position].release(hold, settled);
            if plugin.enforces() {
                steps[index].text = released;
            }
        }
    }
    if steps.iter().any(|step| step.lane.links[position].pending.len() > max_held) {
        return guard.fail(plugin, PluginFault::HeldTooMuch(max_held)).map(|()| false);
    }
    Ok(true)
}

/// For each piece, the offset from which it is held.
fn holds(review: &Review, pieces: &[Piece<'_>], reading: Reading, window: usize) -> Vec<usize> {
    let by_default = |piece: &Piece<'_>| {
        let kept = if piece.more_follows && reading == Reading::Window { window } else { 0 };
        piece.segment.text.floor_char_boundary(piece.segment.text.len().saturating_sub(kept))
    };
    let mut holds: Vec<usize> = pieces.iter().map(by_default).collect();
    for &(piece, offset) in review.holds.iter().filter(|(piece, _)| pieces[*piece].more_follows) {
        holds[piece] = holds[piece].min(offset);
    }
    holds
}
