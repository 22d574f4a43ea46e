//! Countries' identity, tax and health numbers.
//!
//! A number must pass its scheme's check. One in ten does that by chance, so it also needs a cue,
//! unless it is written in a form that nothing else has.

mod checks;
mod schemes;

use baluster_sdk::Reader;

use self::schemes::SCHEMES;
use crate::cues::Cues;
use crate::plain;

/// Without its separators.
const LONGEST: usize = 18;
const SHORTEST: usize = 8;
/// A cue counts for so many bytes.
const REACH: usize = 56;
/// These stand for any scheme.
const GENERAL_CUES: &str = "national-id|national-identi*|national-number|identity|identification|id-number|id-no|id-card|\
    personal-number|personal-id|personal-code|citizen*|tax-id*|tax-number|tax-no|taxpayer|tin|social-security|\
    social-insurance|health-card|health-number|insurance-number|government-id";

/// The end of the number that starts at `start`.
pub(crate) fn end(text: &Reader<'_>, start: usize, cues: &Cues<'_>) -> Option<usize> {
    if matches!(
        text.behind(start).as_bytes(),
        [.., b'0'..=b'9', b'.' | b'-' | b'/'] | [.., b'+' | b'$']
    ) {
        return None;
    }
    // The number without its separators, and its form: `9` for a digit and `A` for a letter.
    let (mut plain, mut form) = ([0; LONGEST], [0; 2 * LONGEST]);
    let (mut length, mut form_length, mut at, mut found) = (0, 0, start, None);
    loop {
        let group = text.run(at, LONGEST + 1, |c| c.is_ascii_alphanumeric());
        // A word in small letters is prose.
        let is_word = group.len() > 1 && group.bytes().all(|byte| byte.is_ascii_lowercase());
        if group.is_empty() || is_word || length + group.len() > LONGEST {
            return found;
        }
        for byte in group.bytes() {
            plain[length] = byte.to_ascii_uppercase();
            form[form_length] = if byte.is_ascii_digit() { b'9' } else { b'A' };
            (length, form_length) = (length + 1, form_length + 1);
        }
        at += group.len();
        let separator = text.char(at).filter(|c| matches!(c, ' ' | '.' | '-' | '/'));
        let goes_on = text.char(at).is_some_and(plain::is_wordlike)
            || separator.is_some_and(|c| c != ' ' && plain::is_digit_at(text, at + 1));
        if length >= SHORTEST && !goes_on && is_one(&plain[..length], &form[..form_length], cues) {
            found = Some(at);
        }
        let Some(separator) = separator else { return found };
        (form[form_length], form_length, at) = (separator as u8, form_length + 1, at + 1);
    }
}

fn is_one(plain: &[u8], form: &[u8], cues: &Cues<'_>) -> bool {
    let fits = |shape: &str| {
        let is_like =
            |(wanted, byte): (u8, &u8)| wanted == b'X' || (wanted == b'9') == byte.is_ascii_digit();
        shape.len() == plain.len() && shape.bytes().zip(plain).all(is_like)
    };
    let has_cue = |list: &str| cues.texts().iter().any(|text| has_cue(text, list));
    SCHEMES.iter().any(|scheme| {
        scheme.shapes.iter().any(|shape| fits(shape))
            && plain.iter().any(|byte| *byte != plain[0])
            && (scheme.check)(plain)
            && (scheme.evident.iter().any(|evident| is_written(evident, form))
                || has_cue(scheme.cues)
                || has_cue(GENERAL_CUES))
    })
}

fn is_written(wanted: &str, form: &[u8]) -> bool {
    wanted.len() == form.len()
        && wanted.bytes().zip(form).all(|(a, b)| a == *b || a == b'X' && b.is_ascii_alphanumeric())
}

pub(crate) fn is_named_in(header: &str) -> bool {
    has_cue(header, GENERAL_CUES) || SCHEMES.iter().any(|scheme| has_cue(header, scheme.cues))
}

/// Whether one of a list's phrases is in the end of a text. In a phrase, a dash stands for any gap
/// or none, and a last `*` for any ending.
fn has_cue(text: &str, list: &str) -> bool {
    let (text, from) = (text.as_bytes(), text.len().saturating_sub(REACH));
    let is_joined = |at: usize| {
        let is_hump = |a: u8, b: u8| a.is_ascii_lowercase() && b.is_ascii_uppercase();
        at > 0
            && text.get(at).is_some_and(|b| {
                b.is_ascii_alphabetic()
                    && text[at - 1].is_ascii_alphabetic()
                    && !is_hump(text[at - 1], *b)
            })
    };
    let is_at = |mut at: usize, phrase: &str| {
        for wanted in phrase.bytes() {
            match wanted {
                b'*' => return true,
                b'-' => {
                    at +=
                        text[at..].iter().take(2).take_while(|byte| b" _-.'".contains(byte)).count()
                }
                _ if text.get(at).map(u8::to_ascii_lowercase) == Some(wanted) => at += 1,
                _ => return false,
            }
        }
        !is_joined(at)
    };
    let mut starts = (from..text.len())
        .filter(|at| (text[*at].is_ascii_alphabetic() || text[*at] >= 0xC0) && !is_joined(*at));
    starts.any(|at| list.split('|').any(|phrase| is_at(at, phrase)))
}
