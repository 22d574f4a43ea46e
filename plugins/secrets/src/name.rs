//! What the text before a value says that it is.

use crate::formats::Alphabet;

pub(crate) const QUOTES: [char; 3] = ['"', '\'', '`'];

/// Names end in these, once case and punctuation are dropped.
const PASSWORD_NAMES: &[&str] = &[
    "password",
    "passwd",
    "passphrase",
    "pwd",
    "passwort",
    "kennwort",
    "dbpass",
    "smtppass",
    "userpass",
];
const KEY_NAMES: &[&str] = &[
    "secret",
    "token",
    "apikey",
    "accesskey",
    "secretkey",
    "privatekey",
    "accountkey",
    "masterkey",
    "maskkey",
    "appkey",
    "authkey",
    "clientkey",
    "encryptionkey",
    "signingkey",
    "licensekey",
    "servicekey",
    "sessionkey",
    "adminkey",
    "subscriptionkey",
    "secretkeybase",
    "credential",
    "credentials",
    "authorization",
    "auth",
];
/// Cursors and published values.
const HARMLESS_NAMES: &[&str] = &[
    "pagetoken",
    "nexttoken",
    "continuationtoken",
    "paginationtoken",
    "synctoken",
    "clienttoken",
    "idempotencytoken",
    "publickeytoken",
];

/// Under a secret's name, keys that end in these describe it and do not hold it.
const DESCRIPTIVE_NAMES: &str = "id ids name names type kind algorithm alg method format policy hint \
    hash digest checksum fingerprint etag version revision url uri arn ref path file label title \
    description provider source user username login email owner by date time at prefix scope scopes \
    region host issuer audience subject status state metadata public publickey sha sha256 kid";

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Expected {
    Password,
    Key,
    /// The base64 of a user and a password, which may be short.
    Login,
}

/// What the text before a value leads one to expect.
pub(crate) fn assigned(behind: &str, is_quoted: bool) -> Option<Expected> {
    let lead = behind.trim_end_matches([' ', '\t']);
    let is_spaced = lead.len() < behind.len();
    let name = match lead.as_bytes() {
        [.., b':', b':'] => return None,
        [.., b':'] if !is_spaced && is_curl_user(lead) => return Some(Expected::Password),
        // A bold label in Markdown.
        [.., b':', b'*', b'*'] if is_spaced => lead.strip_suffix(":**")?,
        [.., b'"' | b'\'', b','] if is_quoted => return first_argument(lead).and_then(named),
        [.., b'=' | b':'] => lead.trim_end_matches(['=', ':']),
        [.., b'=', b'>'] => lead.strip_suffix("=>")?,
        [.., b'>'] => return opening_tag(lead).and_then(named),
        [.., b' ', b'i', b's'] if is_spaced => lead.strip_suffix("is")?,
        [.., b'B' | b'b', b'e', b'a', b'r', b'e', b'r'] if is_spaced => return Some(Expected::Key),
        [.., b'B', b'a', b's', b'i', b'c'] if is_spaced => return Some(Expected::Login),
        [.., b' ' | b'"', b'T' | b't', b'o', b'k', b'e', b'n'] if is_spaced => {
            return Some(Expected::Key);
        }
        [.., b'A'..=b'Z'] if is_spaced => return after_capitals(lead, is_quoted),
        // A flag, as in `--password value`.
        [.., b'd' | b'n' | b'y' | b't'] if is_spaced => return flag(lead).and_then(named),
        _ => return None,
    };
    let name = name.trim_end_matches([' ', '\t', '"', '\'', '`', '\\', ']', '*']);
    // A pair, as in `name: DB_PASSWORD` above `value: …`.
    let paired = name.strip_suffix("value").or_else(|| name.strip_suffix("Value"));
    let name = paired.map_or(name, |name| name.trim_end_matches(|c: char| !c.is_alphanumeric()));
    named(if is_quoted { without_type(name) } else { name })
}

