//! Payment card numbers, after ISO/IEC 7812.

use crate::cues::{Cues, Topic};
use crate::number::{Figures, Joint, Number, leading};

/// The end of the card number with which these figures start.
pub(crate) fn end(figures: &Figures, behind: &str, cues: &Cues<'_>) -> Option<usize> {
    let is_card = |number: &Number<'_>| {
        !figures.has_plus
            && is_grouped_as_card(*number)
            && passes_luhn(number.digits)
            && is_likely(figures, *number, behind, cues)
    };
    figures.numbers().rfind(is_card).map(|number| number.end)
}

/// One number in ten passes the Luhn check by chance, so the issuer or the words must agree.
fn is_likely(figures: &Figures, number: Number<'_>, behind: &str, cues: &Cues<'_>) -> bool {
    let (length, is_issued) = (number.digits.len(), is_issued(number.digits));
    if is_in_row_of_fours(figures, number) {
        let is_in_list = || is_issued_card(figures.digits_after(number)) || follows_card(behind);
        return is_issued && length == 16 && (is_in_list() || cues.within(Topic::Card, 12));
    }
    let is_unassigned = number.digits.starts_with(b"00");
    match cues.label() {
        Some(Topic::Card) => !is_unassigned,
        Some(Topic::Device | Topic::Phone) => false,
        Some(_) => is_issued && length >= 15,
        None if figures.is_among_figures
            && number.groups.len() == 1
            && !matches!(length, 15 | 16) =>
        {
            is_issued && cues.within(Topic::Card, 12)
        }
        None => is_issued || (length >= 14 && !is_unassigned && cues.within(Topic::Card, 5)),
    }
}

/// One more group after sixteen digits may be the expiry date or the security code.
fn is_in_row_of_fours(figures: &Figures, number: Number<'_>) -> bool {
    let fours_after = number.rest.iter().take_while(|group| group.length == 4).count();
    let spare = usize::from(number.digits.len() >= 15);
    number.joint() == Some(Joint::Space)
        && (figures.length_before == Some(4) || fours_after > spare)
}

pub(crate) fn is_issued_card(digits: &[u8]) -> bool {
    is_issued(digits) && passes_luhn(digits)
}

fn follows_card(behind: &str) -> bool {
    let four_groups = behind.as_bytes().last_chunk::<20>().into_iter().flatten();
    is_issued_card(&four_groups.copied().filter(u8::is_ascii_digit).collect::<Vec<_>>())
}

fn is_grouped_as_card(number: Number<'_>) -> bool {
    let in_fours = number.groups.split_last().is_some_and(|(last, others)| {
        last.length <= 4 && others.iter().all(|group| group.length == 4)
    });
    let is_usual =
        in_fours || matches!(number.shape(), 0x465 | 0x464 | 0x456 | 0x445 | 0x447 | 0x6D);
    let is_joined =
        matches!(number.joint(), Some(Joint::Space | Joint::Dash | Joint::Dot | Joint::Wide));
    (12..=19).contains(&number.digits.len())
        && (number.groups.len() == 1 || (is_usual && is_joined && !number.has_brackets()))
}

pub(crate) fn passes_luhn(digits: &[u8]) -> bool {
    let weigh = |(index, digit): (usize, &u8)| {
        let value = u32::from(digit & 0xF) << (index % 2);
        value / 10 + value % 10
    };
    digits.iter().rev().enumerate().map(weigh).sum::<u32>() % 10 == 0
}

/// Whether a network issues numbers of this length under these first digits.
fn is_issued(digits: &[u8]) -> bool {
    match (leading(digits, 4), digits.len()) {
        // Visa
        (4000..=4999, 13 | 16 | 19) => true,
        // Mastercard
        (2221..=2720 | 5100..=5599, 16) => true,
        // American Express
        (3400..=3499 | 3700..=3799, 15) => true,
        // Diners Club
        (3000..=3059 | 3095 | 3600..=3699 | 3800..=3999, 14 | 16) => true,
        // JCB, and its former ranges
        (3500..=3599, 16..=19) | (1800 | 2131, 15) => true,
        // Mir
        (2200..=2205, 16..=19) => true,
        // Maestro
        (604 | 5018 | 5020 | 5038 | 5600..=5899 | 6304 | 6390 | 6759 | 6761..=6763, _) => true,
        // Discover, UnionPay, RuPay, Elo, Verve, Dankort and the rest of Maestro
        (5000..=5099 | 5600..=6999 | 8100..=8299, 16..=19) => true,
        // Uzcard, Napas, Troy and Humo
        (8600 | 9704 | 9792 | 9860, 16) => true,
        _ => false,
    }
}
