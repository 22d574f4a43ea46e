//! Rules out most figures of a table or a log before they are read in full.
//!
//! It knows only what a card, SSN or phone number must look like when no cue speaks for it. It may
//! let through what is none, and never holds back what is one: debug builds check that.

use baluster_sdk::Reader;

use crate::card;
use crate::cues::Cues;

/// Beyond the longest value and the start of a label after it.
const AHEAD: usize = 64;
/// The lengths of the groups in SSNs, and in phone numbers that start with no zero.
const SHAPES: [u32; 11] =
    [0x324, 0x334, 0x1334, 0x344, 0x55, 0x3322, 0x13322, 0x3222, 0x254, 0x433, 0x434];

/// Whether no card, SSN or phone number starts at this digit.
#[inline]
pub(crate) fn rules_out(text: &Reader<'_>, at: usize, behind: &str, cues: &Cues<'_>) -> bool {
    text.ahead::<AHEAD>(at).is_some_and(|ahead| {
        // A year or a count is too short, whatever stands before it.
        let first = digits(ahead);
        let is_short = first < 5
            && matches!(ahead[first..], [b',' | b'A'..=b'z', ..] | [b' ' | b'.', b'A'..=b'z', ..]);
        is_short || needs_cue(ahead, behind.as_bytes()) && !cues.has_any_for_numbers()
    })
}

/// The next offset worth trying in a stretch that holds only figures, and so no cue. It is `from`
/// in any other text.
pub(crate) fn skip_figures(text: &[u8], from: usize) -> usize {
    // As far as a cue or an email address can reach.
    const REACH: usize = 208;
    const BLOCK: usize = 512;
    let has = |bytes: &[u8], wanted: fn(u8) -> bool| {
        bytes.iter().fold(0, |any, byte| any | u8::from(wanted(*byte))) == 1
    };
    let is_in_word = |byte: u8| byte >= b'@';
    let mut at = from;
    while let Some(window) =
        at.checked_sub(REACH).and_then(|start| text.get(start..at + BLOCK + REACH))
        && !has(&window[REACH - 16..REACH + 16], is_in_word)
        && !has(window, is_in_word)
    {
        for at in at..at + BLOCK {
            let may_start = match text[at - 1..=at] {
                [b'0'..=b'9', b'0'..=b'9'] => false,
                [_, b'0'..=b'9'] => {
                    text[at..].first_chunk().is_none_or(|ahead| may_start_value(ahead, &text[..at]))
                }
                [_, mark] => matches!(mark, b'+' | b'(' | b':'),
                _ => true,
            };
            if may_start {
                return at;
            }
        }
        at += BLOCK;
    }
    at
}

#[inline]
fn may_start_value(ahead: &[u8; AHEAD], behind: &[u8]) -> bool {
    let first = digits(ahead);
    let may_be_ip = match ahead[first] {
        b':' => true,
        b'.' => {
            first <= 3
                && !matches!(behind, [.., b'0'..=b'9', b'.'])
                && ahead[first + 1..][..4].contains(&b'.')
        }
        _ => false,
    };
    may_be_ip || !needs_cue(ahead, behind)
}

/// How many it starts with, up to one more than any value has.
#[inline]
fn digits(bytes: &[u8]) -> usize {
    bytes.iter().take(20).take_while(|byte| byte.is_ascii_digit()).count()
}

#[inline]
fn needs_cue(ahead: &[u8; AHEAD], behind: &[u8]) -> bool {
    if matches!(behind, [.., b'0'..=b'9', b'.' | b'-']) {
        return true;
    }
    let first = digits(ahead);
    let is_in_row = ahead[first] == b' ' && follows_short_figure(behind);
    if is_in_row && first < 4 {
        // Only brackets round one of the next groups could make it a phone number.
        return ahead[..16]
            .iter()
            .fold(0, |any, byte| any | u8::from((*byte == b'(') | (*byte >= 0x80)))
            == 0;
    }
    // After a trunk zero, nearly any grouping may be a phone number.
    let is_grouped = matches!(ahead[first], b' ' | b'-' | b'.' | b'/');
    if first == 0 || ahead[0] == b'0' && !is_in_row && (is_grouped || first == 11) {
        return false;
    }
    let (mut digits, mut total, mut shape, mut at) = ([0; 19], 0, 0_u32, 0);
    while at < AHEAD - 24 {
        let length = self::digits(&ahead[at..]);
        let Some(room) = digits.get_mut(total..total + length) else { return true };
        room.copy_from_slice(&ahead[at..at + length]);
        (total, shape, at) = (total + length, shape << 4 | length.min(15) as u32, at + length);
        if !is_in_row && SHAPES.contains(&shape)
            || total >= 12 && is_grouped_as_card(shape) && card::is_issued_card(&digits[..total])
        {
            return false;
        }
        match ahead[at..at + 4] {
            [b' ' | b'-' | b'.' | b'/', b'0'..=b'9', ..] => at += 1,
            // A label or an extension may follow, or a joint of another sort.
            ref next => {
                let may_go_on = |byte: &u8| {
                    *byte >= 0x80
                        || b"(-/".contains(byte)
                        || total >= 7 && byte.is_ascii_alphabetic()
                };
                return !next.iter().any(may_go_on);
            }
        }
    }
    false
}

fn is_grouped_as_card(shape: u32) -> bool {
    matches!(shape >> 4, 0 | 0x44 | 0x444 | 0x4444 | 0x45 | 0x46 | 0x6)
}

/// Whether a figure of up to four digits stands alone, one space before.
fn follows_short_figure(behind: &[u8]) -> bool {
    let [figure @ .., b' '] = behind else { return false };
    let length = figure.iter().rev().take(5).take_while(|byte| byte.is_ascii_digit()).count();
    (1..=4).contains(&length) && matches!(figure[..figure.len() - length], [.., b' ' | b'\n'])
}
