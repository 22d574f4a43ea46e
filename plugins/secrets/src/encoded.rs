//! Base64 whose content is a secret, as in a kubeconfig.

use baluster_sdk::Reader;

use crate::formats::Alphabet;
use crate::value;

/// Enough to hold a key's header, or the login of a URL.
const SAMPLE: usize = 160;
/// How `-----BEGIN ` starts in base64, and how the URLs of common services do.
const STARTS: [&str; 9] = [
    "LS0tLS1CRUdJTi",
    "cG9zdGdy",
    "bXlzcWw",
    "bW9uZ29kY",
    "cmVkaXM",
    "YW1xc",
    "aHR0c",
    "c210c",
    "amRiY",
];

/// The rule and the end of the encoded value that starts at `at`.
pub(crate) fn at(text: &Reader<'_>, at: usize) -> Option<(&'static str, usize)> {
    text.char(at).filter(|c| matches!(c, 'L' | 'Y' | 'a'..='c'))?;
    STARTS.iter().find_map(|start| text.after(at, start))?;
    let run = |limit| text.run(at, limit, |c| Alphabet::Base64.has(c));
    let decoded =
        String::from_utf8(value::decode_base64(run(SAMPLE).trim_end_matches('='))?).ok()?;
    let login = decoded
        .split_once("://")
        .and_then(|(_, rest)| rest.split('/').next()?.rsplit_once('@')?.0.split_once(':'));
    let rule = match login {
        Some((_, password)) if !value::is_stand_in(password) => "url-password",
        _ if decoded.contains("PRIVATE KEY") => "private-key",
        _ => return None,
    };
    Some((rule, at + run(usize::MAX).len()))
}
