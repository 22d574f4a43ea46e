//! The store of a single process.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, LazyLock, Mutex, PoisonError};
use std::time::Duration;

use async_trait::async_trait;
use moka::sync::Cache;
use tokio::time::Instant;

use super::{Budget, Reservation, Store, StoreError};

type Values = Cache<String, (Instant, Arc<[u8]>)>;

pub(crate) struct Memory {
    /// Each with its time of expiry. Built on first use, since most commands cache nothing.
    values: LazyLock<Values, Box<dyn FnOnce() -> Values + Send>>,
    /// For each budget, the tokens that leave its window at each millisecond since `epoch`.
    charges: Mutex<HashMap<String, BTreeMap<u64, u64>>>,
    epoch: Instant,
}

impl Memory {
    pub(crate) fn new(max_bytes: usize, max_age: Duration) -> Self {
        let values = move || {
            let weigh = |key: &String, (_, value): &(Instant, Arc<[u8]>)| {
                u32::try_from(key.len() + value.len()).unwrap_or(u32::MAX)
            };
            Cache::builder()
                .max_capacity(max_bytes as u64)
                .time_to_live(max_age)
                .weigher(weigh)
                .build()
        };
        Self {
            values: LazyLock::new(Box::new(values)),
            charges: Mutex::default(),
            epoch: Instant::now(),
        }
    }
}

#[async_trait]
impl Store for Memory {
    async fn get(&self, key: &str) -> Result<Option<Vec<u8>>, StoreError> {
        Ok(self
            .values
            .get(key)
            .filter(|(expiry, _)| Instant::now() < *expiry)
            .map(|(_, value)| value.to_vec()))
    }

    async fn put(&self, key: &str, value: Vec<u8>, ttl: Duration) -> Result<(), StoreError> {
        self.values.insert(key.into(), (Instant::now() + ttl, value.into()));
        self.values.run_pending_tasks();
        Ok(())
    }

    async fn reserve(
        &self,
        key: &str,
        tokens: u64,
        budget: Budget,
    ) -> Result<Reservation, StoreError> {
        let (now, (window, step)) =
            (self.epoch.elapsed().as_millis() as u64, budget.milliseconds());
        let mut all = self.charges.lock().unwrap_or_else(PoisonError::into_inner);
        let charges = all.entry(key.into()).or_default();
        charges.retain(|expiry, _| *expiry > now);
        let used = charges.values().fold(tokens, |sum, charge| sum.saturating_add(*charge));
        if used <= budget.tokens {
            let slot = (now / step + 1) * step + window;
            *charges.entry(slot).or_default() += tokens;
            return Ok(Reservation::Granted { slot, used });
        }
        let mut left = used;
        let enough = charges.iter().find(|(_, charge)| {
            left = left.saturating_sub(**charge);
            left <= budget.tokens
        });
        Ok(Reservation::Refused {
            retry_after: Duration::from_millis(enough.map_or(window, |(expiry, _)| expiry - now)),
        })
    }

    async fn settle(&self, key: &str, slot: u64, change: i64) -> Result<(), StoreError> {
        let mut all = self.charges.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(charge) = all.get_mut(key).and_then(|charges| charges.get_mut(&slot)) {
            *charge = charge.saturating_add_signed(change);
        }
        Ok(())
    }
}
