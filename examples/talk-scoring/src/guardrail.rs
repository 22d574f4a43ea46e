//! The example's own guardrail.

use async_trait::async_trait;
use baluster::PluginFault;
use baluster::hooks::{AnswerGuardrail, CallInfo, Piece, Reading, Review, Verdict};

/// The committee reads the model's reasoning, so a proposal must not get a link into it.
pub struct NoLinks;

#[async_trait]
impl AnswerGuardrail for NoLinks {
    fn reading(&self) -> Reading {
        Reading::Whole
    }

    async fn check_answer(
        &self,
        _: &CallInfo,
        pieces: &[Piece<'_>],
    ) -> Result<Review, PluginFault> {
        let has_link = |piece: &Piece<'_>| {
            // JSON may escape a slash.
            let text = piece.segment.text.to_lowercase().replace('\\', "");
            ["://", "www.", "]("].iter().any(|mark| text.contains(mark))
        };
        let mut review = Review::default();
        if pieces.iter().any(has_link) {
            review.verdict = Verdict::block("link", "a review may hold no link");
        }
        Ok(review)
    }
}
