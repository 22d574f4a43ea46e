//! Values that only their name gives away: `api_key = "…"`, `"password": "…"`, `Bearer …`.

use baluster_sdk::Reader;

use crate::formats::Alphabet;
use crate::value;

/// A value is judged by this much of it, so that refusing a long run takes bounded time.
const SAMPLE: usize = 128;
const QUOTES: [char; 3] = ['"', '\'', '`'];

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

#[derive(Clone, Copy, PartialEq)]
enum Expected {
    Password,
    Key,
    /// The base64 of a user and a password, which may be short.
    Login,
}

/// The rule and the end of the value that starts at `at`.
pub(crate) fn at(text: &Reader<'_>, at: usize, behind: &str) -> Option<(&'static str, usize)> {
    let quote = behind.chars().next_back().filter(|c| QUOTES.contains(c));
    let expected = match behind {
        "" => named(text.key()?),
        _ if quote.is_some() => assigned(behind.strip_suffix(QUOTES)?.trim_end_matches('\\'), true),
        _ => assigned(behind, false),
    }?;
    let is_delimited = quote.is_some() || behind.is_empty();
    let in_value = |c: char| match expected {
        Expected::Password if is_delimited => c.is_ascii_graphic() && Some(c) != quote && c != '\\',
        Expected::Password => c.is_ascii_graphic() && !"\"'`,;&<>()[]{}\\".contains(c),
        _ => Alphabet::Base64.has(c) || matches!(c, '.' | '~'),
    };
    // What starts like this is the rest of the operator.
    text.char(at).filter(|c| !matches!(c, '=' | '>' | ':'))?;
    let run = text.run(at, SAMPLE, in_value);
    let sample = if is_delimited { run } else { run.trim_end_matches(['.', ':']) };
    let is_secret = match expected {
        Expected::Password => value::is_password(sample, is_delimited),
        Expected::Key => value::is_key(sample),
        Expected::Login => value::is_login(sample),
    };
    let is_code = || match text.char(at + run.len()) {
        Some('(' | '[' | '{') => true,
        // A type, as in `const PASSWORD: Utf8Text = …`.
        Some(' ') => behind.ends_with(": ") && text.after(at + run.len(), " = ").is_some(),
        Some('<') => text.after(at + run.len(), "</").is_none(),
        _ => false,
    };
    if !is_secret || (!is_delimited && run.len() < SAMPLE && is_code()) {
        return None;
    }
    let whole = if run.len() < SAMPLE { sample } else { text.run(at, usize::MAX, in_value) };
    let rule = if expected == Expected::Password { "password" } else { "assigned-secret" };
    Some((rule, at + whole.len()))
}

/// What the text before a value leads one to expect.
fn assigned(behind: &str, is_quoted: bool) -> Option<Expected> {
    let lead = behind.trim_end_matches([' ', '\t']);
    let is_spaced = lead.len() < behind.len();
    let name = match lead.as_bytes() {
        [.., b':', b':'] => return None,
        [.., b'=' | b':'] => lead.trim_end_matches(['=', ':']),
        [.., b'=', b'>'] => lead.strip_suffix("=>")?,
        [.., b'>'] => return opening_tag(lead).and_then(named),
        [.., b' ', b'i', b's'] if is_spaced => lead.strip_suffix("is")?,
        [.., b'B' | b'b', b'e', b'a', b'r', b'e', b'r'] if is_spaced => return Some(Expected::Key),
        [.., b'B', b'a', b's', b'i', b'c'] if is_spaced => return Some(Expected::Login),
        [.., b' ' | b'"', b'T' | b't', b'o', b'k', b'e', b'n'] if is_spaced => {
            return Some(Expected::Key);
        }
        // A flag, as in `--password value`.
        [.., b'd' | b'n' | b'y' | b't'] if is_spaced => return flag(lead).and_then(named),
        _ => return None,
    };
    let name = name.trim_end_matches([' ', '\t', '"', '\'', '`', '\\', ']', '*']);
    named(if is_quoted { without_type(name) } else { name })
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

fn named(name: &str) -> Option<Expected> {
    let letters = || {
        let spelled = name.bytes().rev().take(32).filter(|byte| !b"_-. ".contains(byte));
        spelled.map(|byte| byte.to_ascii_lowercase())
    };
    let ends_with = |ending: &&str| letters().take(ending.len()).eq(ending.bytes().rev());
    let is_any = |endings: &[&str]| endings.iter().any(ends_with);
    let is_pass = name.get(name.len().saturating_sub(5)..).is_some_and(|end| end == "_PASS");
    if is_pass || is_any(PASSWORD_NAMES) {
        Some(Expected::Password)
    } else {
        (is_any(KEY_NAMES) && !is_any(HARMLESS_NAMES)).then_some(Expected::Key)
    }
}
