//! Check digits. Each function gets a number in capitals, in one of its scheme's shapes.

/// A letter counts from 10.
pub(super) fn digit(number: &[u8], at: usize) -> u32 {
    char::from(number[at]).to_digit(36).unwrap_or(0)
}

pub(super) fn value(digits: &[u8]) -> u64 {
    digits.iter().fold(0, |value, digit| value * 10 + u64::from(digit & 0xF))
}

pub(super) fn weighted(number: &[u8], weights: &[u32]) -> u32 {
    weights.iter().enumerate().map(|(at, weight)| weight * digit(number, at)).sum()
}

/// Eleven less the remainder, where ten and eleven count as zero.
pub(super) fn eleven_minus(sum: u32) -> u32 {
    (11 - sum % 11) % 11 % 10
}

/// Whether these start with a month and with a day.
pub(super) fn is_day(month: &[u8], day: &[u8]) -> bool {
    (1..=12).contains(&value(&month[..2])) && (1..=31).contains(&value(&day[..2]))
}

pub(super) fn luhn(number: &[u8]) -> bool {
    crate::card::passes_luhn(number)
}

/// ISO 7064's hybrid system.
pub(super) fn mod_11_10(number: &[u8]) -> bool {
    let step =
        |check: u32, at| ((if check == 0 { 10 } else { check }) * 2 % 11 + digit(number, at)) % 10;
    (0..number.len()).fold(5, step) == 1
}

pub(super) fn verhoeff(number: &[u8]) -> bool {
    const SHUFFLE: [u32; 10] = [1, 5, 7, 6, 2, 8, 3, 0, 9, 4];
    // The symmetries of a pentagon: five turns, and then five reflections.
    let compose = |a: u32, b: u32| {
        let turn = (if a < 5 { a + b } else { a + 10 - b }) % 5;
        turn + 5 * u32::from((a < 5) != (b < 5))
    };
    let shuffled = |place: usize| {
        (0..place % 8).fold(digit(number, number.len() - 1 - place), |it, _| SHUFFLE[it as usize])
    };
    (0..number.len()).map(shuffled).fold(0, compose) == 0
}

pub(super) fn cuit(number: &[u8]) -> bool {
    let check =
        b"012345678990"[11 - weighted(number, &[5, 4, 3, 2, 7, 6, 5, 4, 3, 2]) as usize % 11];
    matches!(number[0], b'2' | b'3' | b'5') && check == number[10]
}

pub(super) fn medicare(number: &[u8]) -> bool {
    (2..=6).contains(&digit(number, 0))
        && weighted(number, &[1, 3, 7, 9, 1, 3, 7, 9]) % 10 == digit(number, 8)
}

/// For those born from 2000 on, a 2 goes before the number.
pub(super) fn belgian(number: &[u8]) -> bool {
    [0, 2_000_000_000]
        .iter()
        .any(|century| 97 - (century + value(&number[..9])) % 97 == value(&number[9..]))
}

pub(super) fn cpf(number: &[u8]) -> bool {
    const WEIGHTS: [u32; 10] = [11, 10, 9, 8, 7, 6, 5, 4, 3, 2];
    eleven_minus(weighted(number, &WEIGHTS[1..])) == digit(number, 9)
        && eleven_minus(weighted(number, &WEIGHTS)) == digit(number, 10)
}

pub(super) fn rut(number: &[u8]) -> bool {
    let sum = weighted(number, &[3, 2, 7, 6, 5, 4, 3, 2][9 - number.len()..]);
    number.last() == Some(&b"0K987654321"[sum as usize % 11])
}

pub(super) fn chinese(number: &[u8]) -> bool {
    let sum = weighted(number, &[7, 9, 10, 5, 8, 4, 2, 1, 6, 3, 7, 9, 10, 5, 8, 4, 2]);
    let is_born =
        (1900..2100).contains(&value(&number[6..10])) && is_day(&number[10..], &number[12..]);
    is_born && b"10X98765432"[sum as usize % 11] == number[17]
}

pub(super) fn finnish(number: &[u8]) -> bool {
    let own = &number[number.len() - 4..];
    let remainder = (value(&number[..6]) * 1000 + value(&own[..3])) % 31;
    is_day(&number[2..], number) && b"0123456789ABCDEFHJKLMNPRSTUVWXY"[remainder as usize] == own[3]
}

/// Corsica's departments 2A and 2B count as 19 and 18.
pub(super) fn nir(number: &[u8]) -> bool {
    let department = match &number[5..7] {
        b"2A" => 19,
        b"2B" => 18,
        digits => value(digits),
    };
    let whole = (value(&number[..5]) * 100 + department) * 1_000_000 + value(&number[7..13]);
    97 - whole % 97 == value(&number[13..])
}

