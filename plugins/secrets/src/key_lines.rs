//! The lines of a private key without their header, as a tool shows a file from its middle.

use baluster_sdk::Reader;

/// The rule for lines that a header or footer shows to be no secret. They are matched only so that
/// none of them is taken for a key's.
pub(crate) const PUBLIC: &str = "public";
const PRIVATE: &str = "private-key";
/// PEM's width and OpenSSH's. A line's first plus may be a diff's, or be taken for one.
const WIDTHS: [usize; 6] = [63, 64, 65, 69, 70, 71];
/// A key's line with a file name and a number before it is shorter than this.
const LONGEST_LINE: usize = 200;
/// How PKCS #8 keys for Ed25519 and X25519 start, which have only one line.
const ONE_LINE_KEY: &str = "MC4CAQAwBQYDK2V";

fn is_base64(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '+' || c == '/'
}

/// The rule and the end of the lines that start at `at`.
pub(crate) fn at(text: &Reader<'_>, at: usize, behind: &str) -> Option<(&'static str, usize)> {
    let has_gap = text.ahead::<32>(at).is_some_and(|next| {
        next.iter().fold(0, |any, byte| any | u8::from(*byte < b'+' || *byte == b',')) == 1
    });
    if has_gap || !follows_margin(behind) {
        return None;
    }
    let first = text.run(at, 72, is_base64);
    if !WIDTHS.contains(&first.len()) || !is_mixed(first) || crate::value::is_wordy(first) {
        return None;
    }
    let (mut end, mut lines) = (at + first.len(), 1);
    let mut is_private = first.contains(ONE_LINE_KEY);
    let mut is_public = behind
        .rsplit_once("-----BEGIN ")
        .is_some_and(|(_, rest)| !rest.contains("PRIVATE") && !rest.contains("-----END"));
    let mut has_ended = false;
    while let Some((start, line)) = next_line(text, end) {
        if let Some((_, label)) = line.split_once("-----END ") {
            (is_private, is_public) = (label.contains("PRIVATE"), !label.contains("PRIVATE"));
            break;
        }
        let line = line.trim_end_matches(['"', '\'', ',', ' ']);
        let data = &line[line.trim_end_matches('=').trim_end_matches(is_base64).len()..];
        let is_full = WIDTHS.contains(&data.len()) && data.len().abs_diff(first.len()) <= 2;
        // A last line is shorter, and must not be the last word of a sentence.
        let is_last = (4..first.len()).contains(&data.len())
            && follows_margin(&line[..line.len() - data.len()])
            && (is_mixed(data) && data.contains(|c: char| !c.is_ascii_alphabetic())
                || data.ends_with('='));
        if has_ended || !is_full && !is_last {
            break;
        }
        (end, lines, has_ended) = (start + line.len(), lines + usize::from(is_full), !is_full);
    }
    if is_public {
        Some((PUBLIC, end))
    } else {
        (is_private || lines > 1).then_some((PRIVATE, end))
    }
}

/// Whether nothing but a margin, such as a line's number, comes before.
fn follows_margin(behind: &str) -> bool {
    let margin = behind.trim_end_matches(|c: char| !c.is_ascii_alphabetic() && c != '\n');
    match behind.as_bytes() {
        [.., b'\\', b'n' | b't'] | [.., b'0'..=b'9', b':' | b'-'] | [.., b'"'] => true,
        [.., last] if is_base64(char::from(*last)) => false,
        _ => margin.is_empty() || margin.ends_with('\n') || margin.ends_with("\\n"),
    }
}

/// Hex digests and words have the same letters as base64, but seldom both cases.
fn is_mixed(data: &str) -> bool {
    data.contains(|c: char| c.is_ascii_lowercase())
        && data.contains(|c: char| c.is_ascii_uppercase())
}

/// The line after the one that ends at `at`, and its offset. Breaks and tabs may be escaped.
fn next_line<'t>(text: &Reader<'t>, at: usize) -> Option<(usize, &'t str)> {
    let at = at + text.run(at, 4, |c| "\"', \r".contains(c)).len();
    let at = text.after(at, "\\r").unwrap_or(at);
    let mut start = text.after(at, "\n").or_else(|| text.after(at, "\\n"))?;
    let number = text.run(start, 12, |c| c == ' ' || c.is_ascii_digit());
    start = text.after(start + number.len(), "\\t").unwrap_or(start);
    let line = text.run(start, LONGEST_LINE, |c| !matches!(c, '\n' | '\r' | '\\'));
    (line.len() < LONGEST_LINE).then_some((start, line))
}
