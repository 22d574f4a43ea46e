//! Restorable masks. A value becomes `[rule-tag]`, where the tag is a keyed hash of the caller and
//! the value: the same on every turn and replica, with nothing stored. This table lives for one call.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};
use std::ops::Bound;

use aho_corasick::{AhoCorasick, AhoCorasickKind};
use baluster_chat::api::Origin;
use baluster_chat::hooks::{Edit, Kind, Segment};
use baluster_chat::json::{Splice, Text};
use baluster_chat::{Error, Role};
use hmac::{Hmac, KeyInit, Mac};
use secrecy::{ExposeSecret, SecretString};
use sha2::Sha256;

use super::edits::{MAX_EDITS, splices};
use super::texts::is_main_answer;

/// Letters alone, so that no later redactor takes a tag for a number. Twelve carry 56 bits.
const TAG_LETTERS: usize = 12;
/// Brackets, the longest rule name, a dash and a tag.
const MAX_PLACEHOLDER: usize = 2 + 64 + 1 + TAG_LETTERS;

#[derive(Default)]
pub(super) struct Masks {
    /// From placeholder to value.
    values: BTreeMap<String, String>,
    /// The answer's text is a JSON document, so a value is escaped as it goes back in.
    pub(super) answer_is_json: bool,
}

/// A value, from where it was first found.
struct Found<'a> {
    value: &'a str,
    at: (usize, usize),
    rule: String,
    placeholder: String,
}

impl Masks {
    pub(super) fn is_empty(&self) -> bool {
        self.values.is_empty()
    }