/// The sum of each product's digits, where a letter is its place in the alphabet, in two digits.
fn cross_sum(number: &[u8], weights: &[u32]) -> u32 {
    let digits = (0..number.len()).flat_map(|at| match digit(number, at) {
        letter @ 10.. => [Some((letter - 9) / 10), Some((letter - 9) % 10)],
        digit => [Some(digit), None],
    });
    digits
        .flatten()
        .zip(weights)
        .map(|(digit, weight)| digit * weight / 10 + digit * weight % 10)
        .sum()
}

pub(super) fn german_pension(number: &[u8]) -> bool {
    cross_sum(number, &[2, 1, 2, 5, 7, 1, 2, 1, 2, 1, 2, 1]) % 10 == digit(number, 11)
}

pub(super) fn german_health(number: &[u8]) -> bool {
    cross_sum(number, &[1, 2, 1, 2, 1, 2, 1, 2, 1, 2]) % 10 == digit(number, 9)
}

pub(super) fn irish(number: &[u8]) -> bool {
    const LETTERS: &[u8] = b"WABCDEFGHIJKLMNOPQRSTUV";
    let last = number
        .get(8)
        .and_then(|last| LETTERS.iter().position(|letter| letter == last))
        .unwrap_or(0);
    LETTERS[(weighted(number, &[8, 7, 6, 5, 4, 3, 2]) as usize + 9 * last) % 23] == number[7]
}

pub(super) fn codice_fiscale(number: &[u8]) -> bool {
    const ODD: [u32; 26] = [
        1, 0, 5, 7, 9, 13, 15, 17, 19, 21, 2, 4, 18, 20, 11, 3, 6, 8, 12, 14, 16, 10, 22, 25, 24,
        23,
    ];
    let place = |at: usize| digit(number, at) - if number[at].is_ascii_digit() { 0 } else { 10 };
    let sum: u32 =
        (0..15).map(|at| if at % 2 == 0 { ODD[place(at) as usize] } else { place(at) }).sum();
    b"ABCDEHLMPRST".contains(&number[8]) && sum % 26 == place(15)
}

/// Its alphabet has Ñ after N.
pub(super) fn curp(number: &[u8]) -> bool {
    let sum: u32 = (0..17)
        .map(|at| (digit(number, at) + u32::from(number[at] > b'N')) * (18 - at as u32))
        .sum();
    (sum + digit(number, 17)).is_multiple_of(10)
}

pub(super) fn norwegian(number: &[u8]) -> bool {
    weighted(number, &[3, 7, 6, 1, 8, 9, 4, 5, 2, 1]).is_multiple_of(11)
        && weighted(number, &[5, 4, 3, 2, 7, 6, 5, 4, 3, 2, 1]).is_multiple_of(11)
}

pub(super) fn romanian(number: &[u8]) -> bool {
    b"01234567891"[weighted(number, &[2, 7, 9, 1, 4, 6, 3, 5, 8, 2, 7, 9]) as usize % 11]
        == number[12]
}

pub(super) fn singaporean(number: &[u8]) -> bool {
    let (letters, offset) = match number[0] {
        b'S' => (b"JZIHGFEDCBA", 0),
        b'T' => (b"JZIHGFEDCBA", 4),
        b'F' => (b"XWUTRQPNMLK", 0),
        b'G' => (b"XWUTRQPNMLK", 4),
        b'M' => (b"XWUTRQPNJLK", 3),
        _ => return false,
    };
    letters[(weighted(&number[1..], &[2, 7, 6, 5, 4, 3, 2]) + offset) as usize % 11] == number[8]
}

/// A foreigner's X, Y or Z counts as 0, 1 or 2.
pub(super) fn spanish(number: &[u8]) -> bool {
    let first = match number[0] {
        b'0'..=b'9' => number[0] - b'0',
        b'X'..=b'Z' => number[0] - b'X',
        _ => return false,
    };
    let whole = u64::from(first) * 10_000_000 + value(&number[1..8]);
    b"TRWAGMYFPDXBNJZSQVHLCKE"[(whole % 23) as usize] == number[8]
}

pub(super) fn swedish(number: &[u8]) -> bool {
    let short = &number[number.len() - 10..];
    is_day(&short[2..], &short[4..]) && luhn(short)
}

pub(super) fn turkish(number: &[u8]) -> bool {
    weighted(number, &[7, 9, 7, 9, 7, 9, 7, 9, 7]) % 10 == digit(number, 9)
        && weighted(number, &[1; 10]) % 10 == digit(number, 10)
}

/// It has no check digit, but only some letters are issued.
pub(super) fn nino(number: &[u8]) -> bool {
    let is_unused = number[..2].iter().any(|letter| b"DFIQUV".contains(letter))
        || number[1] == b'O'
        || [b"BG", b"GB", b"KN", b"NK", b"NT", b"TN", b"ZZ"]
            .iter()
            .any(|prefix| number.starts_with(*prefix));
    !is_unused && (b'A'..=b'D').contains(&number[8])
}
