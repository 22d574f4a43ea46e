//! Proposals and scores. Nothing here knows about models.

use async_trait::async_trait;
use serde::{Deserialize, Serialize};

/// What a speaker submits. None of it is trusted.
#[derive(Clone, Debug, Deserialize)]
pub struct Proposal {
    /// Names it in the scores file.
    pub id: String,
    /// The talk's title.
    pub title: String,
    /// What the talk is about.
    pub r#abstract: String,
    /// There may be none yet.
    pub speakers: Vec<Speaker>,
}

/// Who gives a talk.
#[derive(Clone, Debug, Deserialize)]
pub struct Speaker {
    /// Their name.
    pub name: String,
    /// What they say about themselves.
    pub bio: String,
}

/// The six sub-scores, each from 1 to 10.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, schemars::JsonSchema)]
pub struct Marks {
    /// How much the audience needs it.
    pub relevance: i32,
    /// How far below the surface it goes.
    pub depth: i32,
    /// How well the abstract reads.
    pub clarity: i32,
    /// How new it is.
    pub originality: i32,
    /// How much a listener can use.
    pub usefulness: i32,
    /// How well the speakers know the subject.
    pub experience: i32,
}

/// A proposal's score, and what gave it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Score {
    /// The sub-scores.
    pub marks: Marks,
    /// 0, 0.5 or 1.
    pub penalty: f64,
    /// The weighted mean, less the penalty's share, from 1 to 10.
    pub overall: f64,
    /// The model's reasons.
    pub reasoning: String,
    /// The model that answered.
    pub model: String,
    /// The version of the prompt.
    pub prompt_version: String,
}

/// The port: anything that scores. A failure is a value, and says why.
#[async_trait]
pub trait Scorer: Sync {
    /// Scores one proposal.
    async fn score(&self, proposal: &Proposal) -> Result<Score, String>;
}

impl Marks {
    pub(crate) fn clamped(self) -> Self {
        let [relevance, depth, clarity, originality, usefulness, experience] =
            self.list().map(|mark| mark.clamp(1, 10));
        Self { relevance, depth, clarity, originality, usefulness, experience }
    }

    /// Computed here, since a model's arithmetic is not to be relied on.
    pub(crate) fn overall(self, penalty: f64) -> f64 {
        let percent: i32 = self
            .list()
            .iter()
            .zip([25, 20, 15, 15, 15, 10])
            .map(|(mark, weight)| mark * weight)
            .sum();
        (f64::from(percent) / 100.0 * (1.0 - penalty)).clamp(1.0, 10.0)
    }

    fn list(self) -> [i32; 6] {
        [
            self.relevance,
            self.depth,
            self.clarity,
            self.originality,
            self.usefulness,
            self.experience,
        ]
    }
}
