//! Figures that have the length of a phone number, and are something else.

use baluster_sdk::Reader;

use crate::number::{Joint, Number, leading};

const UNITS: &str = "usd eur gbp jpy inr dollars euros pounds bytes kb mb gb ms ns seconds km kg \
    miles times users people customers subscribers units rows records tokens";

/// Whether it starts with a date, in any order of day, month and year.
pub(super) fn is_date(number: Number<'_>) -> bool {
    let [first, second, third, rest @ ..] = number.groups else { return false };
    let (a, b, c) = (number.value(0), number.value(1), number.value(2));
    let is_day_and_month = |x: u32, y: u32| x.min(y) >= 1 && x.min(y) <= 12 && x.max(y) <= 31;
    let ends_there = rest.first().is_none_or(|next| next.joint != third.joint);
    second.joint == third.joint
        && !first.bracketed
        && match (first.length, second.length, third.length) {
            (4, 1..=2, 1..=2) => is_year(a) && is_day_and_month(b, c),
            (1..=2, 1..=2, 4) => is_year(c) && is_day_and_month(a, b),
            (2, 2, 2) => third.joint != Joint::Space && ends_there && is_day_and_month(a, b),
            _ => false,
        }
}

fn is_year(value: u32) -> bool {
    (1900..2100).contains(&value)
}

/// As in +25 000 000.
pub(super) fn is_round_amount(number: Number<'_>) -> bool {
    number.digits.ends_with(b"00000")
        || (is_in_thousands(number) && number.digits.ends_with(b"000"))
}

fn is_in_thousands(number: Number<'_>) -> bool {
    matches!(number.joint(), Some(Joint::Space | Joint::Dot))
        && number.groups.first().is_some_and(|first| first.length <= 3)
        && number.groups.iter().skip(1).all(|group| group.length == 3)
}

/// An ISBN-10 ends in a lone check digit, and an ISBN-13 has a prefix of its own.
pub(super) fn is_isbn(number: Number<'_>) -> bool {
    match number.digits.len() {
        10 => number.groups.len() == 4 && number.shape() & 0xF == 1,
        13 => matches!(leading(number.digits, 3), 978 | 979),
        _ => false,
    }
}

/// Whether only a label could make it a phone number.
pub(super) fn is_other_figure(number: Number<'_>) -> bool {
    let digits = number.digits;
    let starts_with_date = is_year(leading(digits, 4))
        && (1..=12).contains(&(leading(digits, 6) % 100))
        && (1..=31).contains(&(leading(digits, 8) % 100));
    let is_dotted = number.joints().any(|joint| joint == Joint::Dot);
    let has_lone_digit =
        number.groups.iter().skip(1).any(|group| group.length == 1 && !group.bracketed);
    is_round_amount(number)
        || is_isbn(number)
        || has_lone_digit
        || match number.shape() {
            // Unix time, in seconds or milliseconds.
            0xA | 0xD if digits.starts_with(b"1") => true,
            0x8 | 0xC | 0xE | 0x86 => starts_with_date,
            0x44 if is_year(number.value(0)) && is_year(number.value(1)) => true,
            0x54 => number.joint() == Some(Joint::Dash),
            0x34 => false,
            _ => {
                is_dotted
                    && (number.groups.len() == 2 || number.joint().is_none() && digits.len() < 9)
            }
        }
}

/// As in "2500000 users".
pub(super) fn has_unit(text: &Reader<'_>, number: Number<'_>) -> bool {
    let word = text.after(number.end, " ").map(|at| text.run(at, 12, |c| c.is_ascii_alphabetic()));
    word.is_some_and(|word| UNITS.split(' ').any(|unit| unit.eq_ignore_ascii_case(word)))
}
