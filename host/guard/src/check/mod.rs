//! Runs a session with no model behind it, and reports its work.

mod checked;
mod sample;

use baluster_chat::api::{ModelCall, Origin, Passage};
use baluster_chat::hooks::Kind;
use baluster_chat::wire::Call;
use baluster_chat::{Error, ToolCall};

pub use self::checked::Checked;
pub use self::sample::Sample;
use self::sample::SampleRequest;
pub use crate::outcome::trail::Finding;
use crate::session::{Detail, Session};
use crate::stream::{Arrival, Chain};

/// Guards a sample. A block is a result here, not an error.
pub async fn sample(session: &mut Session, sample: &Sample) -> Result<Checked, Error> {
    let mut checked = Checked::default();
    let result = run(session, sample, &mut checked).await;
    let mut checked = conclude(session, checked, result)?;
    if sample.is_answer && session.detail() == Detail::Steps {
        checked.given.clone_from(&sample.texts);
    }
    Ok(checked)
}

/// Guards a whole request. The session must have been opened with [`Detail::Steps`].
pub async fn request(session: &mut Session, mut call: Call) -> Result<Checked, Error> {
    let result = session.request(&mut call).await;
    let sent = result.is_ok().then_some(call.body);
    let findings = session.outcome().lock().trail.take_findings(0);
    let mut checked = conclude(session, Checked { sent, findings, ..Checked::default() }, result)?;
    if checked.block.is_none() {
        checked.texts = match checked.steps.last() {
            Some((_, texts)) => texts.clone(),
            None => checked.given.iter().map(|(_, text)| text.clone()).collect(),
        };
    }
    Ok(checked)
}

async fn run(session: &mut Session, sample: &Sample, checked: &mut Checked) -> Result<(), Error> {
    let mut request = SampleRequest::new(sample)?;
    if sample.is_answer && sample.history.is_empty() {
        session.show_unguarded(&request);
    } else {
        let passages = Vec::from_iter(session.inspect(&mut request).await?.into_passages());
        let (history, first_text) = request.history(&passages);
        checked.history = history;
        checked.texts = passages[first_text..].iter().map(text_of).collect();
        checked.findings = session.outcome().lock().trail.take_findings(first_text);
        checked.decisions = request.decisions;
    }
    if let Some(fragments) = &sample.fragments {
        return stream(session, sample, fragments, &mut checked.released).await;
    }
    if let Some(ending) = &sample.ending {
        session.show_ending(ending);
    }
    if sample.is_answer {
        let passages = sample.texts.iter().map(|(_, text)| Passage::new(Origin::ANSWER, &**text));
        let rewritten = session.answers().rewrite(passages.collect()).await;
        checked.findings = session.outcome().lock().trail.take_findings(0);
        checked.texts = rewritten?.passages().map(text_of).collect();
    }
    let mut calls = Vec::new();
    for call in &sample.tool_calls {
        let arguments = Passage::new(Origin::ANSWER.of(Kind::ToolArguments), &*call.arguments);
        let rewritten = session.answers().rewrite(vec![arguments]).await?;
        let call = ToolCall::new(&call.id, &call.name, rewritten.first().map_or("", |it| &it.text));
        calls.push(ModelCall { call, ..ModelCall::default() });
    }
    session.judge_calls(&calls).await?;
    checked.tool_calls = calls.into_iter().map(|made| made.call).collect();
    Ok(())
}

async fn stream(
    session: &mut Session,
    sample: &Sample,
    fragments: &[String],
    released: &mut Vec<String>,
) -> Result<(), Error> {
    let mut chain = Chain::default();
    for position in 0..=fragments.len() {
        let text = fragments.get(position).cloned().unwrap_or_default();
        let ends = position == fragments.len();
        if let Some(ending) = sample.ending.as_ref().filter(|_| ends) {
            session.show_ending(ending);
        }
        let mut arrivals = [Arrival { serial: 0, origin: Origin::ANSWER, key: None, text, ends }];
        chain.advance(session.answers(), &mut arrivals).await?;
        released.extend(arrivals.map(|arrival| arrival.text));
    }
    Ok(())
}

/// Adds what the session has noted.
fn conclude(
    session: &Session,
    mut checked: Checked,
    result: Result<(), Error>,
) -> Result<Checked, Error> {
    match result {
        Ok(()) => {}
        // Whoever tries a policy wants to see how far it got.
        Err(Error::Blocked(block)) if session.detail() == Detail::Steps => {
            checked.block = Some(block);
            checked.texts.clear();
        }
        Err(Error::Blocked(block)) => {
            let flags = session.outcome().lock().flags();
            return Ok(Checked {
                block: Some(block),
                flags,
                released: checked.released,
                ..Checked::default()
            });
        }
        Err(error) => return Err(error),
    }
    let mut outcome = session.outcome().lock();
    checked.flags = outcome.flags();
    checked.skipped.clone_from(&outcome.skipped);
    checked.adjustments.clone_from(&outcome.adjustments);
    checked.monitored_blocks = std::mem::take(&mut outcome.monitored_blocks);
    if session.detail() == Detail::Steps {
        let names = outcome.policy.plugins.iter().map(|plugin| &plugin.summary.name);
        checked.in_scope = names.map(|it| (it.clone(), outcome.time_of(it).is_some())).collect();
        checked.counts = outcome.counts();
    }
    let mut versions = outcome.trail.versions.drain(..);
    let (_, given) = versions.next().unwrap_or_default();
    checked.given = given.iter().map(|passage| (passage.origin.role, text_of(passage))).collect();
    checked.steps =
        versions.map(|(plugin, after)| (plugin, after.iter().map(text_of).collect())).collect();
    Ok(checked)
}

fn text_of(passage: &Passage) -> String {
    passage.text.as_str().into()
}
