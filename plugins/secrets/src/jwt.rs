//! JSON Web Tokens, signed (three parts) or encrypted (five).

use baluster_sdk::Reader;

use crate::formats::Alphabet;
use crate::value;

/// The end of the token that starts at `at`.
pub(crate) fn end(text: &Reader<'_>, at: usize, behind: &str) -> Option<usize> {
    // `{"` in base64. One try for each run of such characters keeps the work linear.
    text.after(at, "eyJ").filter(|_| !behind.ends_with(['-', '_']))?;
    let part = |at| text.run(at, usize::MAX, |c| Alphabet::UrlSafe.has(c));
    let header = Some(part(at)).filter(|header| header.len() >= 15)?;
    let is_signed = text.after(at + header.len(), ".eyJ").is_some();
    let (mut end, mut parts, mut last) = (at + header.len(), 1, header);
    while parts < if is_signed { 3 } else { 5 }
        && let Some(start) = text.after(end, ".")
        && let next = part(start)
        && (!next.is_empty() || parts == 1)
    {
        (end, parts, last) = (start + next.len(), parts + 1, next);
    }
    (parts >= 3 && last.len() >= 16 && !value::is_dummy(last)).then_some(end)
}
