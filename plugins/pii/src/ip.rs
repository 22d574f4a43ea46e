//! IP addresses: dotted IPv4, and every spelling of IPv6 in RFC 4291.

use std::net::Ipv6Addr;

use baluster_sdk::Reader;

use crate::cues::{Cues, Topic};
use crate::plain::{self, is_wordlike};

/// The end of the IPv4 address that starts at `start`.
pub(crate) fn v4_end(text: &Reader<'_>, start: usize, cues: &Cues<'_>) -> Option<usize> {
    if text.lacks(start, 4, |byte| (byte == b'.') | (byte >= 0x80)) {
        return None;
    }
    let behind = text.behind(start);
    if matches!(behind.as_bytes(), [.., b'0'..=b'9', b'.']) {
        return None;
    }
    let (mut octets, mut at, mut padded) = ([0; 4], start, false);
    for (index, octet) in octets.iter_mut().enumerate() {
        if index > 0 {
            at = plain::skip(text, at, '.')?;
        }
        let (mut value, mut length) = (0, 0);
        while length < 3
            && let Some((digit @ '0'..='9', next)) = plain::read(text, at)
        {
            padded |= length == 1 && value == 0;
            (value, length, at) = (value * 10 + digit.to_digit(10)?, length + 1, next);
        }
        *octet = u8::try_from(value).ok().filter(|_| length > 0)?;
    }
    let goes_on = text.char(at).is_some_and(is_wordlike)
        || plain::skip(text, at, '.').is_some_and(|next| plain::is_digit_at(text, next));
    if goes_on || cues.label() == Some(Topic::Version) {
        return None;
    }
    let has_port_or_mask =
        matches!(text.char(at), Some(':' | '/')) && plain::is_digit_at(text, at + 1);
    let is_announced = || has_port_or_mask || behind.ends_with("//") || cues.within(Topic::Ip, 6);
    let is_doubtful = padded || resembles_version(octets, behind);
    (!is_doubtful || is_announced()).then_some(at)
}

/// Versions have small leading parts, as about one address in a hundred does.
fn resembles_version(octets: [u8; 4], behind: &str) -> bool {
    let follows_product = matches!(
        behind.as_bytes(),
        [.., b'a'..=b'z' | b'A'..=b'Z', b'/' | b'-'] | [.., b'=' | b'>' | b'<' | b'~', b'=']
    );
    match octets {
        [192, 168, ..] | [172, 16..=31, ..] | [127, 0, 0, 1] => false,
        [8, 8, 8, 8] | [8, 8, 4, 4] | [1, 1, 1, 1] | [9, 9, 9, 9] => follows_product,
        [10, .., last] => follows_product || last == 0,
        [0, ..] | [0..=30, 0..=20, 0..=50, _] | [0..=9, _, 0..=20, 0..=20] | [_, 0, 0, 0] => true,
        [_, minor, ..] => follows_product && minor < 10,
    }
}

/// The end of the IPv6 address that starts at `at`.
pub(crate) fn v6_end(text: &Reader<'_>, at: usize) -> Option<usize> {
    if text.lacks(at, 5, |byte| byte == b':') {
        return None;
    }
    text.after(at + text.run(at, 4, |c| c.is_ascii_hexdigit()).len(), ":")?;
    if continues_groups(text.behind(at)) {
        return None;
    }
    let run = text.run(at, 52, |c| c.is_ascii_hexdigit() || matches!(c, ':' | '.'));
    if run.len() < 3 || run.bytes().filter(|byte| *byte == b':').count() < 2 {
        return None;
    }
    // A time of day is no address.
    if run.len() < 15 && !run.contains("::") {
        return None;
    }
    // What follows may be a full stop, a colon or a port.
    let trimmed = run.trim_end_matches('.');
    let without_last = |separator| trimmed.rsplit_once(separator).filter(|(_, tail)| is_port(tail));
    let spellings = [Some(trimmed), without_last(':').map(|s| s.0), without_last('.').map(|s| s.0)];
    let address = spellings.into_iter().flatten().find(|s| s.parse::<Ipv6Addr>().is_ok())?;
    let (behind, end) = (text.behind(at), at + address.len());
    if text.char(end).is_some_and(|c| is_wordlike(c) || c == '_') {
        return None;
    }
    let groups = || address.split(':').filter(|group| !group.is_empty());
    let is_slice = behind
        .strip_suffix('[')
        .is_some_and(|b| b.ends_with(|c| is_wordlike(c) || "])".contains(c)));
    let is_plausible = match (address.contains("::"), groups().count()) {
        // Eight pairs are a hardware address or a fingerprint.
        (false, _) => groups().any(|group| group.len() != 2),
        // `Add::add` and `items[100::2]` are code.
        (true, 0..=2) if is_slice => false,
        (true, 0..=2) => {
            address == "::1" || address.starts_with("::ffff:") || starts_as_routable(address)
        }
        (true, _) => address.contains(|c: char| c.is_ascii_digit()) || starts_as_routable(address),
    };
    is_plausible.then(|| zone_end(text, end))
}

fn is_port(digits: &str) -> bool {
    digits.len() <= 5 && digits.bytes().all(|byte| byte.is_ascii_digit())
}

/// Global, unique local, link-local, multicast or NAT64.
fn starts_as_routable(address: &str) -> bool {
    let first = address.split(':').next().and_then(|group| u16::from_str_radix(group, 16).ok());
    matches!(first, Some(0x64 | 0x2000..=0x3FFF | 0xFC00..=0xFE80 | 0xFF00..=0xFF3F))
}

/// Whether more colon-separated groups come before, rather than a label such as `addr:`.
fn continues_groups(behind: &str) -> bool {
    let Some(label) = behind.strip_suffix(':') else { return false };
    let rest = label.trim_end_matches(|c: char| c.is_ascii_hexdigit());
    !rest.ends_with(is_wordlike) && (rest.len() < label.len() || rest.ends_with(':'))
}

/// Takes in a zone, as in `fe80::1%eth0`.
fn zone_end(text: &Reader<'_>, end: usize) -> usize {
    let zone = text.after(end, "%").map(|at| text.run(at, 16, |c| c.is_ascii_alphanumeric()));
    zone.filter(|zone| !zone.is_empty()).map_or(end, |zone| end + 1 + zone.len())
}
