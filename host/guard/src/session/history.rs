//! Spares a request the work on the messages that it shares with an earlier one.
//!
//! What becomes of a message depends on that message, and on the values that are known in its
//! request. So while the new messages and the memory bring no new value, the steps that settled the
//! old ones still hold. They are then done again, and those messages are neither taken apart nor
//! searched. In any other case the whole request is redacted.

use std::collections::HashSet;

use baluster_chat::Error;
use baluster_chat::api::{Form, Passage};
use baluster_chat::hooks::{Edit, Segment};
use baluster_chat::json::Splice;

use super::options::Detail;
use super::prefixes::{Prefix, Prefixes};
use super::redaction::{Finished, Redaction};
use super::runner::Runner;
use super::steps::{self, Log, Step};
use crate::policy::Plugin;
use crate::text::{Circumstances, Secret, Size, Texts};

/// A shorter request is as quickly redacted anew.
const LEAST_BYTES: usize = 4 << 10;

pub(super) struct History<'a> {
    runner: &'a Runner,
    prefixes: Prefixes,
    circumstances: Circumstances,
    /// That of the memory, before this request.
    checksum: u64,
    /// The longest prefix that an earlier request has left.
    earlier: Option<Prefix>,
    /// Its encoded steps, if they have been done again.
    repeated: Option<Vec<u8>>,
}

impl<'a> History<'a> {
    /// Gives none if the policy or the request is of a kind whose steps cannot be done again.
    pub(super) fn of(runner: &'a Runner, passages: &[Passage]) -> Option<Self> {
        let Runner { policy, options, .. } = runner;
        let bytes: usize = passages.iter().map(|passage| passage.text.spelling().len()).sum();
        let is_repeatable = |plugin: &Plugin| {
            let has_cache = plugin.enforces() && plugin.edit_cache.is_some();
            !plugin.summary.is_candidate && (plugin.redactor.is_none() || has_cache)
        };
        let applies = bytes >= LEAST_BYTES
            && options.remembers
            && !options.restores_all
            && options.detail == Detail::Counts
            && policy.enforces(|plugin| &plugin.redactor)
            && policy.plugins.iter().all(|plugin| is_repeatable(plugin))
            && !passages.iter().any(|passage| matches!(passage.form, Form::Extracted(_)));
        let prefixes = applies.then(|| Prefixes::of(passages)).flatten()?;
        let names = Vec::from_iter(policy.plugins.iter().map(|plugin| plugin.name()));
        let shape = postcard::to_allocvec(&(names, prefixes.messages.start)).ok()?;
        let circumstances = policy.histories.0.circumstances(&options.info, &options.login);
        let circumstances = circumstances.and(&shape);
        Some(Self { runner, prefixes, circumstances, checksum: 0, earlier: None, repeated: None })
    }

    /// Runs the redactors on the new messages alone, and gives the texts with the others settled.
    /// Gives none, and leaves the redaction as it was, if that is not enough.
    pub(super) async fn resume(
        &mut self,
        redaction: &mut Redaction<'_>,
        passages: &[Passage],
    ) -> Result<Option<Texts>, Error> {
        redaction.log = Log::new();
        self.checksum = redaction.values.checksum;
        let Some((prefix, bytes)) = self.recall() else { return Ok(None) };
        let Some(mut steps) = steps::decode(&bytes) else { return Ok(None) };
        steps.iter_mut().for_each(|(at, _)| *at = self.prefixes.position(*at));
        let mut texts = Texts::open_in(passages.to_vec(), prefix.end..self.prefixes.messages.end)?;
        let has_url = texts.open().any(|at| matches!(passages[at].form, Form::Reference));
        if has_url || !size_with(&steps, &texts).is_within_limits() {
            return Ok(None);
        }

        note_values(&steps, redaction, &texts);
        for position in 0..self.runner.policy.plugins.len() {
            redaction.run(position, &mut texts).await?;
            if redaction.has_news {
                redaction.restart();
                return Ok(None);
            }
        }
        self.count(&steps, redaction, &texts);
        repeat(&steps, redaction, &mut texts);
        self.repeated = Some(bytes);
        Ok(Some(texts))
    }

    /// The longest prefix that has been settled, and its steps, unless the memory has changed since.
    /// An entry ends with the memory's checksum.
    fn recall(&mut self) -> Option<(Prefix, Vec<u8>)> {
        let get = |prefix| self.runner.policy.histories.0.get(&self.secret(prefix));
        let mut longest_first = self.prefixes.all.iter().rev();
        let (prefix, mut bytes) = longest_first.find_map(|prefix| Some((*prefix, get(prefix)?)))?;
        self.earlier = Some(prefix);
        let steps = bytes.strip_suffix(&self.checksum.to_le_bytes())?.len();
        bytes.truncate(steps);
        Some((prefix, bytes))
    }

    fn secret(&self, prefix: &Prefix) -> Secret {
        self.circumstances.secret(&[prefix.fingerprint])
    }

