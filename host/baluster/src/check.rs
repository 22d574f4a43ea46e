//! Runs the plugins on some text, with no model.

use std::sync::Arc;

use baluster_chat::hooks::{CallInfo, Decision, Kind, OfferedTool};
use baluster_chat::json::Text;
use baluster_chat::wire::{Place, Slot};
use serde::Serialize;

use crate::guard::chain::{Chain, Lane, Step};
use crate::guard::texts::Texts;
use crate::guard::{Guard, Pass};
use crate::{Baluster, Block, Caller, Error, Record, Role, ToolCall};

/// What to check.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Sample {
    /// Each counts as one message.
    pub texts: Vec<(Role, String)>,
    /// The texts go to the answer guardrails, not to the redactors and request guardrails.
    pub is_answer: bool,
    /// For the tool policies.
    pub tools: Vec<OfferedTool>,
    /// For the tool-call guardrails.
    pub tool_calls: Vec<ToolCall>,
    /// Who is asking.
    pub caller: Option<Arc<Caller>>,
}

impl Sample {
    /// One text of a request.
    pub fn request(role: Role, text: impl Into<String>) -> Self {
        Self { texts: vec![(role, text.into())], ..Self::default() }
    }

    /// One text of an answer.
    pub fn answer(text: impl Into<String>) -> Self {
        Self { is_answer: true, ..Self::request(Role::Assistant, text) }
    }
}

/// What the plugins made of a [`Sample`].
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Checked {
    /// The refusal, if there is one. The other fields are then empty.
    pub block: Option<Block>,
    /// The texts after all edits.
    pub texts: Vec<String>,
    /// The edits, by position.
    pub findings: Vec<Finding>,
    /// What plugins in monitor mode would have refused.
    pub monitored_blocks: Vec<Block>,
    /// For each tool, the strictest decision.
    pub decisions: Vec<Decision>,
}

/// One edit, placed in the text as it was given.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Finding {
    /// Which of the sample's texts.
    #[serde(skip)]
    pub text: usize,
    /// Who made it.
    pub plugin: Arc<str>,
    /// By which rule.
    pub rule: String,
    /// Its first UTF-8 byte.
    pub start: usize,
    /// The byte after its last.
    pub end: usize,
    /// The plugin only monitors, so the edit was not made.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub monitored: bool,
}

impl Checked {
    /// The result for one text, as `baluster check --json` and `/v1/check` give it.
    pub fn report<'a>(&'a self, id: Option<&'a serde_json::Value>) -> impl Serialize + 'a {
        #[derive(Serialize)]
        struct Report<'a> {
            #[serde(skip_serializing_if = "Option::is_none")]
            id: Option<&'a serde_json::Value>,
            verdict: &'static str,
            #[serde(flatten)]
            block: Option<&'a Block>,
            #[serde(skip_serializing_if = "Option::is_none")]
            text: Option<&'a String>,
            findings: &'a [Finding],
            #[serde(skip_serializing_if = "<[Block]>::is_empty")]
            monitored_blocks: &'a [Block],
        }
        let verdict = if self.block.is_some() { "block" } else { "allow" };
        Report {
            id,
            verdict,
            block: self.block.as_ref(),
            text: self.texts.first(),
            findings: &self.findings,
            monitored_blocks: &self.monitored_blocks,
        }
    }
}

/// What a client would have received of a streamed answer.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Rehearsal {
    /// What was released after each fragment, and then at the end, until any block.
    pub released: Vec<String>,
    /// The refusal, if there is one.
    pub block: Option<Block>,
}

impl Baluster {
    /// Runs the plugins on a sample. A block is a result here, not an error.
    pub async fn check(&self, sample: &Sample) -> Result<Checked, Error> {
        self.check_recorded(sample, &self.open_record("check")).await
    }

    /// Like [`Self::check`], under a record that is open already.
    pub async fn check_recorded(&self, sample: &Sample, record: &Record) -> Result<Checked, Error> {
        let result = check(sample, record).await;
        record.end(result.as_ref().map(drop));
        result.or_else(|error| Ok(Checked { block: Some(as_block(error)?), ..Checked::default() }))
    }

