mod formats;
mod generated;
mod national_ids;
mod settings;
mod streams;
mod structure;

use baluster_sdk::{Call, Plugin, Redactor, Segment, apply};
use serde_json::{Value, json};

use crate::Pii;

fn configured(settings: Value) -> Pii {
    Pii::configure(serde_json::from_value(settings).unwrap()).unwrap()
}

fn every_kind() -> Pii {
    configured(json!({"kinds": ["email", "phone", "card", "iban", "ssn", "ip"], "answers": true}))
}

fn masked_segment(pii: &Pii, segment: Segment) -> String {
    apply(&segment.text, &pii.redact(&Call::default(), std::slice::from_ref(&segment)).unwrap())
}

fn masked(pii: &Pii, text: &str) -> String {
    masked_segment(pii, Segment::user(text))
}

/// Checks that what stands between `«` and `»` is masked as `kind`, and that nothing else changes.
#[track_caller]
fn assert_masks<T: AsRef<str>>(kind: &str, marked: impl IntoIterator<Item = T>) {
    let (pii, placeholder) = (every_kind(), format!("[redacted-{kind}]"));
    let wrong = |marked: T| {
        let parts = marked.as_ref().split(['«', '»']).enumerate();
        let expected: String =
            parts.map(|(at, part)| if at % 2 == 0 { part } else { &placeholder }).collect();
        let actual = masked(&pii, &marked.as_ref().replace(['«', '»'], ""));
        (actual != expected).then(|| format!("{:?} became {actual:?}", marked.as_ref()))
    };
    let wrong: Vec<String> = marked.into_iter().filter_map(wrong).collect();
    assert!(wrong.is_empty(), "{} wrong:\n{}", wrong.len(), wrong.join("\n"));
}
