//! All that the replicas share. Each change that must not race is one script.
//!
//! | Key, after `talk-scoring:1:` | Holds |
//! | --- | --- |
//! | `queue` | The events that wait, by the time that they were queued |
//! | `claim:EVENT` | A token of the replica that is scoring it. It expires |
//! | `tries:EVENT` | How often the pass has been tried |
//! | `scores:EVENT` | Each proposal's score |
//! | `unfinished` | The events whose pass has scored something and not ended, by their newest score's time |
//! | `failed` | How many passes have been given up |

use std::collections::BTreeMap;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use anyhow::Context;
use redis::{Client, Cmd, FromRedisValue, ToRedisArgs, cmd};

use crate::Score;

/// The number is the version of these keys.
const PREFIX: &str = "talk-scoring:1:";
const CLAIM_SECONDS: u64 = 15 * 60;

#[derive(Clone)]
pub(super) struct Ledger(Client);

/// The right to score one event.
pub(super) struct Claim {
    pub(super) event: String,
    token: String,
}

fn key(name: &str, event: &str) -> String {
    format!("{PREFIX}{name}{}{event}", if event.is_empty() { "" } else { ":" })
}

fn now() -> u64 {
    SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_secs()
}

impl Ledger {
    pub(super) async fn open(address: &str) -> anyhow::Result<Self> {
        let ledger = Self(Client::open(address).context("VALKEY_URL is no redis:// address")?);
        ledger.failed_passes().await?;
        Ok(ledger)
    }

    async fn ask<T: FromRedisValue>(&self, command: &Cmd) -> anyhow::Result<T> {
        let connection = self.0.get_multiplexed_async_connection().await;
        Ok(command.query_async(&mut connection.context("Valkey cannot be reached")?).await?)
    }

    /// A script finds the keys, the event and the time under these names, and its own values from `ARGV[3]` on.
    async fn script<T: FromRedisValue>(
        &self,
        event: &str,
        body: &str,
        more: impl ToRedisArgs,
    ) -> anyhow::Result<T> {
        let names = "local queue, unfinished, failed, claim, tries, scores = unpack(KEYS) \
                     local event, now = ARGV[1], ARGV[2] ";
        let shared = ["queue", "unfinished", "failed"].map(|name| key(name, ""));
        let own = ["claim", "tries", "scores"].map(|name| key(name, event));
        let mut command = cmd("EVAL");
        command
            .arg([names, body].concat())
            .arg(6)
            .arg(&shared)
            .arg(&own)
            .arg(event)
            .arg(now())
            .arg(more);
        self.ask(&command).await
    }

    /// Queues a new pass, unless one is queued or running.
    pub(super) async fn start(&self, event: &str) -> anyhow::Result<bool> {
        let body = "if redis.call('EXISTS', claim) == 1 or redis.call('ZADD', queue, 'NX', now, event) == 0 then return 0 end
                    redis.call('DEL', tries)
                    return 1";
        self.script(event, body, 0).await
    }

    /// Queues each unfinished pass that nobody is running, if its newest score is `recent`.
    pub(super) async fn resume(&self, recent: Duration) -> anyhow::Result<()> {
        let since = now().saturating_sub(recent.as_secs());
        let events: Vec<String> = self
            .ask(cmd("ZRANGEBYSCORE").arg(key("unfinished", "")).arg(since).arg("+inf"))
            .await?;
        let body =
            "if redis.call('ZSCORE', unfinished, event) and redis.call('EXISTS', claim) == 0 then
                      redis.call('ZADD', queue, 'NX', now, event)
                    end";
        for event in events {
            self.script::<()>(&event, body, 0).await?;
        }
        Ok(())
    }

    /// Takes the event that has waited longest. It never waits: one that another replica has is skipped.
    pub(super) async fn claim_next(&self) -> anyhow::Result<Option<Claim>> {
        let mut first: Vec<String> =
            self.ask(cmd("ZRANGE").arg(key("queue", "")).arg(0).arg(0)).await?;
        let Some(event) = first.pop() else { return Ok(None) };
        let body = "return redis.call('ZREM', queue, event) == 1 and redis.call('SET', claim, ARGV[3], 'NX', 'EX', ARGV[4]) and 1 or 0";
        let token = uuid::Uuid::new_v4().to_string();
        let is_ours: bool = self.script(&event, body, (&token, CLAIM_SECONDS)).await?;
        Ok(is_ours.then_some(Claim { event, token }))
    }

    /// Gives the claim its whole time again. Says whether it is still this replica's.
    pub(super) async fn renew(&self, Claim { event, token }: &Claim) -> anyhow::Result<bool> {
        let body = "return redis.call('GET', claim) == ARGV[3] and redis.call('EXPIRE', claim, ARGV[4]) or 0";
        self.script(event, body, (token, CLAIM_SECONDS)).await
    }

    /// Counts a try, and gives its number. One that a crash cuts off has been counted too.
    pub(super) async fn begin_try(&self, claim: &Claim) -> anyhow::Result<usize> {
        self.ask(cmd("INCR").arg(key("tries", &claim.event))).await
    }

    pub(super) async fn keep(
        &self,
        claim: &Claim,
        proposal: &str,
        score: &Score,
    ) -> anyhow::Result<()> {
        let body = "redis.call('HSETNX', scores, ARGV[3], ARGV[4]) redis.call('ZADD', unfinished, now, event)";
        self.script(&claim.event, body, (proposal, serde_json::to_string(score)?)).await
    }

    /// Ends the pass for good, so that no sweep takes it up.
    pub(super) async fn end(
        &self,
        Claim { event, token }: Claim,
        has_failed: bool,
    ) -> anyhow::Result<()> {
        let body = "if redis.call('GET', claim) == ARGV[3] then
                      redis.call('DEL', claim)
                      redis.call('ZREM', unfinished, event)
                      redis.call('INCRBY', failed, ARGV[4])
                    end";
        self.script(&event, body, (token, u8::from(has_failed))).await
    }

    /// `queued`, `running` or `idle`.
    pub(super) async fn state(&self, event: &str) -> anyhow::Result<String> {
        let body = "return redis.call('EXISTS', claim) == 1 and 'running' or redis.call('ZSCORE', queue, event) and 'queued' or 'idle'";
        self.script(event, body, 0).await
    }

    pub(super) async fn scores(&self, event: &str) -> anyhow::Result<BTreeMap<String, Score>> {
        let stored: BTreeMap<String, String> =
            self.ask(cmd("HGETALL").arg(key("scores", event))).await?;
        stored.into_iter().map(|(id, score)| Ok((id, serde_json::from_str(&score)?))).collect()
    }

    pub(super) async fn failed_passes(&self) -> anyhow::Result<u64> {
        Ok(self.ask::<Option<u64>>(cmd("GET").arg(key("failed", ""))).await?.unwrap_or(0))
    }
}
