//! The store that replicas share: Valkey or Redis.

use std::time::Duration;

use async_trait::async_trait;
use redis::aio::{ConnectionManager, ConnectionManagerConfig};
use redis::{Cmd, FromRedisValue, RedisError};

use super::{Budget, Reservation, Store, StoreError};

const TIMEOUT: Duration = Duration::from_secs(1);
const SETTLE: &str = "if redis.call('HEXISTS', KEYS[1], ARGV[1]) == 1 then redis.call('HINCRBY', KEYS[1], ARGV[1], ARGV[2]) end";

pub(super) struct Valkey(ConnectionManager);

impl Valkey {
    /// Connects on first use, so that a replica starts while the store is down.
    pub(super) fn new(url: &str) -> Result<Self, String> {
        let invalid = |_: RedisError| "must be a URL such as \"redis://127.0.0.1:6379\"; TLS is not supported";
        let config = ConnectionManagerConfig::new()
            .set_number_of_retries(0)
            .set_connection_timeout(Some(TIMEOUT))
            .set_response_timeout(Some(TIMEOUT));
        let client = redis::Client::open(url).map_err(invalid)?;
        Ok(Self(ConnectionManager::new_lazy_with_config(client, config).map_err(invalid)?))
    }

    /// The first command after a restart finds the old connection dead, and starts a new one.
    /// If it did run, a reservation is made twice, which errs on the safe side.
    async fn run_or_reconnect<T: FromRedisValue>(&self, command: &Cmd) -> Result<T, StoreError> {
        match command.query_async(&mut self.0.clone()).await {
            Err(error) if error.is_io_error() && !error.is_timeout() => self.run(command).await,
            result => result.map_err(|error| StoreError(error.to_string())),
        }
    }

    async fn run<T: FromRedisValue>(&self, command: &Cmd) -> Result<T, StoreError> {
        command
            .query_async(&mut self.0.clone())
            .await
            .map_err(|error| StoreError(error.to_string()))
    }
}

#[async_trait]
impl Store for Valkey {
    async fn get(&self, key: &str) -> Result<Option<Vec<u8>>, StoreError> {
        self.run_or_reconnect(redis::cmd("GET").arg(key)).await
    }

    async fn put(&self, key: &str, value: Vec<u8>, ttl: Duration) -> Result<(), StoreError> {
        self.run(
            redis::cmd("SET").arg(key).arg(value).arg("PX").arg((ttl.as_millis() as u64).max(1)),
        )
        .await
    }

    async fn reserve(
        &self,
        key: &str,
        tokens: u64,
        budget: Budget,
    ) -> Result<Reservation, StoreError> {
        let mut command = redis::cmd("EVAL");
        command
            .arg(include_str!("reserve.lua"))
            .arg(1)
            .arg(key)
            .arg((tokens, budget.tokens))
            .arg(budget.milliseconds());
        Ok(match self.run_or_reconnect(&command).await? {
            (0, wait) => Reservation::Refused { retry_after: Duration::from_millis(wait) },
            (slot, used) => Reservation::Granted { slot, used },
        })
    }

    async fn settle(&self, key: &str, slot: u64, change: i64) -> Result<(), StoreError> {
        self.run(redis::cmd("EVAL").arg(SETTLE).arg(1).arg(key).arg(slot).arg(change)).await
    }
}
