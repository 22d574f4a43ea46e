//! Private keys in PEM or OpenPGP armour, also when quoted, escaped or cut short.

use baluster_sdk::Reader;

/// Room between two lines of key data for armour headers, indentation and quoting.
const LONGEST_GAP: usize = 160;
/// A shorter run of base64 characters may be a word.
const SHORTEST_LINE: usize = 32;

/// The end of the key block that starts at `at`.
pub(crate) fn end(text: &Reader<'_>, at: usize) -> Option<usize> {
    let mut at = marker_end(text, at, "-----BEGIN ")?;
    let (mut data_end, mut gap_start, mut follows_data) = (None, at, false);
    while at - gap_start < LONGEST_GAP && text.after(at, "-----").is_none() {
        let line = text.run(at, usize::MAX, |c| c.is_ascii_alphanumeric() || "+/=".contains(c));
        let Some(first) = text.char(at) else { break };
        at += line.len().max(first.len_utf8());
        let is_full = line.len() >= SHORTEST_LINE;
        // The last line is shorter. Where the footer is missing, it must not look like a word.
        if is_full || (follows_data && line.contains(|c: char| !c.is_ascii_alphabetic())) {
            (data_end, gap_start) = (Some(at), at);
        }
        follows_data = if line.is_empty() { follows_data } else { is_full };
    }
    data_end.map(|data_end| marker_end(text, at, "-----END ").unwrap_or(data_end))
}

fn marker_end(text: &Reader<'_>, at: usize, opening: &str) -> Option<usize> {
    let start = text.after(at, opening)?;
    let label = text.run(start, 40, |c| c.is_ascii_uppercase() || c.is_ascii_digit() || c == ' ');
    text.after(start + label.len(), "-----").filter(|_| label.contains("PRIVATE KEY"))
}
