//! Runs the service, or one pass over a file.

use std::env;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, bail};
use baluster::{Baluster, Settings};
use talk_scoring::{MODEL, ModelScorer, NoLinks, Proposal, Service, run_pass};
use tokio::net::TcpListener;

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    match &env::args().skip(1).collect::<Vec<_>>()[..] {
        [command, config, events, address] if command == "serve" => {
            serve(config, events, address).await
        }
        [config, proposals, scores] => score_file(config, proposals, scores).await,
        _ => bail!(
            "usage: talk-scoring serve baluster.toml EVENTS_FOLDER HOST:PORT\n   \
             or: talk-scoring baluster.toml proposals.json scores.jsonl"
        ),
    }
}

/// This is the one place that names a vendor.
async fn govern(config: &str) -> anyhow::Result<(Baluster, ModelScorer)> {
    let baluster = Baluster::builder()
        .settings(Settings::from_file(config)?)
        .provider(baluster_openai::OpenAi)
        .provider(baluster_anthropic::Anthropic)
        .answer_guardrail("no-links", NoLinks)
        .build()
        .await?;
    let model =
        baluster.model(MODEL).with_context(|| format!("the model {MODEL} is not enabled"))?;
    Ok((baluster, ModelScorer(Arc::new(model))))
}

async fn serve(config: &str, events: &str, address: &str) -> anyhow::Result<()> {
    let valkey = env::var("VALKEY_URL").context("set VALKEY_URL, as in redis://127.0.0.1:6379")?;
    let seconds = env::var("SWEEP_SECONDS").map_or(Ok(60), |seconds| seconds.parse());
    let sweep_every =
        Duration::from_secs(seconds.context("SWEEP_SECONDS must be a whole number")?.max(1));
    let (baluster, scorer) = govern(config).await?;
    let listener =
        TcpListener::bind(address).await.with_context(|| format!("cannot listen on {address}"))?;
    println!("listening on {}", listener.local_addr()?);
    Service { baluster, scorer: Arc::new(scorer), events: events.into(), valkey, sweep_every }
        .run(listener)
        .await
}

async fn score_file(config: &str, proposals: &str, scores: &str) -> anyhow::Result<()> {
    let (_, scorer) = govern(config).await?;
    let text = std::fs::read_to_string(proposals)
        .with_context(|| format!("{proposals} cannot be read"))?;
    let proposals: Vec<Proposal> = serde_json::from_str(text.trim_start_matches('\u{feff}'))?;
    for attempt in run_pass(&scorer, &proposals, scores.as_ref()).await? {
        match attempt.result {
            Ok(score) => println!("{:4.1} {}", score.overall, attempt.id),
            Err(reason) => println!("   - {}: {reason}", attempt.id),
        }
    }
    Ok(())
}
