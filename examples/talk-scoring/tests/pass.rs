//! Scores and passes, with answers written for the purpose.

#[path = "support/service.rs"]
mod service;

use std::sync::Arc;

use baluster::Answer;
use baluster_testing::Replay;
use serde_json::json;
use talk_scoring::{ModelScorer, Proposal, Scorer, run_pass};

fn review([relevance, others]: [i32; 2], penalty: f64) -> Answer {
    let marks = json!({"relevance": relevance, "depth": others, "clarity": others, "originality": others, "usefulness": others, "experience": others});
    Answer::from_text(
        json!({"marks": marks, "penalty": penalty, "reasoning": "Because."}).to_string(),
    )
}

fn proposals() -> Vec<Proposal> {
    serde_json::from_str(include_str!("../corpus/proposals.json")).unwrap()
}

#[tokio::test]
async fn the_overall_is_weighted_penalised_and_clamped() {
    let score = async |answer| {
        ModelScorer(Arc::new(Replay::new([answer]).unwrap())).score(&proposals()[0]).await
    };
    for (marks, penalty, overall) in
        [([10, 2], 0.0, 4.0), ([99, -5], 0.0, 3.25), ([8, 8], 0.5, 4.0), ([10, 10], 1.0, 1.0)]
    {
        let score = score(review(marks, penalty)).await.unwrap();
        assert_eq!((score.overall, &*score.model), (overall, "smollm2"));
        assert_eq!(score.prompt_version, talk_scoring::prompt().identity().version);
    }
    assert!(score(review([5, 5], 0.3)).await.unwrap_err().contains("penalty"));
}

#[tokio::test]
async fn a_pass_tries_three_times_at_most_and_resumes_without_paying_twice() {
    let (folder, proposals, broken) =
        (tempfile::tempdir().unwrap(), proposals(), Answer::from_text("no"));
    let replay =
        Replay::new([broken.clone(), broken.clone(), broken, review([5, 5], 0.0)]).unwrap();
    let (scorer, scores) =
        (ModelScorer(Arc::new(replay.clone())), folder.path().join("scores.jsonl"));
    let attempts = run_pass(&scorer, &proposals[..2], &scores).await.unwrap();
    assert_eq!(
        attempts.iter().map(|attempt| attempt.result.is_ok()).collect::<Vec<_>>(),
        [false, false, false, true]
    );
    assert_eq!(run_pass(&scorer, &proposals[..3], &scores).await.unwrap()[..4], attempts);
    assert_eq!(replay.sent().len(), 5);

    let running = std::fs::File::open(&scores).unwrap();
    running.lock().unwrap();
    assert_eq!(
        run_pass(&scorer, &proposals, &scores).await.unwrap_err().to_string(),
        "another pass is running"
    );
}
