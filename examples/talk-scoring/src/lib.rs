//! Scores conference proposals with a governed model.

mod guardrail;
mod model;
mod pass;
mod score;
mod service;

pub use guardrail::NoLinks;
pub use model::{MODEL, ModelScorer, prompt};
pub use pass::{Attempt, MAX_TRIES, run_pass};
pub use score::{Marks, Proposal, Score, Scorer, Speaker};
pub use service::Service;
