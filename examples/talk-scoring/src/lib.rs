//! Scores conference proposals with a governed model.

mod model;
mod pass;
mod score;

pub use model::{MODEL, ModelScorer, prompt};
pub use pass::{Attempt, MAX_TRIES, run_pass};
pub use score::{Marks, Proposal, Score, Scorer, Speaker};
