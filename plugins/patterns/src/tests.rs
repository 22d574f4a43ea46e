use baluster_sdk::apply;
use baluster_sdk::testing::{cut, stream};
use serde_json::{Value, json};

use super::*;

fn configure(rules: Value) -> Result<OwnPatterns, Faults> {
    OwnPatterns::configure(
        serde_json::from_value(json!({"rules": rules, "answers": true})).unwrap(),
    )
}

#[test]
fn rules_mask_requests_and_streams_alike_and_overlapping_matches_leave_nothing() {
    let plugin = configure(json!([
        {"name": "badge", "regex": r"\bST-\d{5}\b"},
        {"name": "long", "regex": r"\d{5} extra"},
        {"name": "project", "words": ["Night Jar", "heron"]},
        {"name": "stop", "words": ["launch code"], "action": "block"},
    ]));
    let plugin = plugin.unwrap();
    let text =
        "ST-\x1b[1m40417\x1b[0m, ST-40417 extra, ST%2D40417 night\njar, herons, launch HERON.";
    let wanted = "[redacted-badge]\x1b[0m, [redacted-badge], [redacted-badge] [redacted-project], herons, launch [redacted-project].";
    assert_eq!(
        apply(text, &plugin.redact(&Call::default(), &[Segment::user(text)]).unwrap()),
        wanted
    );

    let check =
        |piece: &Piece| plugin.check_answer(&Call::default(), std::slice::from_ref(piece)).unwrap();
    for size in 1..20 {
        assert_eq!(stream(cut(text, || size), check).text, wanted);
        let blocked = stream(cut("The Launch  code is 4", || size), check);
        assert_eq!(blocked.verdict, Verdict::block("stop", "the answer matches stop"));
        assert!("The ".starts_with(&blocked.text));
    }
    let verdict = plugin.check_request(&Call::default(), &[Segment::user("launch code")]).unwrap();
    assert_eq!(verdict, Verdict::block("stop", "the request matches stop"));
}

#[test]
fn every_bad_rule_is_named() {
    let rules = json!([
        {"name": "a b", "regex": "x*"},
        {"name": "none"},
        {"name": "lists", "words": ["x".repeat(300)], "words_file": "gone.txt"},
        {"name": "quoted", "regex": "\u{8}x"},
    ]);
    let faults = configure(rules).err().unwrap().to_string();
    let keys = Vec::from_iter(faults.lines().filter_map(|fault| fault.split(':').next()));
    assert_eq!(
        keys,
        [
            "rules[0].name",
            "rules[0].regex",
            "rules[1]",
            "rules[2].words",
            "rules[2].words_file",
            "rules[3].regex"
        ]
    );
}
