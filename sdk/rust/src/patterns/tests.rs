use super::*;
use crate::apply;

fn pending(context: &str, text: &str) -> Piece {
    Piece { context: context.into(), more_follows: true, ..Piece::whole(text) }
}

fn streamed(patterns: &Patterns, fragments: &[String]) -> String {
    let (mut piece, mut released) = (pending("", ""), String::new());
    for (index, fragment) in fragments.iter().enumerate() {
        piece.segment.text.push_str(fragment);
        piece.more_follows = index + 1 < fragments.len();
        let review = patterns.redact_answer([&piece], "#");
        let cut = review.holds.first().map_or(piece.segment.text.len(), |hold| hold.1);
        let settled: String = piece.segment.text.drain(..cut).collect();
        released += &apply(&settled, &review.edits);
        piece.context += &settled;
    }
    released
}

#[test]
fn any_cutting_gives_the_result_of_the_whole_text() {
    let atoms = [
        "a", "b", "é", " ", ".", r"\b", r"\B", "^", "$", "(?m:^)", "(?m:$)", "a+", "b*", "[ab]+?",
        "(a|ab)", "(ab|a)", r"\w{2}", r"\s", "(?s:.*?)", "a?",
    ];
    let mut rng = fastrand::Rng::with_seed(1);
    let mut tried = 0;
    while tried < 30 {
        let count = rng.usize(1..3);
        let mut pattern = || (0..rng.usize(1..5)).map(|_| rng.choice(atoms).unwrap()).collect();
        let sources: Vec<String> = (0..count).map(|_| pattern()).collect();
        let Ok(patterns) = Patterns::new(sources.iter().map(|source| ("rule", source))) else {
            continue;
        };
        tried += 1;
        for _ in 0..30 {
            let count = rng.usize(1..8);
            let mut fragment = || {
                (0..rng.usize(..4))
                    .map(|_| rng.choice(['a', 'b', 'é', ' ', '\n']).unwrap())
                    .collect()
            };
            let fragments: Vec<String> = (0..count).map(|_| fragment()).collect();
            let text = fragments.concat();
            let whole = apply(&text, &patterns.redact([&Segment::user(&text)], "#"));
            assert_eq!(streamed(&patterns, &fragments), whole, "{sources:?} on {fragments:?}");
        }
    }
}

#[test]
fn only_a_possible_match_is_held() {
    let patterns = Patterns::new([("word", r"\bsecret\b"), ("block", "(?s)<.*?>")]).unwrap();
    let held =
        |context, text: &'static str| &text[patterns.scan(&pending(context, text)).hold_from..];
    assert_eq!(held("", "nothing here"), "");
    assert_eq!(held("", "a sec"), "sec");
    assert_eq!(held("", "a secret"), "secret");
    assert_eq!(held("top", "secret"), "");
    assert_eq!(held("", "a <b> and c"), "");
}

#[test]
fn a_match_that_later_text_could_undo_does_not_block() {
    let patterns = Patterns::new([("word", r"\bsecret\b")]).unwrap();
    assert_eq!(patterns.block_answer([&pending("", "secret")]).verdict, Verdict::Allow);
    assert_eq!(patterns.block_answer([&pending("", "secret ")]).verdict, blocked("answer", "word"));
}

#[test]
fn every_bad_pattern_is_named() {
    let faults = Patterns::new([("a", " "), ("b", "ok"), ("c", "("), ("d", "x*")]).unwrap_err();
    let keys: Vec<&str> = faults.0.iter().map(|fault| &fault[..1]).collect();
    assert_eq!(keys, ["a", "c", "d"]);
}
