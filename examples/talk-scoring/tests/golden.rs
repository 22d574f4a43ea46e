//! The corpus, replayed and live, and the pins.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::{Context, anyhow, ensure};
use baluster::{Baluster, Client, Model, Settings};
use baluster_testing::{Case, Golden, Live, Pin, Pins, Recorder, Replay, Trial, read_recording};
use talk_scoring::{MODEL, ModelScorer, NoLinks, Proposal, Scorer, prompt};

type Expectation = (Proposal, [f64; 2]);

fn corpus() -> Golden<Expectation> {
    let proposals: Vec<Proposal> =
        serde_json::from_str(include_str!("../corpus/proposals.json")).unwrap();
    let bands: BTreeMap<String, [f64; 2]> =
        serde_json::from_str(include_str!("../corpus/bands.json")).unwrap();
    Golden::new(proposals.into_iter().map(|proposal| {
        let recordings = read_recording(recording(&proposal.id)).into_iter().collect();
        Case::new(proposal.id.clone(), (proposal.clone(), bands[&proposal.id]), recordings)
    }))
}

fn recording(id: &str) -> String {
    format!("corpus/recordings/{id}.json")
}

/// The example's own plugins and bounds, in front of any client.
async fn govern(client: impl Client + 'static) -> Arc<Model> {
    let builder = Baluster::builder().settings(Settings::from_file("baluster.toml").unwrap());
    let builder = builder.answer_guardrail("no-links", NoLinks);
    Arc::new(builder.client("openai", client).build().await.unwrap().model(MODEL).unwrap())
}

async fn check(trial: Trial<'_, Expectation>) -> anyhow::Result<()> {
    let (proposal, [least, most]) = &trial.case.data;
    let score = ModelScorer(govern(trial.client).await)
        .score(proposal)
        .await
        .map_err(|reason| anyhow!(reason))?;
    let schema_only = trial.replay.is_none() && std::env::var_os("SCHEMA_ONLY").is_some();
    ensure!(
        schema_only || (*least..=*most).contains(&score.overall),
        "{} is outside {least} to {most}",
        score.overall
    );

    let Some(replay) = trial.replay else { return Ok(()) };
    let sent = replay.sent().pop().context("nothing was sent")?;
    let text = sent.messages[0].text();
    ensure!(
        text.starts_with("<title>") && text.matches("</abstract>").count() == 1,
        "the envelope did not go out whole"
    );
    ensure!(
        proposal.speakers.iter().all(|speaker| text.contains(&speaker.name)),
        "a name is missing"
    );
    ensure!(!text.contains('@') && !text.contains("555-"), "contact details went out");
    ensure!(sent.max_output_tokens == Some(256), "the output is not capped");
    Ok(())
}

#[tokio::test]
async fn every_case_stays_in_its_band() {
    corpus().replay(check).await.unwrap();
}

#[test]
fn the_corpus_does_not_shrink() {
    let corpus = corpus();
    let names: Vec<_> = corpus.cases().iter().map(|case| case.name.as_str()).collect();
    assert!(names.len() >= 7 && names.contains(&"injection") && names.contains(&"no-speaker"));
}

#[tokio::test]
async fn the_prompt_and_the_request_match_their_pins() {
    let corpus = corpus();
    let case = &corpus.cases()[0];
    let replay = Replay::new(case.recordings.clone()).unwrap();
    _ = ModelScorer(govern(replay.clone()).await).score(&case.data.0).await;
    let current = [Pin::of_prompt(&prompt()), Pin::of_request(&prompt(), &replay.sent()[0])];
    Pins::read("pins.json").unwrap().check(&current).unwrap();
}

/// `LIVE_ENDPOINT` names a server with the model. With `RECORD` set too, its answers are kept.
#[tokio::test]
async fn every_case_stays_in_its_band_against_a_real_model() {
    let mut model = None;
    if let Ok(endpoint) = std::env::var("LIVE_ENDPOINT") {
        let entry = format!(
            "name = '{MODEL}', provider = 'openai', endpoint = '{endpoint}', timeout = '5m'"
        );
        // `check` adds the guardrails, for a live client as for a replay.
        let settings =
            Settings::from_toml(&format!("require_guardrail = false\nmodels = [{{ {entry} }}]"))
                .unwrap();
        model = Baluster::builder()
            .settings(settings)
            .provider(baluster_openai::OpenAi)
            .build()
            .await
            .unwrap()
            .model(MODEL);
    }
    let expected = if model.is_some() { Live::Passed } else { Live::Skipped };
    let corpus = corpus();
    let live = corpus.live(model, async |mut trial| {
        if std::env::var_os("RECORD").is_some() {
            trial.client = Arc::new(Recorder::new(trial.client, recording(&trial.case.name)));
        }
        check(trial).await
    });
    assert_eq!(live.await.unwrap(), expected);
}
