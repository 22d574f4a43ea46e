//! Replay, recordings, the golden runner and pins.

use std::fs;

use baluster::{Answer, Client, Event, Prompt, Request};
use baluster_testing::*;
use futures_util::TryStreamExt;

use crate::support::*;

fn answers(texts: &[&str]) -> Vec<Answer> {
    texts.iter().map(|text| Answer::from_text(*text)).collect()
}

#[tokio::test]
async fn a_replay_answers_in_order_repeats_the_last_and_keeps_what_it_was_sent() {
    assert!(Replay::new([]).is_err());
    let replay = Replay::new(answers(&["one", "two words"])).unwrap();
    assert_eq!(replay.complete(&Request::user("a")).await.unwrap().text(), "one");
    for _ in 0..2 {
        let events: Vec<_> =
            replay.stream(&Request::user("b")).await.unwrap().try_collect().await.unwrap();
        assert_eq!(
            events,
            [
                Event::Text("two ".into()),
                Event::Text("words".into()),
                Event::Done(Answer::from_text("two words"))
            ]
        );
    }
    assert_eq!(replay.sent(), ["a", "b", "b"].map(Request::user));
}

#[tokio::test(flavor = "multi_thread")]
async fn concurrent_calls_each_get_their_own_recording() {
    let replay = Replay::new((0..50).map(|number| Answer::from_text(number.to_string()))).unwrap();
    let calls = (0..50).map(|_| replay.clone()).map(|replay| {
        tokio::spawn(async move { replay.complete(&Request::default()).await.unwrap().text() })
    });
    let texts: std::collections::HashSet<_> =
        futures_util::future::try_join_all(calls).await.unwrap().into_iter().collect();
    assert_eq!(texts.len(), 50);
}

/// A recording in format 1. Every later release must read it.
const FORMAT_1: &str = r#"{
  "format": 1,
  "answer": {
    "model": "m-1",
    "parts": [
      {
        "type": "text",
        "text": "ok"
      }
    ],
    "finish": "stop",
    "usage": {
      "input_tokens": 11,
      "output_tokens": 7
    }
  }
}
"#;

#[tokio::test]
async fn a_recording_is_the_same_from_either_vendor_and_has_a_format_version() {
    let rig = Setup::with_pii().start().await;
    let path = rig.path("recording.json");
    let mut answer =
        Recorder::new(rig.models()[0].clone(), &path).complete(&Request::user("hi")).await.unwrap();
    assert_eq!(fs::read_to_string(&path).unwrap(), FORMAT_1);
    fs::remove_file(&path).unwrap();
    let events =
        Recorder::new(rig.models()[1].clone(), &path).stream(&Request::user("hi")).await.unwrap();
    events.try_collect::<Vec<_>>().await.unwrap();
    assert_eq!(fs::read_to_string(&path).unwrap(), FORMAT_1);

    fs::write(&path, format!("\u{feff}{}", FORMAT_1.replace('\n', "\r\n"))).unwrap();
    answer.adjustments.clear();
    assert_eq!(read_recording(&path).unwrap(), answer);
    fs::write(&path, r#"{"format": 3, "answer": 5}"#).unwrap();
    assert_has(read_recording(&path).unwrap_err().to_string(), &["format 3", "upgrade"]);
    fs::write(&path, Api::Chat.answer(&[]).to_string()).unwrap();
    assert_has(read_recording(&path).unwrap_err().to_string(), &["is not a recording"]);
}

#[tokio::test]
async fn the_golden_runner_reports_every_failure_together() {
    let check = async |trial: Trial<'_, &str>| {
        let text = trial.client.complete(&Request::user("q")).await.unwrap().text();
        assert!(
            trial.replay.is_none_or(|replay| replay.sent() == [Request::user("q")]),
            "each case has a fresh client"
        );
        if text == trial.case.data { Ok(()) } else { Err(format!("got {text}")) }
    };
    let cases = [("a", &["no"][..]), ("b", &["yes"]), ("c", &["nope"]), ("d", &[])];
    let golden = Golden::new(cases.map(|(name, texts)| Case::new(name, "yes", answers(texts))));
    assert_eq!(
        golden.replay(check).await.unwrap_err().problems(),
        ["a: got no", "c: got nope", "d: a replay needs at least one recording"]
    );
    assert_has(Golden::new([]).replay(check).await.unwrap_err().to_string(), &["empty"]);
    assert_eq!(golden.live(None::<Replay>, check).await, Ok(Live::Skipped));
    assert_eq!(golden.live(Replay::new(answers(&["yes"])).ok(), check).await, Ok(Live::Passed));
}

#[test]
fn a_pin_is_added_once_and_never_changed() {
    let folder = tempfile::tempdir().unwrap();
    let pins = || Pins::read(folder.path().join("pins.json")).unwrap();
    let [first, edited, raised] = [("1", "a"), ("1", "b"), ("2", "b")]
        .map(|(version, system)| [Pin::of_prompt(&Prompt::new("p", version, "m", system))]);
    assert_has(pins().check(&[]).unwrap_err().to_string(), &["no prompt contract"]);
    assert_has(
        pins().check(&first).unwrap_err().to_string(),
        &[&format!("\"p@1\": \"{}\"", sha256("p|1|m|a"))],
    );
    assert_eq!(pins().add_missing(&first).unwrap().len(), 1);
    for failure in [pins().check(&edited).unwrap_err(), pins().add_missing(&edited).unwrap_err()] {
        assert_has(
            failure.to_string(),
            &[&sha256("p|1|m|a"), &sha256("p|1|m|b"), "raise its version"],
        );
    }
    pins().add_missing(&raised).unwrap();
    pins().check(&[first, raised].concat()).unwrap();
}

#[test]
fn a_request_pin_changes_with_the_text_or_the_schema() {
    let pin = |request| Pin::of_request(&Prompt::new("p", "1", "m", "s"), &request);
    assert_eq!(pin(Request::user("a")), pin(Request::user("a")));
    assert_ne!(pin(Request::user("a")), pin(Request::user("b")));
    assert_ne!(pin(Request::user("a")), pin(Request::user("a").schema(json!({}))));
}
