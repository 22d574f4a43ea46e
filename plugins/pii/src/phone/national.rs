//! The national groupings that are seldom anything but a phone number.

use crate::number::{Joint, Number};

pub(super) fn is_usual(number: Number<'_>) -> bool {
    let is_decimal = number.groups.len() == 2 && number.joint() == Some(Joint::Dot);
    !is_decimal
        && (has_bracketed_area(number)
            || has_trunk_zero(number)
            || is_grouped_without_trunk(number))
}

/// As in (503) 555-0172, (11) 91234-5678 and 8 (495) 123-45-67.
fn has_bracketed_area(number: Number<'_>) -> bool {
    let Some(index) = number.groups.iter().take(2).position(|group| group.bracketed) else {
        return false;
    };
    let Some((lead, [area, line @ ..])) = number.groups.split_at_checked(index) else {
        return false;
    };
    let has_zero = number.digits.starts_with(b"0");
    // A longer figure in brackets is the year of a citation.
    let is_area = matches!(area.length, 2 | 3) || (has_zero && area.length > 3);
    let line_length: usize = line.iter().map(|group| group.length).sum();
    is_area
        && lead.iter().all(|group| group.length <= 3)
        && line.iter().all(|group| !group.bracketed && group.joint != Joint::Wide)
        && (if has_zero { 5 } else { 7 }..=9).contains(&line_length)
        && (8..=13).contains(&number.digits.len())
        // "12(34) 1234-1245" is a volume, an issue and pages.
        && (lead.is_empty() || area.joint != Joint::Tight || area.length == 3)
}

/// Most of the world dials 0 before the area code: 020 7946 0958, 01 23 45 67 89, 030/1234567.
fn has_trunk_zero(number: Number<'_>) -> bool {
    let ([b'0', second @ b'1'..=b'9', ..], [area, line @ ..]) = (number.digits, number.groups)
    else {
        return false;
    };
    let length = number.digits.len();
    match number.shape() {
        // Mobile numbers in Britain and much of Asia and Africa.
        0xB => matches!(second, b'7' | b'9'),
        // A ZIP+4 code, an SSN and the start of a card number.
        0x54 | 0x324 | 0x444 => false,
        // A list, or a dump of bits or bytes.
        _ if counts_upwards(number) || number.digits.iter().all(|digit| *digit <= b'1') => false,
        _ if number.digits.ends_with(b"000000") => false,
        0x333 => number.joint() == Some(Joint::Space),
        _ => {
            (9..=12).contains(&length)
                && (2..=6).contains(&area.length)
                && (1..=4).contains(&line.len())
                && line.iter().all(|group| group.length >= 2 && !group.bracketed)
        }
    }
}

fn counts_upwards(number: Number<'_>) -> bool {
    number.groups.len() > 3
        && (1..number.groups.len()).all(|i| number.value(i) == number.value(i - 1) + 1)
}

fn is_grouped_without_trunk(number: Number<'_>) -> bool {
    let first = number.digits.first().copied().unwrap_or(b'0');
    let is_punctuated = matches!(number.joints().next_back(), Some(Joint::Dash | Joint::Dot));
    let is_plain = number.joints().all(|joint| joint != Joint::Wide);
    is_plain
        && match number.shape() {
            // North America, Mexico, Italy
            0x334 => {
                is_punctuated
                    || (first >= b'2' && number.joints().next_back() == Some(Joint::Space))
            }
            0x1334 => first == b'1',
            0x3334 => number.digits.starts_with(b"001"),
            // China
            0x344 => matches!(number.digits, [b'1', b'3'..=b'9', ..]),
            // India
            0x55 => {
                first >= b'6'
                    && number.joint() == Some(Joint::Space)
                    && !number.digits.ends_with(b"00")
            }
            // Russia, Turkey
            0x3322 => first >= b'2',
            0x13322 => matches!(first, b'7' | b'8'),
            // Spain
            0x3222 => first >= b'6' && number.joint() == Some(Joint::Space),
            // Brazil
            0x254 => number.digits.get(2) == Some(&b'9') && is_punctuated,
            // Australia's and India's service numbers
            0x433 | 0x434 => {
                number.digits.starts_with(b"1800") || number.digits.starts_with(b"1300")
            }
            _ => false,
        }
}
