use super::*;
use crate::apply;
use crate::testing::{cut, stream};

fn pending(context: &str, text: &str) -> Piece {
    Piece { context: context.into(), more_follows: true, ..Piece::whole(text) }
}

#[test]
fn any_cutting_gives_the_result_of_the_whole_text() {
    let atoms = r"a b é \x20 . \b \B (?-u:\b) \< \> ^ $ (?m:^) (?m:$) (?Rm:$) a+ b* [ab]+? (a|ab) (ab|a) [aé]{2} \s (?s:.*?) a?";
    let atoms: Vec<&str> = atoms.split(' ').collect();
    let mut rng = fastrand::Rng::with_seed(1);
    for _ in 0..400 {
        let count = rng.usize(1..3);
        let mut pattern =
            || (0..rng.usize(1..5)).map(|_| atoms[rng.usize(..atoms.len())]).collect();
        let sources: Vec<String> = (0..count).map(|_| pattern()).collect();
        let Ok(patterns) = Patterns::new(sources.iter().map(|source| ("rule", source))) else {
            continue;
        };
        // The long text outgrows the context.
        for length in (0..20).chain([300]) {
            let letter = |_| rng.choice(['a', 'b', 'é', ' ', '\n', '\r']).unwrap();
            let text: String = (0..length).map(letter).collect();
            let fragments = cut(&text, || rng.usize(1..6));
            let case = format!("{sources:?} on {fragments:?}");

            let whole = apply(&text, &patterns.redact([&Segment::user(&text)], "#"));
            let edited = stream(fragments.clone(), |piece| patterns.redact_answer([piece], "#"));
            assert_eq!(edited.text, whole, "{case}");

            let guarded = stream(fragments, |piece| patterns.block_answer([piece]));
            match patterns.find(&text).next() {
                Some(first) => {
                    assert_eq!(guarded.verdict, blocked("answer", "rule"), "{case}");
                    assert!(guarded.text.len() <= first.range.start, "{case}");
                }
                None => {
                    assert_eq!((guarded.verdict, &guarded.text), (Verdict::Allow, &text), "{case}")
                }
            }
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
