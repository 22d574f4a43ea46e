//! Restorable masks. A value becomes `[rule-tag]`, where the tag is a keyed hash of the owner and
//! the value, and so the same on every turn and replica.

mod spelling;
mod strays;

use std::collections::HashMap;
use std::ops::Range;
use std::sync::{Arc, PoisonError, RwLock, RwLockReadGuard};

use aho_corasick::{AhoCorasick, MatchKind};
use baluster_chat::api::{Origin, Passage};
use baluster_chat::hooks::{Edit, Kind, Segment};
use baluster_chat::json::{Splice, Text};
use baluster_chat::{Error, ToolCall};
use hmac::{Hmac, KeyInit, Mac};
use secrecy::{ExposeSecret, SecretString};
use sha2::Sha256;

pub(crate) use self::spelling::is_placeholder;
use self::spelling::{Placeholders, Tag};
pub(crate) use self::strays::LONGEST_STRAY;
use crate::copies::runs;
use crate::text::edits::{splices, too_many};
use crate::text::{Editor, Texts, is_main_answer};

/// The placeholders of one session, or of all the sessions of one user.
#[derive(Clone, Default)]
pub(crate) struct SharedPlaceholders(Arc<RwLock<Placeholders>>);

impl SharedPlaceholders {
    pub(crate) fn bytes(&self) -> usize {
        self.read().bytes
    }

    fn add(&self, name: &str, tag: Tag, value: String) {
        self.0.write().unwrap_or_else(PoisonError::into_inner).add(name, tag, value);
    }

    fn read(&self) -> RwLockReadGuard<'_, Placeholders> {
        self.0.read().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Makes placeholders, and puts back the values that they stand for.
pub struct Masks {
    placeholders: SharedPlaceholders,
    /// Gets the new placeholders too, and is not restored from.
    copy: Option<SharedPlaceholders>,
    key: Option<SecretString>,
    /// Tags differ between owners.
    owner: Vec<u8>,
    /// The placeholder of each run that this session has masked.
    made: HashMap<String, String>,
}

impl Masks {
    pub(crate) fn new(
        key: Option<SecretString>,
        owner: Vec<u8>,
        placeholders: SharedPlaceholders,
        copy: Option<SharedPlaceholders>,
    ) -> Self {
        Self { placeholders, copy, key, owner, made: HashMap::new() }
    }

    /// Puts the real values back in a text. A placeholder of any other session stays as it is.
    pub fn restore(&self, text: &str) -> String {
        Splice::apply(text, &splices(&self.scan(0, text, false, false).0))
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.placeholders.read().is_empty()
    }

    /// Adds one edit to `masks` for each of the [runs] that `edit` covers in `text`, with a
    /// placeholder named after `rule`. Says whether any run is new to this session.
    pub(crate) fn mask(
        &mut self,
        text: &str,
        edit: &Edit,
        rule: &str,
        masks: &mut Vec<Edit>,
    ) -> bool {
        let known = self.made.len();
        for run in runs(&text[edit.range.clone()]) {
            let range = edit.range.start + run.start..edit.range.start + run.end;
            let placeholder = match self.made.get(&text[range.clone()]) {
                Some(placeholder) => placeholder.clone(),
                None => self.make(&text[range.clone()], rule),
            };
            masks.push(Edit::new(edit.segment, range, &edit.rule, placeholder));
        }
        self.made.len() > known
    }

    /// Makes the placeholder that an earlier session of this owner has given a run.
    pub(crate) fn make_again(&mut self, run: &str, placeholder: &str) {
        if !self.made.contains_key(run) {
            self.make(run, spelling::name_in(placeholder));
        }
    }

    fn make(&mut self, run: &str, rule: &str) -> String {
        let name = rule.replace('[', "-").replace(']', "");
        let tag = self.tag(run);
        // An earlier redactor's placeholder may lie inside this run.
        let value = self.restore(run);
        if let Some(copy) = &self.copy {
            copy.add(&name, tag, value.clone());
        }
        self.placeholders.add(&name, tag, value);
        let placeholder = spelling::spell(&name, &tag);
        self.made.insert(run.into(), placeholder.clone());
        placeholder
    }

