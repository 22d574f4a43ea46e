//! A stream gives the buffered result, however it is cut.

use baluster_sdk::testing::{Streamed, cut, stream};
use baluster_sdk::{AnswerGuardrail, Call};
use fastrand::Rng;

use super::formats::{CARDS, EMAILS, HARMLESS, IBANS, IPS, PHONES, SSNS};
use super::{every_kind, masked};
use crate::Pii;

const PROSE: &str = "The harbour authority opened its new terminal in 2019, after six years of \
    argument about the cost. Ferries now leave every 40 minutes, and the crossing takes about an \
    hour in good weather. Passengers who remember the old waiting room say that they miss its \
    stove, though not its queues. A second berth is planned, provided that the dredging ends on time.";

fn streamed<'f>(pii: &Pii, fragments: impl IntoIterator<Item = &'f str>) -> Streamed {
    stream(fragments, |piece| {
        pii.check_answer(&Call::default(), std::slice::from_ref(piece)).unwrap()
    })
}

/// Set `BALUSTER_TEST_CASES` for a longer run.
#[test]
fn any_cutting_gives_the_buffered_result() {
    let cases = std::env::var("BALUSTER_TEST_CASES").map_or(1_500, |cases| cases.parse().unwrap());
    let samples = [EMAILS, PHONES, CARDS, IBANS, SSNS, IPS, HARMLESS, &[PROSE]].concat();
    let samples: Vec<String> =
        samples.iter().map(|sample| sample.replace(['«', '»'], "")).collect();
    let glue =
        ["", "", " ", " ", "\n", "-", ".", ":", "@", "(", "+", "7", "é", "字", "\u{A0}", " phone "];
    let (pii, mut rng) = (every_kind(), Rng::with_seed(1));
    for _ in 0..cases {
        let mut text = String::new();
        for _ in 0..rng.usize(1..14) {
            let sample = &samples[rng.usize(..samples.len())];
            let [a, b] = [(); 2].map(|()| sample.ceil_char_boundary(rng.usize(..=sample.len())));
            let part = if rng.bool() { sample } else { &sample[a.min(b)..a.max(b)] };
            text += &part.repeat(if part.len() < 6 { rng.usize(1..60) } else { 1 });
            text += glue[rng.usize(..glue.len())];
        }
        let longest = [1, 4, 16, 200][rng.usize(..4)];
        let fragments = cut(&text, || rng.usize(1..=longest));
        assert_eq!(streamed(&pii, fragments.clone()).text, masked(&pii, &text), "{fragments:?}");
    }
}

#[test]
fn no_part_of_an_address_leaves_early() {
    let client = streamed(&every_kind(), ["Ask odile.f", "enwick@exam", "ple.org today"]);
    assert_eq!(client.text, "Ask [redacted-email] today");
    assert_eq!(client.held, ["odile.f", "odile.fenwick@exam", "today"].map(str::len));
}

#[test]
fn prose_is_held_back_by_a_word_at_most() {
    let mut held = streamed(&every_kind(), cut(PROSE, || 1)).held;
    held.sort_unstable();
    assert!(held[held.len() / 2] <= 4 && held[held.len() - 1] <= 16, "{held:?}");
}

/// A stream can only hold as much as one decision reads, so this also bounds the work at an offset.
#[test]
fn repetitive_text_is_never_held_for_long() {
    let pii = every_kind();
    for unit in [
        "a", "1", "1 ", "1.", "a.", "a@", "a@b.", "a-", ":", "1:", "(1)", "+", "字", "DE89 ", "\"a",
    ] {
        let text = unit.repeat(3_000 / unit.len());
        let most = streamed(&pii, cut(&text, || 100)).held.into_iter().max();
        assert!(most < Some(512), "{unit}: {most:?}");
    }
}
