//! Runs the queued passes, and resumes those that were cut off.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use anyhow::ensure;
use tokio::time::sleep;

use super::events::Events;
use super::ledger::{Claim, Ledger};
use crate::{MAX_TRIES, Scorer};

const POLL: Duration = Duration::from_millis(200);
/// An older pass is no accident of the last deployment, and waits for a person. This is longer than
/// a claim, which a killed replica leaves behind.
const RECENT: Duration = Duration::from_secs(3600);

pub(super) struct Worker {
    pub(super) events: Events,
    pub(super) ledger: Ledger,
    pub(super) scorer: Arc<dyn Scorer + Send>,
}

impl Worker {
    pub(super) async fn work(&self) -> Infallible {
        loop {
            let next = async {
                let Some(claim) = self.ledger.claim_next().await? else { return Ok(()) };
                self.pass(claim).await
            };
            next.await.unwrap_or_else(|error| eprintln!("a pass was cut off: {error:#}"));
            sleep(POLL).await;
        }
    }

    pub(super) async fn sweep(&self, every: Duration) -> Infallible {
        loop {
            self.ledger
                .resume(RECENT)
                .await
                .unwrap_or_else(|error| eprintln!("a sweep failed: {error:#}"));
            sleep(every).await;
        }
    }

    async fn pass(&self, claim: Claim) -> anyhow::Result<()> {
        let mut is_complete = false;
        while !is_complete && self.ledger.begin_try(&claim).await? <= MAX_TRIES {
            is_complete = self.score_the_rest(&claim).await?;
        }
        self.ledger.end(claim, !is_complete).await
    }

    /// Says whether every proposal now has a score. Each is stored before the next is paid for.
    async fn score_the_rest(&self, claim: &Claim) -> anyhow::Result<bool> {
        let (event, mut is_complete) = (&claim.event, true);
        let read = self.events.proposals(event).await.inspect_err(|error| eprintln!("{error:#}"));
        let (Ok(proposals), mut scores) = (read, self.ledger.scores(event).await?) else {
            return Ok(false);
        };
        for proposal in proposals {
            if scores.contains_key(&proposal.id) {
                continue;
            }
            ensure!(self.ledger.renew(claim).await?, "the claim on {event} has run out");
            match self.scorer.score(&proposal).await {
                Ok(score) => {
                    self.ledger.keep(claim, &proposal.id, &score).await?;
                    scores.insert(proposal.id, score);
                }
                Err(reason) => {
                    eprintln!("{event}: {:?} has no score: {reason}", proposal.id);
                    is_complete = false;
                }
            }
        }
        Ok(is_complete)
    }
}
