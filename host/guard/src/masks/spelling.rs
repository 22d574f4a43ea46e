//! Recognises a placeholder as a model may write it: in another letter case, in other brackets or
//! none, and with markdown's escapes.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::ops::Range;

use baluster_chat::hooks::is_rule_name;

/// Letters alone, so that no later redactor takes a tag for a number. Twelve carry 56 bits.
pub(super) const TAG_LETTERS: usize = 12;
pub(super) type Tag = [u8; TAG_LETTERS];

/// The first pair that fits is taken. Round brackets stay, since they belong to a call or to SQL.
const BRACKETS: [(&str, &str); 11] = [
    ("[", "]"),
    ("\\[", "\\]"),
    ("<", ">"),
    ("\\<", "\\>"),
    ("{{", "}}"),
    ("{", "}"),
    ("%5B", "%5D"),
    ("%5b", "%5d"),
    ("【", "】"),
    ("［", "］"),
    ("", ""),
];

/// Before one of these, square brackets belong to a markdown link.
const LINKS: [&str; 4] = ["(mailto:", "(tel:", "(http://", "(https://"];
/// A tag with one wrong letter keeps so many at its start or at its end.
const TAG_END: usize = 5;

/// Placeholders, and the values that they stand for.
#[derive(Default)]
pub(super) struct Placeholders {
    /// For each tag, the name that it was first given and its value.
    known: HashMap<Tag, (String, String)>,
    names: BTreeSet<String>,
    /// A bit for each ASCII character with which a name starts, in either case.
    initials: u128,
    /// The starts and ends of the tags.
    tag_ends: HashSet<[u8; TAG_END]>,
    /// About how much memory all this takes.
    pub(super) bytes: usize,
}

/// The placeholders in a text with their values, and where one may have begun at its end.
pub(super) struct Scan<'a> {
    pub(super) found: Vec<(Range<usize>, &'a str)>,
    pub(super) settled: usize,
}

pub(super) fn spell(name: &str, tag: &Tag) -> String {
    ["[", name, "-", &String::from_utf8_lossy(tag), "]"].concat()
}

/// The name that a placeholder was [spelled](spell) with.
pub(super) fn name_in(placeholder: &str) -> &str {
    placeholder.rsplit_once('-').map_or("", |(start, _)| start.trim_start_matches('['))
}

/// Whether a text is spelled as a placeholder is, whatever it stands for.
pub(crate) fn is_placeholder(text: &str) -> bool {
    let inside = text.strip_prefix('[').and_then(|it| it.strip_suffix(']'));
    let Some((name, tag)) = inside.and_then(|it| it.rsplit_once('-')) else { return false };
    let is_tag = tag.len() == TAG_LETTERS && tag.bytes().all(|it| it.is_ascii_lowercase());
    is_tag && is_rule_name(name)
}

fn fold(byte: u8) -> u8 {
    if byte == b'_' { b'-' } else { byte.to_ascii_lowercase() }
}

impl Placeholders {
    pub(super) fn is_empty(&self) -> bool {
        self.known.is_empty()
    }

    /// `name` is a rule's, and so ASCII.
    pub(super) fn add(&mut self, name: &str, tag: Tag, value: String) {
        if !self.names.contains(name) {
            for initial in name.bytes().chain([b'-']).take(1) {
                self.initials |=
                    1 << initial.to_ascii_lowercase() | 1 << initial.to_ascii_uppercase();
            }
            self.names.insert(name.into());
        }
        self.tag_ends.extend(tag.first_chunk().into_iter().chain(tag.last_chunk()));
        self.known.entry(tag).or_insert_with(|| {
            self.bytes += 128 + name.len() + value.len();
            (name.into(), value)
        });
    }

    pub(super) fn has_name_at_end_of(&self, text: &str) -> bool {
        let ends_with = |name: &String| {
            let mut end = text.bytes().rev().map(fold);
            name.bytes().rev().all(|byte| end.next() == Some(fold(byte)))
        };
        self.names.iter().any(ends_with)
    }

    /// Whether these small letters start or end as a known tag does.
    pub(super) fn has_tag_like(&self, letters: &[u8]) -> bool {
        let mut ends = letters.first_chunk().into_iter().chain(letters.last_chunk());
        ends.any(|end| self.tag_ends.contains(end))
    }

    /// Each placeholder, with its value.
    pub(super) fn iter(&self) -> impl Iterator<Item = (String, &str)> {
        self.known.iter().map(|(tag, (name, value))| (spell(name, tag), value.as_str()))
    }

    pub(super) fn scan(&self, text: &str, more_follows: bool) -> Scan<'_> {
        let (mut reader, mut at) = (Reader { text: text.as_bytes(), ran_out: false }, 0);
        let mut found = Vec::new();
        while let Some(skipped) = reader.text[at..].iter().position(|byte| self.may_start(*byte)) {
            at += skipped;
            let matched = self.match_at(&mut reader, at);
            if more_follows && reader.ran_out {
                return Scan { found, settled: at };
            }
            found.extend(matched.map(|(end, value)| (at..end, value)));
            at = matched.map_or(at + 1, |(end, _)| end);
        }
        Scan { found, settled: text.len() }
    }

    fn may_start(&self, byte: u8) -> bool {
        // The last two begin the wide brackets.
        matches!(byte, b'[' | b'\\' | b'<' | b'{' | b'%' | 0xe3 | 0xef)
            || byte.is_ascii() && self.initials >> byte & 1 == 1
    }

    fn match_at(&self, reader: &mut Reader<'_>, at: usize) -> Option<(usize, &str)> {
        BRACKETS.iter().find_map(|(open, close)| {
            let start = reader.after(at, open)?;
            let (end, value) =
                self.names.iter().find_map(|name| self.inside(reader, start, name))?;
            let end = reader.after(end, close)?;
            let is_link = *open == "[" && LINKS.iter().any(|it| reader.after(end, it).is_some());
            (!is_link).then_some((end, value))
        })
    }

    /// Reads `NAME-TAG`.
    fn inside(&self, reader: &mut Reader<'_>, mut at: usize, name: &str) -> Option<(usize, &str)> {
        for wanted in name.bytes().chain([b'-']) {
            at += usize::from(wanted.is_ascii_punctuation() && reader.byte(at)? == b'\\');
            reader.byte(at).filter(|byte| fold(*byte) == fold(wanted))?;
            at += 1;
        }
        let mut tag = Tag::default();
        for (offset, letter) in tag.iter_mut().enumerate() {
            *letter =
                reader.byte(at + offset).filter(u8::is_ascii_alphabetic)?.to_ascii_lowercase();
        }
        Some((at + TAG_LETTERS, &self.known.get(&tag)?.1))
    }
}

/// Notices when a decision needed text that may still come.
struct Reader<'a> {
    text: &'a [u8],
    ran_out: bool,
}

impl Reader<'_> {
    fn byte(&mut self, at: usize) -> Option<u8> {
        self.ran_out |= at >= self.text.len();
        self.text.get(at).copied()
    }

    fn after(&mut self, at: usize, literal: &str) -> Option<usize> {
        literal.bytes().try_fold(at, |at, wanted| (self.byte(at)? == wanted).then_some(at + 1))
    }
}