    /// Streams an answer's fragments through the answer guardrails. It leaves no audit record.
    pub async fn rehearse(
        &self,
        fragments: &[&str],
        caller: Option<Arc<Caller>>,
    ) -> Result<Rehearsal, Error> {
        let record = self.open_record("rehearsal");
        record.report().unrecorded = true;
        let (guard, mut chain) = (guard(&record, caller), Chain::default());
        let mut steps = [Step { lane: Lane::new(Kind::Text), text: String::new(), ends: false }];
        let mut rehearsal = Rehearsal::default();
        for position in 0..=fragments.len() {
            steps[0].text = fragments.get(position).copied().unwrap_or_default().into();
            steps[0].ends = position == fragments.len();
            if let Err(error) = chain.advance(&guard, &mut steps).await {
                rehearsal.block = Some(as_block(error)?);
                break;
            }
            rehearsal.released.push(std::mem::take(&mut steps[0].text));
        }
        Ok(rehearsal)
    }
}

fn as_block(error: Error) -> Result<Block, Error> {
    if let Error::Blocked(block) = error { Ok(block) } else { Err(error) }
}

fn guard(record: &Record, caller: Option<Arc<Caller>>) -> Guard {
    let mut info = CallInfo::default();
    info.caller = caller;
    record.identify(info.caller.clone());
    Guard::new(record, info)
}

async fn check(sample: &Sample, record: &Record) -> Result<Checked, Error> {
    let mut guard = guard(record, sample.caller.clone());
    guard.trail = Some(Vec::new());
    let mut owned: Vec<Text> = sample.texts.iter().map(|(_, text)| text.as_str().into()).collect();
    let mut slots = Vec::new();
    for (index, (text, (role, _))) in owned.iter_mut().zip(&sample.texts).enumerate() {
        slots.push(Slot {
            place: if sample.is_answer { Place::ANSWER } else { Place::message(*role, index) },
            key: None,
            text,
        });
    }
    let mut decisions = Vec::new();
    if sample.is_answer {
        guard.rewrite_whole(slots).await?;
    } else {
        let mut texts = Texts::new(slots)?;
        if !sample.tools.is_empty() {
            decisions = guard.judge_tools(&sample.tools, &texts.segments()).await?;
        }
        guard.redact(&mut texts).await?;
        guard.check_request(&texts).await?;
    }
    for call in &sample.tool_calls {
        guard.check_arguments(call).await?;
    }
    let texts = owned.iter().map(|text| text.as_str().into()).collect();
    Ok(Checked {
        block: None,
        texts,
        findings: findings(guard.trail.unwrap_or_default()),
        monitored_blocks: std::mem::take(&mut record.report().monitored_blocks),
        decisions,
    })
}

/// Carries each pass's ranges back through the passes before it.
fn findings(trail: Vec<Pass>) -> Vec<Finding> {
    let mut findings: Vec<Finding> = Vec::new();
    for pass in trail.into_iter().rev() {
        // For each edit: its text, where it lies afterwards, and where it lay before.
        let mut moves = Vec::new();
        for marks in pass.marks.chunk_by(|a, b| a.slot == b.slot).filter(|_| pass.applied) {
            let (mut old_end, mut new_end) = (0, 0);
            for mark in marks {
                let start = new_end + mark.range.start - old_end;
                (old_end, new_end) = (mark.range.end, start + mark.new_length);
                moves.push((mark.slot, start..new_end, mark.range.clone()));
            }
        }
        for finding in &mut findings {
            let before = |byte: usize| {
                let begun = moves
                    .partition_point(|(slot, new, _)| (*slot, new.start) <= (finding.text, byte));
                let last = moves[..begun].last().filter(|(slot, ..)| *slot == finding.text);
                match last {
                    Some((_, new, old)) if byte < new.end => old.clone(),
                    Some((_, new, old)) => old.end + byte - new.end..old.end + byte - new.end + 1,
                    None => byte..byte + 1,
                }
            };
            (finding.start, finding.end) =
                (before(finding.start).start, before(finding.end - 1).end);
        }
        findings.extend(pass.marks.into_iter().map(|mark| Finding {
            text: mark.slot,
            plugin: Arc::clone(&pass.plugin),
            rule: mark.rule,
            start: mark.range.start,
            end: mark.range.end,
            monitored: !pass.applied,
        }));
    }
    findings.sort_by_key(|finding| (finding.text, finding.start, finding.end));
    findings
}
