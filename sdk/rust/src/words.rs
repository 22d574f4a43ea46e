//! Long lists of words or values, found in one pass.

use std::collections::VecDeque;
use std::ops::Range;

use crate::view::Depth;
use crate::{Match, Piece, Reader, Scan, Scanner, Segment, scanner};

/// A [`Scanner`] for any number of words, phrases or exact values. The longest match wins, and the
/// work at each offset is bounded by the longest entry, whatever the list's length.
///
/// ```
/// use baluster_sdk::{Scanner, Segment, Words};
///
/// let words = Words::new([("project", "Night Jar")]);
/// assert_eq!(words.find(&Segment::user("night jars, NIGHT\njar"))[0].range, 12..21);
/// ```
#[derive(Debug)]
pub struct Words {
    /// A trie. The root is first, and each node's children lie side by side.
    nodes: Vec<Node>,
    /// The byte that leads to each node.
    bytes: Vec<u8>,
    /// For each byte, whether an entry starts with it.
    initials: [bool; 256],
    rules: Vec<String>,
    is_exact: bool,
}

#[derive(Clone, Debug, Default)]
struct Node {
    children: Range<u32>,
    /// For the end of an entry, one more than its rule's index.
    rule: u32,
}

impl Words {
    /// Pairs of rule name and phrase. They match as whole words, in any letter case, with any white
    /// space between them.
    pub fn new<R: AsRef<str>, W: AsRef<str>>(entries: impl IntoIterator<Item = (R, W)>) -> Self {
        let spell = |phrase: &str| {
            Vec::from_iter(phrase.split_whitespace()).join(" ").chars().map(fold).collect()
        };
        Self::build(entries.into_iter().map(|(rule, phrase)| (rule, spell(phrase.as_ref()))), false)
    }

    /// Pairs of rule name and value. They match exactly, even inside a word.
    pub fn exact<R: AsRef<str>, W: Into<String>>(
        entries: impl IntoIterator<Item = (R, W)>,
    ) -> Self {
        Self::build(entries.into_iter().map(|(rule, value)| (rule, value.into())), true)
    }

    fn build(entries: impl Iterator<Item = (impl AsRef<str>, String)>, is_exact: bool) -> Self {
        let (mut rules, mut sorted) = (Vec::<String>::new(), Vec::new());
        for (rule, text) in entries.filter(|(_, text)| !text.is_empty()) {
            if rules.last().is_none_or(|last| last != rule.as_ref()) {
                rules.push(rule.as_ref().into());
            }
            sorted.push((text.into_bytes(), rules.len() as u32));
        }
        sorted.sort_unstable();

        let mut initials = [false; 256];
        sorted.iter().for_each(|(text, _)| initials[usize::from(text[0])] = true);
        let (mut nodes, mut bytes) = (Vec::new(), vec![0]);
        let mut waiting = VecDeque::from([(&sorted[..], 0)]);
        while let Some((entries, depth)) = waiting.pop_front() {
            let (ending, longer) =
                entries.split_at(entries.partition_point(|(text, _)| text.len() == depth));
            let first = bytes.len() as u32;
            for branch in longer.chunk_by(|a, b| a.0[depth] == b.0[depth]) {
                bytes.push(branch[0].0[depth]);
                waiting.push_back((branch, depth + 1));
            }
            nodes.push(Node {
                children: first..bytes.len() as u32,
                rule: ending.first().map_or(0, |it| it.1),
            });
        }
        Self { nodes, bytes, initials, rules, is_exact }
    }

    fn step(&self, node: &Node, c: char) -> Option<&Node> {
        let mut children = node.children.clone();
        let mut reached = None;
        for byte in c.encode_utf8(&mut [0; 4]).bytes() {
            let (first, end) = (children.start as usize, children.end as usize);
            let next = &self.nodes[first + self.bytes[first..end].binary_search(&byte).ok()?];
            (children, reached) = (next.children.clone(), Some(next));
        }
        reached
    }
}

impl Scanner for Words {
    fn match_at(&self, text: &Reader<'_>, start: usize) -> Option<Match<'_>> {
        let is_cut =
            |a: char, b: Option<char>| !self.is_exact && is_in_word(a) && b.is_some_and(is_in_word);
        let behind = text.behind(start);
        // In logs and quoted JSON, an escape separates words.
        let follows_escape = matches!(behind.as_bytes(), [.., b'\\', b'n' | b'r' | b't']);
        if !follows_escape && is_cut(text.char(start)?, behind.chars().next_back()) {
            return None;
        }
        let (mut node, mut at, mut found) = (&self.nodes[0], start, None);
        while !node.children.is_empty()
            && let Some(c) = text.char(at)
            && let Some(next) = self.step(node, if self.is_exact { c } else { fold(c) })
        {
            (node, at) = (next, at + c.len_utf8());
            if !self.is_exact && c.is_whitespace() {
                at += text.run(at, 64, char::is_whitespace).len();
            }
            if node.rule > 0 && (self.is_exact || !is_cut(c, text.char(at))) {
                found = Some(Match::new(&self.rules[node.rule as usize - 1], start..at));
            }
        }
        found
    }

    fn candidates(&self, text: &str, from: usize) -> Range<usize> {
        let bytes = text.as_bytes();
        let may_start = |at: &usize| match bytes[..=*at] {
            [.., first] if self.is_exact => self.initials[usize::from(first)],
            [.., 0x80..=0xFF] | [.., b'\\', _, _] => true,
            [.., last, first] if last.is_ascii_alphanumeric() && first.is_ascii_alphanumeric() => {
                false
            }
            _ => self.initials[usize::from(bytes[*at].to_ascii_lowercase())],
        };
        let start = (from..bytes.len()).find(may_start).unwrap_or(bytes.len());
        start..start + 1
    }

    fn reads_structure(&self) -> bool {
        true
    }

    fn find(&self, segment: &Segment) -> Vec<Match<'_>> {
        scanner::find(self, segment, Depth::ALL)
    }

    fn scan(&self, piece: &Piece) -> Scan<'_> {
        scanner::scan(self, piece, Depth::ALL)
    }
}

fn fold(c: char) -> char {
    match c {
        _ if c.is_whitespace() => ' ',
        _ if c.is_ascii() => c.to_ascii_lowercase(),
        '’' => '\'',
        'ς' => 'σ',
        _ => c.to_lowercase().next().unwrap_or(c),
    }
}

/// Thai to Khmer, Chinese and Japanese set no spaces, so any of their characters may start a word.
fn is_in_word(c: char) -> bool {
    c.is_alphanumeric() && !matches!(c, '\u{E01}'..='\u{17FF}' | '\u{3040}'..='\u{9FFF}')
}
