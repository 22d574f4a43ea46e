//! The values of a Kubernetes `Secret`, whatever their names.
//!
//! Its `kind` may stand far from its `data`, before or after it. So this reads whole messages, and
//! no answers.

use std::collections::HashSet;
use std::ops::Range;

use baluster_sdk::{Kind, Segment, View};

use crate::formats::Alphabet;
use crate::value;

pub(crate) const RULE: &str = "kubernetes-secret";

/// The messages whose JSON, given to plugins value by value, describes a `Secret`.
pub(crate) fn messages(segments: &[Segment]) -> HashSet<(Option<u32>, Kind)> {
    let is_kind = |it: &&Segment| {
        it.key.as_deref() == Some("kind") && matches!(&*it.text, "Secret" | "SecretList")
    };
    segments.iter().filter(is_kind).map(|it| (it.message, it.kind)).collect()
}

pub(crate) fn find(
    segment: &Segment,
    messages: &HashSet<(Option<u32>, Kind)>,
) -> Vec<Range<usize>> {
    let section = segment.path.as_deref().and_then(|path| path.rsplit('/').nth(1));
    if messages.contains(&(segment.message, segment.kind))
        && section.is_some_and(|section| holds(section, &segment.text))
    {
        return Vec::from_iter(Some(0..segment.text.len()));
    }
    if !segment.text.contains("Secret") {
        return Vec::new();
    }
    let (view, mut found) = (View::new(&segment.text), Vec::new());
    for document in view.text().split("\n---").filter(|document| is_secret(document)) {
        for value in in_yaml(document).into_iter().chain(in_json(document)) {
            let start = value.as_ptr().addr() - view.text().as_ptr().addr();
            found.push(view.original(start..start + value.len()));
        }
    }
    found
}

fn is_secret(document: &str) -> bool {
    document.match_indices("Secret").any(|(at, word)| {
        let ends = !document[at + word.len()..]
            .trim_start_matches("List")
            .starts_with(char::is_alphanumeric);
        ends && document[..at].trim_end_matches([' ', '"', '\'', ':']).ends_with("kind")
    })
}

/// Whether a value of this section is worth masking.
fn holds(section: &str, value: &str) -> bool {
    let is_encoded =
        || value.len().is_multiple_of(4) && value.chars().all(|c| Alphabet::Base64.has(c));
    let is_filled = value.len() >= 4 && !value::is_stand_in(value);
    is_filled && (section == "stringData" || section == "data" && is_encoded())
}

fn in_yaml(document: &str) -> Vec<&str> {
    let (mut values, mut section, mut block) = (Vec::new(), None, None);
    for line in document.lines().filter(|line| !line.trim().is_empty()) {
        let entry = line.trim_start_matches([' ', '-']).trim_end();
        let depth = line.len() - line.trim_start_matches([' ', '-']).len();
        section = section.filter(|(_, outer)| depth > *outer);
        block = block.filter(|outer| depth > *outer);
        let Some((name, _)) = section else {
            if let Some((name, pairs)) = entry.split_once(": {") {
                let inline =
                    pairs.trim_end_matches('}').split(',').filter_map(|pair| pair.split_once(": "));
                values.extend(
                    inline
                        .map(|(_, value)| scalar(value.trim()))
                        .filter(|value| holds(name, value)),
                );
            }
            section = entry
                .strip_suffix(':')
                .filter(|name| matches!(*name, "data" | "stringData"))
                .map(|name| (name, depth));
            continue;
        };
        let value = if block.is_some() {
            line.trim()
        } else {
            entry.split_once(": ").map_or("", |(_, value)| value.trim())
        };
        if matches!(value, "|" | "|-" | ">" | ">-") {
            block = Some(depth);
        }
        let value = if block.is_some() { value } else { scalar(value) };
        values.extend(Some(value).filter(|value| holds(name, value)));
    }
    values
}

/// A value without its quotes, or a comment after it.
fn scalar(value: &str) -> &str {
    let plain = value.split(" #").next().unwrap_or(value).trim_end();
    let quoted = |quote: char| {
        let rest = value.strip_prefix(quote)?;
        Some(rest.split_once(&format!("{quote} #")).or_else(|| rest.rsplit_once(quote))?.0)
    };
    quoted('"').or_else(|| quoted('\'')).unwrap_or(plain)
}

/// This also finds the copy that `kubectl apply` keeps in an annotation.
fn in_json(document: &str) -> Vec<&str> {
    let mut values = Vec::new();
    for section in ["data", "stringData"] {
        for rest in document.split(&format!("\"{section}\":")).skip(1) {
            let object =
                rest.trim_start().strip_prefix('{').and_then(|rest| rest.split('}').next());
            // Every second string is a value.
            let strings = object.unwrap_or_default().split('"').skip(3).step_by(4);
            values.extend(strings.filter(|value| holds(section, value)));
        }
    }
    values
}