    fn tag(&self, run: &str) -> Tag {
        let key = self.key.as_ref().expect("a policy that restores has a key");
        let mut mac = <Hmac<Sha256> as KeyInit>::new_from_slice(key.expose_secret().as_bytes())
            .expect("HMAC takes a key of any length");
        mac.update(&(self.owner.len() as u64).to_le_bytes());
        mac.update(&self.owner);
        mac.update(run.as_bytes());
        let hash = mac.finalize().into_bytes();
        std::array::from_fn(|at| {
            b'a' + (u16::from_le_bytes([hash[2 * at], hash[2 * at + 1]]) % 26) as u8
        })
    }

    /// The edits that put the real values back.
    pub(crate) fn restorations(&self, segments: &[Segment<'_>], answer_is_json: bool) -> Vec<Edit> {
        let restorations = |(index, segment): (usize, &Segment<'_>)| match segment.kind {
            Kind::SignedReasoning => Vec::new(),
            _ => self.scan(index, segment.text, answer_is_json && is_main(segment), false).0,
        };
        segments.iter().enumerate().flat_map(restorations).collect()
    }

    /// The tags that are left in a restored text, because no value is known for them.
    pub(crate) fn strays(&self, text: &str, more_follows: bool) -> Vec<Range<usize>> {
        strays::find(&self.placeholders.read(), text, more_follows)
    }

    /// A call with its restored values masked again.
    pub(crate) fn conceal(&self, call: &ToolCall) -> Result<ToolCall, Error> {
        let arguments = Passage::new(Origin::ANSWER.of(Kind::ToolArguments), &*call.arguments);
        let mut texts = Texts::new(vec![arguments], false)?;
        let table = self.placeholders.read();
        let (placeholders, values): (Vec<_>, Vec<_>) = table.iter().unzip();
        let search = AhoCorasick::builder().match_kind(MatchKind::LeftmostLongest).build(values);
        let search = search.map_err(|_| too_many())?;
        let mut edits = Vec::new();
        for (index, segment) in texts.segments().iter().enumerate() {
            let found = search.find_iter(segment.text);
            edits.extend(
                found.map(|it| Edit::new(index, it.range(), "", &placeholders[it.pattern()])),
            );
        }
        texts.apply(&texts.align(edits), Editor::Masks);
        Ok(ToolCall::new(&call.id, &call.name, texts.first().map_or("", |passage| &passage.text)))
    }

    /// Restores and takes what can be released of a streamed text, which is all but the start of a
    /// placeholder at its end. `like` has the text's role, kind and key.
    pub(crate) fn release(
        &self,
        like: &Segment<'_>,
        pending: &mut String,
        answer_is_json: bool,
        more_follows: bool,
    ) -> String {
        if like.kind == Kind::SignedReasoning {
            return std::mem::take(pending);
        }
        let (edits, settled) = self.scan(0, pending, answer_is_json && is_main(like), more_follows);
        Splice::apply(pending.drain(..settled).as_str(), &splices(&edits))
    }

    /// The restorations in one text, and how much of it is settled.
    fn scan(
        &self,
        segment: usize,
        text: &str,
        escaped: bool,
        more_follows: bool,
    ) -> (Vec<Edit>, usize) {
        let table = self.placeholders.read();
        let scan = table.scan(text, more_follows);
        let edits = scan.found.into_iter().map(|(range, value)| {
            let value = Text::from(value);
            Edit::new(segment, range, "", if escaped { value.spelling() } else { &value })
        });
        (edits.collect(), scan.settled)
    }
}

/// Whether this is the text that a request for a JSON answer is about.
fn is_main(segment: &Segment<'_>) -> bool {
    is_main_answer(Origin::new(segment.role, segment.kind), segment.key.is_some())
}
