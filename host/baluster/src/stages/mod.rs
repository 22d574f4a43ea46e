//! The pipeline. Each stage wraps the next, and [`assemble`] puts them in order.

mod bounds;
mod cache;
mod ending;
mod guardrails;
mod spend;
mod telemetry;
mod usage;

use std::sync::Arc;

use async_trait::async_trait;
use baluster_chat::wire::{Call, Provider, Reply};

pub(crate) use self::bounds::{Estimator, estimate_tokens};
use crate::boundary::Shared;
use crate::settings::ModelSettings;
use crate::{Error, Record};

#[async_trait]
pub(crate) trait Stage: Send + Sync {
    async fn send(&self, call: Call, record: &Record) -> Result<Reply, Error>;
}

/// Built from the inside out.
pub(crate) fn assemble(
    shared: &Shared,
    model: &Arc<ModelSettings>,
    provider: &Arc<dyn Provider>,
) -> Box<dyn Stage> {
    // Innermost, so that a span stands for one provider call and none for a cache hit.
    let inner = telemetry::Telemetry { provider: Arc::clone(provider) };
    // Inside the cache, so that a hit is free.
    let inner = spend::Spend { inner, cached_input_weight: model.cached_input_weight };
    // Inside the guardrails, so that it holds no unredacted request, and a hit is inspected again.
    let inner = cache::Cache {
        inner,
        store: shared.cache.clone().filter(|_| model.cache),
        model: Arc::clone(model),
    };
    // Inside the guardrails, so that a blocked request costs nothing and a blocked answer is metered.
    let inner = usage::Usage { inner };
    let inner = guardrails::Guardrails { inner, allow_tools: model.allow_tools };
    // Outermost, so that a forbidden call is never inspected and the deadline covers the plugins.
    Box::new(bounds::Bounds { inner, model: Arc::clone(model) })
}
