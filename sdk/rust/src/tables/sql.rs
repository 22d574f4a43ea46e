//! `INSERT INTO t (a, b) VALUES (1, 2)`, and the `COPY t (a, b) FROM stdin;` of a dump.

use super::delimited::{self, EDGES};
use crate::reader::{Cell, Reader};
use crate::view::View;

const LONGEST_HEADERS: usize = 16 << 10;
/// A value that is longer ends the table.
const LONGEST_VALUE: usize = 64 << 10;

/// The next bracket that follows `INTO` or `COPY` and a table's name.
pub(super) fn next_anchor(text: &Reader<'_>, from: usize) -> Option<usize> {
    // Brackets are frequent in code, and the text itself is quicker to ask than `behind`.
    let is_anchor = |at: &usize| {
        follows_table(&text.text.as_bytes()[at.saturating_sub(256)..*at])
            && follows_table(text.behind(*at).as_bytes())
    };
    std::iter::successors(text.next_byte(from, b'('), |at| text.next_byte(at + 1, b'('))
        .find(is_anchor)
}

fn follows_table(before: &[u8]) -> bool {
    let in_name = |byte: &u8| {
        byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'.' | b'"' | b'`' | b'[' | b']')
    };
    let name = before.trim_ascii_end();
    let keyword =
        name.iter().rposition(|byte| !in_name(byte)).and_then(|end| name[..=end].last_chunk::<5>());
    keyword.is_some_and(|word| word.eq_ignore_ascii_case(b"into ") || word == b"COPY ")
}

/// Reads the table at an anchor into `cells`, and gives its end.
pub(super) fn read<'t>(
    text: &Reader<'t>,
    view: &View<'_>,
    anchor: usize,
    wanted: &dyn Fn(&str) -> bool,
    cells: &mut Vec<Cell<'t>>,
) -> Option<usize> {
    let list = text.run(anchor + 1, LONGEST_HEADERS, |c| !matches!(c, '(' | ')'));
    let name = |column: &'t str| column.trim().trim_matches(['[', ']']).trim_matches(EDGES);
    let headers = Vec::from_iter(list.split(',').map(name));
    let at = token(text, anchor + 1 + list.len(), ")")
        .filter(|_| headers.iter().any(|it| wanted(it)))?;
    if let Some(end) = text.after(at, " FROM stdin;") {
        let end = text.after(end, "\r").unwrap_or(end);
        return Some(delimited::rows(text, view, end, '\t', &headers, cells));
    }
    let mut end = ["VALUES", "values", "Values"].iter().find_map(|word| token(text, at, word))?;
    let mut row = token(text, end, "(");
    while let Some(mut at) = row {
        for header in &headers {
            let start = at + text.run(at, 256, char::is_whitespace).len();
            let start = text
                .after(start, "N'")
                .or_else(|| text.after(start, "E'"))
                .map_or(start, |_| start + 1);
            end = value_end(text, start);
            cells.extend(delimited::cell(text, header, start..end));
            let Some(next) = text.after(end, ",") else { break };
            at = next;
        }
        row = [")", ",", "("].iter().try_fold(end, |at, mark| token(text, at, mark));
    }
    Some(end)
}

/// The offset after some white space and `word`.
fn token(text: &Reader<'_>, at: usize, word: &str) -> Option<usize> {
    text.after(at + text.run(at, 256, char::is_whitespace).len(), word)
}

fn value_end(text: &Reader<'_>, at: usize) -> usize {
    let (mut depth, mut is_quoted, mut is_escaped) = (0, false, false);
    let value = text.run(at, LONGEST_VALUE, |c| {
        match c {
            _ if is_escaped => {}
            '\'' => is_quoted = !is_quoted,
            _ if is_quoted => {}
            ',' | ')' if depth == 0 => return false,
            '(' => depth += 1,
            ')' => depth -= 1,
            _ => {}
        }
        is_escaped = !is_escaped && c == '\\';
        true
    });
    at + value.len()
}
