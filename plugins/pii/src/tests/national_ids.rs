//! `national_ids.tsv` has a cue and a made-up number on each line. python-stdnum accepts each
//! number, for the schemes that it knows, and the rest are their issuers' own examples.

use baluster_sdk::testing::{cut, stream};
use baluster_sdk::{AnswerGuardrail, Call};
use serde_json::json;

use super::{configured, masked};

const MASK: &str = "[redacted-national_id]";

fn numbers() -> impl Iterator<Item = (&'static str, &'static str)> {
    include_str!("national_ids.tsv").lines().filter_map(|line| line.split_once('\t'))
}

#[test]
fn each_scheme_is_found_by_its_cue_its_column_and_on_a_stream() {
    let pii = configured(json!({"kinds": ["national_id"], "answers": true}));
    let check =
        |piece: &_| pii.check_answer(&Call::default(), std::slice::from_ref(piece)).unwrap();
    for (cue, number) in numbers() {
        let far = "x".repeat(300);
        for context in [format!("My {cue} is #, as of 2 May."), format!("note,{cue}\n{far},#\n")] {
            let (text, wanted) = (context.replace('#', number), context.replace('#', MASK));
            assert_eq!(masked(&pii, &text), wanted, "{number}");
            assert_eq!(stream(cut(&text, || 1), check).text, wanted, "{number}");
        }
    }
}

#[test]
fn a_wrong_check_digit_stays_and_so_do_plain_digits_with_no_cue() {
    let pii = configured(json!({"kinds": ["national_id"]}));
    for text in [
        "CPF 529.982.247-26",
        "NHS 943 476 5918",
        "DNI 12345678A",
        "order 9434765919",
        "QQ123456C",
        "cousin 046454286",
    ] {
        assert_eq!(masked(&pii, text), text);
    }
    for evident in
        ["529.982.247-25", "12345678Z", "AB 12 34 56 C", "11010519491231002X", "RSSMRA85T10A562S"]
    {
        assert_eq!(masked(&pii, &format!("See {evident} here")), format!("See {MASK} here"));
        assert!(!masked(&configured(json!({})), evident).contains(MASK), "it is off by default");
    }
}