/// As in `curl -u admin:`.
fn is_curl_user(lead: &str) -> bool {
    lead.rsplit_once(' ').is_some_and(|(command, _)| {
        (command.ends_with(" -u") || command.ends_with(" --user")) && command.contains("curl ")
    })
}

/// As in `define('DB_PASSWORD',`.
fn first_argument(lead: &str) -> Option<&str> {
    let (before, name) = lead.strip_suffix(',')?.strip_suffix(QUOTES)?.rsplit_once(QUOTES)?;
    (before.trim_end().ends_with('(') && !name.contains(' ')).then_some(name)
}

/// As in `ENV API_KEY`, and SQL's `PASSWORD` and `IDENTIFIED BY`.
fn after_capitals(lead: &str, is_quoted: bool) -> Option<Expected> {
    if is_quoted && lead.ends_with("IDENTIFIED BY") {
        return Some(Expected::Password);
    }
    let name = lead.rsplit(|c: char| !c.is_ascii_uppercase() && c != '_').next()?;
    named(name).filter(|_| is_quoted || name.contains('_'))
}

fn opening_tag(lead: &str) -> Option<&str> {
    let tag = lead.strip_suffix('>')?;
    let before = tag.trim_end_matches(|c| Alphabet::UrlSafe.has(c));
    tag.get(before.len()..).filter(|_| before.ends_with('<'))
}

fn flag(lead: &str) -> Option<&str> {
    let before = lead.trim_end_matches(|c: char| c.is_ascii_lowercase() || c == '-');
    lead.get(before.len()..)?.strip_prefix("--")
}

/// Drops the type from `token: &str` or `token string`.
fn without_type(name: &str) -> &str {
    [": &str", ": &'static str", ": str", ": String", ": string", " string"]
        .iter()
        .find_map(|annotation| name.strip_suffix(annotation))
        .unwrap_or(name)
}

/// What the keys above a value in JSON lead one to expect: its own, or else the next two out.
pub(crate) fn under_keys(key: &str, path: Option<&str>) -> Option<Expected> {
    let outer = path.into_iter().flat_map(|path| path.rsplit('/').skip(1).take(2));
    for name in [key].into_iter().chain(outer) {
        let expected = named(name).or_else(|| named(name.strip_suffix(['s', 'S'])?));
        if expected.is_some() || is_descriptive(name) {
            return expected;
        }
    }
    None
}

/// By its last word, as in `secret_name` and `createdAt`.
fn is_descriptive(name: &str) -> bool {
    let word = name.rsplit(['_', '-', '.', ' ']).next().unwrap_or(name);
    let capital = word
        .trim_end_matches(|c: char| c.is_ascii_uppercase())
        .rfind(|c: char| c.is_ascii_uppercase());
    let last = capital.and_then(|at| word.get(at..)).unwrap_or(word);
    DESCRIPTIVE_NAMES.split(' ').any(|known| known.eq_ignore_ascii_case(last))
        || name.ends_with("ID")
        || ends_in_any(name, HARMLESS_NAMES)
}

fn ends_in_any(name: &str, endings: &[&str]) -> bool {
    let letters = || {
        let spelled = name.bytes().rev().take(32).filter(|byte| !b"_-. ".contains(byte));
        spelled.map(|byte| byte.to_ascii_lowercase())
    };
    endings.iter().any(|ending| letters().take(ending.len()).eq(ending.bytes().rev()))
}

fn named(name: &str) -> Option<Expected> {
    let is_pass = name.get(name.len().saturating_sub(5)..).is_some_and(|end| end == "_PASS");
    if is_pass || ends_in_any(name, PASSWORD_NAMES) {
        Some(Expected::Password)
    } else {
        (ends_in_any(name, KEY_NAMES) && !ends_in_any(name, HARMLESS_NAMES))
            .then_some(Expected::Key)
    }
}
