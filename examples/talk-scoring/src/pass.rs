//! One pass over the proposals. Its file of attempts is both its result and its memory.

use std::fs::OpenOptions;
use std::io::{Read, Write};
use std::path::Path;

use anyhow::Context;
use serde::{Deserialize, Serialize};

use crate::{Proposal, Score, Scorer};

/// How often a proposal is tried, over all passes.
pub const MAX_TRIES: usize = 3;

/// One line of the scores file.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Attempt {
    /// The proposal.
    pub id: String,
    /// Its score, or why there is none.
    pub result: Result<Score, String>,
}

/// Scores each proposal that has no score and has tries left, and returns every attempt so far.
/// Each is on disk before the next begins, so a pass that is stopped resumes without paying twice.
pub async fn run_pass(
    scorer: &dyn Scorer,
    proposals: &[Proposal],
    scores: &Path,
) -> anyhow::Result<Vec<Attempt>> {
    let file = OpenOptions::new().create(true).read(true).append(true).open(scores);
    let mut file = file.with_context(|| format!("{} cannot be opened", scores.display()))?;
    file.try_lock().context("another pass is running")?;
    let mut text = String::new();
    file.read_to_string(&mut text)?;
    let attempts =
        serde_json::Deserializer::from_str(&text).into_iter().collect::<Result<Vec<Attempt>, _>>();
    let mut attempts = attempts
        .with_context(|| format!("{} is damaged; remove the line at fault", scores.display()))?;

    for proposal in proposals {
        let is_due = |attempts: &[Attempt]| {
            let mut own = attempts.iter().filter(|attempt| attempt.id == proposal.id);
            own.clone().count() < MAX_TRIES && own.all(|attempt| attempt.result.is_err())
        };
        while is_due(&attempts) {
            let attempt = Attempt { id: proposal.id.clone(), result: scorer.score(proposal).await };
            file.write_all((serde_json::to_string(&attempt)? + "\n").as_bytes())?;
            file.sync_data()?;
            attempts.push(attempt);
        }
    }
    Ok(attempts)
}