    fn count(&self, steps: &[(usize, Step<'_>)], redaction: &Redaction<'_>, texts: &Texts) {
        for (position, plugin) in self.runner.policy.plugins.iter().enumerate() {
            let findings = steps.iter().filter_map(|(at, step)| match step {
                Step::Counted { plugin, rule } if *plugin == position => {
                    Some((redaction.action(position), &**rule, texts.passage(*at).origin))
                }
                _ => None,
            });
            self.runner.count(plugin, findings);
        }
    }

    /// Keeps the steps of as much of the request as the next one is likely to share.
    pub(super) fn keep(mut self, texts: &Texts, finished: Finished) {
        let Finished { rewritten, log, checksum } = finished;
        let Some(steps) = log.into_steps() else { return };
        let Some(prefix) = self.prefix_to_keep(&steps) else { return };
        let is_kept =
            self.repeated.is_some() && self.earlier.is_some_and(|it| it.end >= prefix.end);
        // What the provider has seen of a value is judged otherwise once the value is remembered.
        let may_differ = checksum != self.checksum && rewritten.is_some();
        if is_kept || may_differ || self.must_run_again() {
            return;
        }

        let mut bytes = self.repeated.take().unwrap_or_default();
        let mut add =
            |at, step: &Step<'_>| steps::encode(&mut bytes, self.prefixes.lasting_number(at), step);
        let mut masked = HashSet::new();
        for (at, step) in steps.iter().filter(|(at, _)| self.prefixes.holds(&prefix, *at)) {
            match step {
                Step::Masked { run, .. } if !masked.insert(run) => {}
                _ => add(*at, step),
            }
        }
        let mut size = Size::default();
        for at in texts.open().filter(|at| self.prefixes.holds(&prefix, *at)) {
            size = size + texts.size(at);
            for Splice { range, replacement } in texts.splices(at) {
                add(at, &Step::Spliced { range: range.clone(), replacement });
            }
        }
        add(0, &Step::Sized(size));
        let last_message = texts.passage(prefix.end - 1).origin.message;
        if let Some(message) = rewritten.filter(|message| Some(*message) <= last_message) {
            add(0, &Step::Rewritten(message));
        }

        bytes.extend(checksum.to_le_bytes());

        let histories = &self.runner.policy.histories.0;
        if let Some(earlier) = &self.earlier {
            histories.remove(&self.secret(earlier));
        }
        histories.put(&self.secret(&prefix), bytes);
    }

    /// Clients often send the last message otherwise the next time. It is left out, unless it has
    /// brought a value, on which the steps for the others may then depend.
    fn prefix_to_keep(&self, steps: &[(usize, Step<'_>)]) -> Option<Prefix> {
        let has_every_value = |prefix: &&Prefix| {
            let mut found = steps.iter().filter(|(_, step)| matches!(step, Step::Found { .. }));
            found.all(|(at, _)| self.prefixes.holds(prefix, *at))
        };
        let Prefixes { all, messages, .. } = &self.prefixes;
        let shorter = all.iter().rfind(|prefix| prefix.end < messages.end);
        shorter.into_iter().chain(all.last()).find(has_every_value).copied()
    }

    /// Whether a plugin has flagged, failed or been overruled, for which there is no step.
    fn must_run_again(&self) -> bool {
        let outcome = self.runner.outcome.lock();
        outcome.tallies().any(|tally| matches!(tally.action, "flag" | "skip" | "keep"))
    }
}

/// The size of the settled passages and the open ones together.
fn size_with(steps: &[(usize, Step<'_>)], texts: &Texts) -> Size {
    let settled = steps.iter().filter_map(|(_, step)| match step {
        Step::Sized(size) => Some(*size),
        _ => None,
    });
    settled.chain(texts.open().map(|at| texts.size(at))).fold(Size::default(), |sum, it| sum + it)
}

/// Makes the settled passages' values known, so that their copies are found in the new ones.
fn note_values(steps: &[(usize, Step<'_>)], redaction: &mut Redaction<'_>, texts: &Texts) {
    for (at, step) in steps {
        if let Step::Found { plugin, value, rule, replacement, passages_before } = step {
            let origin = texts.passage(*at).origin;
            let mut segment = Segment::new(origin.role, origin.kind, value);
            segment.message = origin.message;
            let edit = Edit::new(0, 0..value.len(), &**rule, &**replacement);
            redaction.values.note(*plugin, &edit, &segment, at - passages_before);
        }
    }
}

/// Does the steps that change the texts and the session.
fn repeat(steps: &[(usize, Step<'_>)], redaction: &mut Redaction<'_>, texts: &mut Texts) {
    for of_passage in steps.chunk_by(|(a, _), (b, _)| a == b) {
        let mut splices = Vec::new();
        for (_, step) in of_passage {
            match step {
                Step::Spliced { range, replacement } => {
                    splices
                        .push(Splice { range: range.clone(), replacement: (*replacement).into() });
                }
                Step::Masked { run, placeholder } => redaction.masks.make_again(run, placeholder),
                Step::Remembered(id) => redaction.values.renew(*id),
                Step::Rewritten(message) => _ = redaction.rewritten.get_or_insert(*message),
                Step::Found { .. } | Step::Counted { .. } | Step::Sized(_) => {}
            }
        }
        if !splices.is_empty() {
            texts.splice(of_passage[0].0, splices);
        }
    }
}