    /// Turns a redactor's edits into masks, and adds one for each later occurrence of their values:
    /// a restored answer that comes back as history must give the same bytes, wherever the model put
    /// the value. Also returns the segments in which a value was first found.
    pub(super) fn mask(
        &mut self,
        key: &SecretString,
        caller: &str,
        segments: &[Segment<'_>],
        mut edits: Vec<Edit>,
    ) -> Result<(Vec<Edit>, Vec<usize>), Error> {
        let (mut found, mut known) = (Vec::<Found<'_>>::new(), HashMap::new());
        for edit in &mut edits {
            let value = &segments[edit.segment].text[edit.range.clone()];
            let index = *known.entry(value).or_insert_with(|| {
                let placeholder = placeholder(key, caller, &edit.rule, value);
                found.push(Found {
                    value,
                    at: (edit.segment, edit.range.start),
                    rule: edit.rule.clone(),
                    placeholder,
                });
                found.len() - 1
            });
            edit.replacement.clone_from(&found[index].placeholder);
        }
        for Found { value, placeholder, .. } in &found {
            // An earlier redactor's placeholder may lie inside this value.
            let value = Splice::apply(value, &splices(&self.restorations(0, value, false)));
            self.values.insert(placeholder.clone(), value);
        }
        let maskable = |segment: &Segment<'_>| {
            segment.kind != Kind::ToolDefinition && segment.role != Role::Instructions
        };
        let edits = add_occurrences(&found, segments, maskable, edits)?;
        Ok((edits, found.iter().map(|found| found.at.0).collect()))
    }

    /// The edits that put the real values back.
    pub(super) fn restore(&self, segments: &[Segment<'_>]) -> Vec<Edit> {
        let restorations = |(index, segment): (usize, &Segment<'_>)| match segment.kind {
            Kind::SignedReasoning => Vec::new(),
            _ => self.restorations(index, segment.text, self.is_json(segment)),
        };
        segments.iter().enumerate().flat_map(restorations).collect()
    }

    fn is_json(&self, segment: &Segment<'_>) -> bool {
        let origin = Origin::new(segment.role, segment.kind);
        self.answer_is_json && is_main_answer(origin, segment.key.is_some())
    }

    /// The edits that mask every value again.
    pub(super) fn conceal(&self, segments: &[Segment<'_>]) -> Result<Vec<Edit>, Error> {
        let found = self.values.iter().map(|(placeholder, value)| Found {
            value,
            at: (0, 0),
            rule: String::new(),
            placeholder: placeholder.clone(),
        });
        add_occurrences(&found.collect::<Vec<_>>(), segments, |_| true, Vec::new())
    }

    /// Restores and takes what can be released of a streamed text, which is all but the start of a
    /// placeholder at its end. `like` has the text's role, kind and key.
    pub(super) fn release(
        &self,
        like: &Segment<'_>,
        pending: &mut String,
        more_follows: bool,
    ) -> String {
        if like.kind == Kind::SignedReasoning {
            return std::mem::take(pending);
        }
        let started = memchr::memrchr(b'[', pending.as_bytes()).filter(|start| {
            let tail = &pending[*start..];
            let next =
                self.values.range::<str, _>((Bound::Excluded(tail), Bound::Unbounded)).next();
            more_follows && next.is_some_and(|(placeholder, _)| placeholder.starts_with(tail))
        });
        let held = pending.split_off(started.unwrap_or(pending.len()));
        let released = std::mem::replace(pending, held);
        Splice::apply(&released, &splices(&self.restorations(0, &released, self.is_json(like))))
    }

    fn restorations(&self, segment: usize, text: &str, escaped: bool) -> Vec<Edit> {
        let restoration = |start: usize| {
            let after = &text.as_bytes()[start + 1..text.len().min(start + MAX_PLACEHOLDER)];
            let end = start + 2 + memchr::memchr2(b']', b'[', after)?;
            let value = Text::from(self.values.get(&text[start..end])?.as_str());
            Some(Edit::new(
                segment,
                start..end,
                "",
                if escaped { value.spelling() } else { &value },
            ))
        };
        memchr::memchr_iter(b'[', text.as_bytes()).filter_map(restoration).collect()
    }
}

fn placeholder(key: &SecretString, caller: &str, rule: &str, value: &str) -> String {
    let mut mac = <Hmac<Sha256> as KeyInit>::new_from_slice(key.expose_secret().as_bytes())
        .expect("HMAC takes a key of any length");
    for part in [&(caller.len() as u64).to_le_bytes(), caller.as_bytes(), value.as_bytes()] {
        mac.update(part);
    }
    let hash = mac.finalize().into_bytes();
    let letter =
        |pair: &[u8]| char::from(b'a' + (u16::from_le_bytes([pair[0], pair[1]]) % 26) as u8);
    let tag: String = hash.chunks(2).take(TAG_LETTERS).map(letter).collect();
    format!("[{}-{tag}]", rule.replace('[', "-").replace(']', ""))
}

/// Adds an edit wherever a value occurs after it was first found, and no other edit is.
fn add_occurrences(
    found: &[Found<'_>],
    segments: &[Segment<'_>],
    maskable: impl Fn(&Segment<'_>) -> bool,
    edits: Vec<Edit>,
) -> Result<Vec<Edit>, Error> {
    if found.is_empty() {
        return Ok(edits);
    }
    let too_many = || {
        Error::TooLarge(format!(
            "the request holds more than {MAX_EDITS} values to mask; send fewer"
        ))
    };
    let searcher = AhoCorasick::builder()
        .kind(Some(AhoCorasickKind::ContiguousNFA))
        .build(found.iter().map(|found| found.value));
    let searcher = searcher.map_err(|_| too_many())?;
    let (mut all, mut edits, mut budget) =
        (Vec::new(), edits.into_iter().peekable(), 2 * MAX_EDITS);
    for (index, segment) in segments.iter().enumerate() {
        let mut matches = Vec::new();
        if segment.kind != Kind::SignedReasoning && maskable(segment) {
            // With the longest match alone, a value found in a new turn could hide one in an old turn.
            matches.extend(searcher.find_overlapping_iter(segment.text).take(budget + 1));
            budget = budget.checked_sub(matches.len()).ok_or_else(too_many)?;
            matches.retain(|hit| found[hit.pattern()].at <= (index, hit.start()));
            matches.sort_by_key(|hit| (hit.start(), Reverse(hit.end())));
        }
        let mut free_from = 0;
        for hit in matches {
            while let Some(edit) =
                edits.next_if(|edit| edit.segment == index && edit.range.start < hit.end())
            {
                free_from = edit.range.end;
                all.push(edit);
            }
            if hit.start() >= free_from {
                let Found { rule, placeholder, .. } = &found[hit.pattern()];
                all.push(Edit::new(index, hit.range(), rule, placeholder));
                free_from = hit.end();
            }
        }
        all.extend(std::iter::from_fn(|| edits.next_if(|edit| edit.segment == index)));
    }
    Ok(all)
}
