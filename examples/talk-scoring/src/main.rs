//! `talk-scoring CONFIG PROPOSALS SCORES` runs one pass. Nothing else ever starts one.

use std::sync::Arc;

use anyhow::{Context, bail};
use baluster::{Baluster, Settings};
use talk_scoring::{MODEL, ModelScorer, Proposal, run_pass};

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let [config, proposals, scores] = &std::env::args().skip(1).collect::<Vec<_>>()[..] else {
        bail!("usage: talk-scoring baluster.toml proposals.json scores.jsonl");
    };
    let builder = Baluster::builder()
        .provider(baluster_openai::OpenAi)
        .provider(baluster_anthropic::Anthropic);
    let baluster = builder.settings(Settings::from_file(config)?).build().await?;
    let model =
        baluster.model(MODEL).with_context(|| format!("the model {MODEL} is not enabled"))?;
    let text = std::fs::read_to_string(proposals)
        .with_context(|| format!("{proposals} cannot be read"))?;
    let proposals: Vec<Proposal> = serde_json::from_str(text.trim_start_matches('\u{feff}'))?;

    for attempt in run_pass(&ModelScorer(Arc::new(model)), &proposals, scores.as_ref()).await? {
        match attempt.result {
            Ok(score) => println!("{:4.1} {}", score.overall, attempt.id),
            Err(reason) => println!("   - {}: {reason}", attempt.id),
        }
    }
    Ok(())
}
