//! The hooks on a request, in their order: tool policies, redactors and guardrails.

use baluster_chat::Error;
use baluster_chat::api::{InlineFile, Passage};
use baluster_chat::hooks::Hook;
use futures_util::future::BoxFuture;

use super::attached::Attached;
use super::history::History;
use super::probe::HookCall;
use super::redaction::Redaction;
use super::runner::Runner;
use super::subject::Subject;
use super::tools;
use super::values::Owner;
use crate::masks::Masks;
use crate::policy::Plugin;
use crate::text::{Texts, edits};

/// A request that the hooks have let through.
pub(super) struct Inspected {
    pub(super) texts: Texts,
    pub(super) attached: Attached,
    /// The first message that now differs from what the model read or wrote.
    pub(super) rewritten: Option<u32>,
}

/// Boxed, since the body of an `async fn` is compiled again in each crate that awaits it.
pub(super) fn inspect<'a>(
    runner: &'a mut Runner,
    masks: &'a mut Masks,
    owner: &'a Owner,
    subject: &'a mut dyn Subject,
) -> BoxFuture<'a, Result<Inspected, Error>> {
    Box::pin(run_hooks(runner, masks, owner, subject))
}

async fn run_hooks(
    runner: &mut Runner,
    masks: &mut Masks,
    owner: &Owner,
    subject: &mut dyn Subject,
) -> Result<Inspected, Error> {
    let mut read = read(runner, subject);
    if !subject.tools().is_empty() {
        let decisions = tools::judge(runner, subject.tools(), &read.passages).await?;
        if subject.decide(decisions) {
            read = self::read(runner, subject);
        }
    }
    let Read { mut passages, files, uninspected } = read;
    runner.outcome.lock().uninspected += uninspected;
    let mut attached = Attached::default();
    if !files.is_empty() {
        attached = Box::pin(Attached::read(runner, files, &mut passages)).await?;
        runner.views.show_sent(subject, &passages);
    }
    runner.keep_version("", passages.iter());

    for plugin in &runner.policy.plugins {
        if plugin.judges_first && plugin.request_guardrail.is_some() {
            judge(runner, plugin, &Texts::new(passages.clone(), false)?).await?;
        }
    }
    let (texts, rewritten) = redact(runner, masks, owner, passages).await?;
    runner.views.show_redacted(subject, &texts);
    for plugin in &runner.policy.plugins {
        if !plugin.summary.is_candidate && !plugin.judges_first {
            judge(runner, plugin, &texts).await?;
        }
    }
    Ok(Inspected { texts, attached, rewritten })
}

/// Gives the redacted texts, and the first message that differs from what the model read or wrote.
async fn redact(
    runner: &Runner,
    masks: &mut Masks,
    owner: &Owner,
    passages: Vec<Passage>,
) -> Result<(Texts, Option<u32>), Error> {
    let mut redaction = Redaction::open(runner, masks, owner).await?;
    let mut history = History::of(runner, &passages);
    let resumed = match &mut history {
        Some(history) => history.resume(&mut redaction, &passages).await?,
        None => None,
    };
    let mut texts = match resumed {
        Some(texts) => texts,
        None => run_redactors(runner, &mut redaction, passages).await?,
    };
    let finished = redaction.finish(&mut texts).await?;
    let rewritten = finished.rewritten;
    if let Some(history) = history {
        history.keep(&texts, finished);
        texts.open_all();
    }
    Ok((texts, rewritten))
}

async fn run_redactors(
    runner: &Runner,
    redaction: &mut Redaction<'_>,
    passages: Vec<Passage>,
) -> Result<Texts, Error> {
    let mut texts = Texts::new(passages, false)?;
    for (position, plugin) in runner.policy.plugins.iter().enumerate() {
        redaction.run(position, &mut texts).await?;
        // The plugin that a candidate would replace may be about to remove what it looks for.
        if plugin.summary.is_candidate && !plugin.judges_first && plugin.request_guardrail.is_some()
        {
            redaction.apply_waiting(&mut texts)?;
            judge(runner, plugin, &texts).await?;
        }
    }
    Ok(texts)
}

/// What a subject holds, before its files are read.
pub(super) struct Read {
    passages: Vec<Passage>,
    files: Vec<InlineFile>,
    /// How much else no plugin will read.
    uninspected: usize,
}

/// Reads a subject, and shows it to the plugins that can ask for the conversation.
pub(super) fn read(runner: &mut Runner, subject: &dyn Subject) -> Read {
    let mut contents = subject.read();
    let uninspected = runner.set_aside(&mut contents) - contents.files.len();
    runner.views.show_sent(subject, &contents.passages);
    Read { passages: contents.passages, files: contents.files, uninspected }
}

async fn judge(runner: &Runner, plugin: &Plugin, texts: &Texts) -> Result<(), Error> {
    let Some(guardrail) = &plugin.request_guardrail else { return Ok(()) };
    let segments = texts.segments();
    let check = guardrail.check_request(runner.views.of(plugin), &segments);
    let verdict =
        runner.run(plugin, HookCall::on(Hook::RequestGuardrail, &segments), check).await?;
    verdict.map_or(Ok(()), |verdict| runner.act_on(plugin, &edits::tidy(verdict)))
}
