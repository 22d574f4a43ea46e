//! Runs the plugins on some text, with no model.

use std::sync::Arc;

use baluster_chat::api::{Contents, Origin, Passage};
use baluster_chat::hooks::{CallInfo, Decision, OfferedTool};
use baluster_chat::{Block, Caller, Error, Role, Skip, ToolCall};
use serde::Serialize;

use crate::boundary::Baluster;
use crate::guard::chain::{Arrival, Chain};
use crate::guard::request::Subject;
use crate::guard::{Guard, Pass};
use crate::record::Record;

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
    /// The model that the text is meant for, which decides on plugins that are scoped to some.
    pub model: Option<Arc<str>>,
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
    /// The plugins that failed, and that the check went on without.
    pub skipped: Vec<Skip>,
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
            #[serde(skip_serializing_if = "<[Skip]>::is_empty")]
            skipped: &'a [Skip],
        }
        let verdict = if self.block.is_some() { "block" } else { "allow" };
        Report {
            id,
            verdict,
            block: self.block.as_ref(),
            text: self.texts.first(),
            findings: &self.findings,
            monitored_blocks: &self.monitored_blocks,
            skipped: &self.skipped,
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
        let record = self.open_record("check");
        let checked = self.check_recorded(sample, &record).await;
        record.close();
        checked
    }

    /// Like [`Self::check`], under a record that is open already.
    pub async fn check_recorded(&self, sample: &Sample, record: &Record) -> Result<Checked, Error> {
        let guard = self.guard(record, sample.caller.clone(), sample.model.clone());
        let result = async { check(guard?, sample, record).await }.await;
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
        record.report().published = true;
        let (guard, mut chain) = (self.guard(&record, caller, None)?, Chain::default());
        let mut rehearsal = Rehearsal::default();
        for position in 0..=fragments.len() {
            let text = fragments.get(position).copied().unwrap_or_default().into();
            let ends = position == fragments.len();
            let mut arrivals =
                [Arrival { serial: 0, origin: Origin::ANSWER, key: None, text, ends }];
            if let Err(error) = chain.advance(&guard, &mut arrivals).await {
                rehearsal.block = Some(as_block(error)?);
                break;
            }
            rehearsal.released.extend(arrivals.map(|arrival| arrival.text));
        }
        Ok(rehearsal)
    }

    fn guard(
        &self,
        record: &Record,
        caller: Option<Arc<Caller>>,
        model: Option<Arc<str>>,
    ) -> Result<Guard, Error> {
        let mut info = CallInfo::default();
        (info.caller, info.model) = (caller, model);
        record.identify(info.caller.clone());
        Guard::new(&self.shared.services.guardrails, record, info)
    }
}

fn as_block(error: Error) -> Result<Block, Error> {
    if let Error::Blocked(block) = error { Ok(block) } else { Err(error) }
}

struct SampleUnderGuard<'a> {
    sample: &'a Sample,
    decisions: Vec<Decision>,
}

impl Subject for SampleUnderGuard<'_> {
    fn tools(&self) -> &[OfferedTool] {
        &self.sample.tools
    }

    fn decide(&mut self, decisions: Vec<Decision>) -> bool {
        self.decisions = decisions;
        false
    }

    fn read(&self) -> Contents {
        let mut contents = Contents::default();
        for (index, (role, text)) in self.sample.texts.iter().enumerate() {
            let origin =
                if self.sample.is_answer { Origin::ANSWER } else { Origin::message(*role, index) };
            contents.passages.push(Passage::new(origin, text.as_str()));
        }
        contents
    }
}

async fn check(mut guard: Guard, sample: &Sample, record: &Record) -> Result<Checked, Error> {
    record.admit()?;
    guard.trail = Some(Vec::new());
    let mut subject = SampleUnderGuard { sample, decisions: Vec::new() };
    let texts = if sample.is_answer {
        guard.rewrite(subject.read().passages).await?
    } else {
        guard.inspect_request(&mut subject).await?.0
    };
    for call in &sample.tool_calls {
        guard.check_arguments(call).await?;
    }
    let skipped = record.skipped();
    Ok(Checked {
        block: None,
        skipped,
        texts: texts.into_passages().map(|passage| passage.text.as_str().into()).collect(),
        findings: findings(guard.trail.unwrap_or_default()),
        monitored_blocks: std::mem::take(&mut record.report().monitored_blocks),
        decisions: subject.decisions,
    })
}

/// Carries each pass's ranges back through the passes before it.
fn findings(trail: Vec<Pass>) -> Vec<Finding> {
    let mut findings: Vec<Finding> = Vec::new();
    for pass in trail.into_iter().rev() {
        // For each edit: its text, where it lies afterwards, and where it lay before.
        let mut moves = Vec::new();
        for marks in pass.marks.chunk_by(|a, b| a.passage == b.passage).filter(|_| pass.applied) {
            let (mut old_end, mut new_end) = (0, 0);
            for mark in marks {
                let start = new_end + mark.range.start - old_end;
                (old_end, new_end) = (mark.range.end, start + mark.new_length);
                moves.push((mark.passage, start..new_end, mark.range.clone()));
            }
        }
        for finding in &mut findings {
            let before = |byte: usize| {
                let begun = moves
                    .partition_point(|(text, new, _)| (*text, new.start) <= (finding.text, byte));
                let last = moves[..begun].last().filter(|(text, ..)| *text == finding.text);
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
            text: mark.passage,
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
