//! Values generated from each kind's standard.

use std::net::{Ipv4Addr, Ipv6Addr};

use fastrand::Rng;

use super::assert_masks;

fn digits(rng: &mut Rng, count: usize) -> String {
    (0..count).map(|_| rng.digit(10)).collect()
}

fn in_fours(value: &str, joint: &str) -> String {
    let groups = value.as_bytes().chunks(4).map(|group| std::str::from_utf8(group).unwrap());
    groups.collect::<Vec<_>>().join(joint)
}

/// International and national forms.
fn regions() -> impl Iterator<Item = (&'static str, &'static str)> {
    let rows = include_str!("regions.tsv").lines().filter(|row| !row.starts_with('#'));
    rows.map(|row| row.split_once('\t').unwrap().1.split_once('\t').unwrap())
}

#[test]
fn every_region_is_found_in_international_form_with_no_cue() {
    let spellings = |(spaced, _): (&str, &str)| {
        [spaced.to_owned(), spaced.replace(' ', "-"), spaced.replace([' ', '-'], "")]
    };
    // Unbroken, the shortest are also signed counts.
    let telling = regions().flat_map(spellings).filter(|n| n.len() > 9 || n.contains([' ', '-']));
    assert_masks("phone", telling.map(|number| format!("Try «{number}», or not.")));
}

#[test]
fn every_region_is_found_in_national_form_after_a_label() {
    // Four digits could be a year, so the numbers of a few small islands need their country code.
    let numbers = regions().map(|(_, national)| national).filter(|national| national.len() > 4);
    assert_masks("phone", numbers.map(|national| format!("Phone: «{national}»\n7 days")));
}

#[test]
fn a_card_of_any_network_needs_its_check_digit() {
    let networks = [
        ("4", 13),
        ("4", 16),
        ("4", 19),
        ("51", 16),
        ("2221", 16),
        ("2720", 16),
        ("34", 15),
        ("37", 15),
        ("36", 14),
        ("305", 14),
        ("3528", 16),
        ("6011", 16),
        ("65", 16),
        ("62", 19),
        ("2200", 16),
        ("5018", 12),
        ("6759", 18),
        ("9792", 16),
    ];
    let (mut rng, mut cases) = (Rng::with_seed(1), Vec::new());
    for (prefix, length) in networks.repeat(10) {
        let body = prefix.to_owned() + &digits(&mut rng, length - prefix.len() - 1);
        let weigh = |(at, digit): (usize, u8)| {
            let digit = usize::from(digit - b'0');
            if at % 2 == 0 { [0, 2, 4, 6, 8, 1, 3, 5, 7, 9][digit] } else { digit }
        };
        let check = (10 - body.bytes().rev().enumerate().map(weigh).sum::<usize>() % 10) % 10;
        for joint in ["", " ", "-", "\u{A0}"] {
            cases.push(format!("Use «{}» now", in_fours(&format!("{body}{check}"), joint)));
        }
        cases.push(format!("Use {body}{} now", (check + 1) % 10));
    }
    assert_masks("card", cases);
}

#[test]
fn an_iban_of_any_country_needs_its_length_and_check_digits() {
    let (mut rng, mut cases) = (Rng::with_seed(2), Vec::new());
    for (length, countries) in crate::iban::COUNTRIES {
        for country in countries.split(' ') {
            let mut iban = |length: usize, error: u32| {
                let account = format!("BANK{}", digits(&mut rng, length - 8));
                let rearranged = format!("{account}{country}00");
                let decimal: String =
                    rearranged.chars().map(|c| c.to_digit(36).unwrap().to_string()).collect();
                let remainder = decimal.bytes().fold(0, |r, d| (r * 10 + u32::from(d - b'0')) % 97);
                format!("{country}{:02}{account}", 98 - remainder + error)
            };
            cases.extend(
                ["", " "].map(|joint| format!("To «{}» now", in_fours(&iban(length, 0), joint))),
            );
            cases.extend([iban(length, 1), iban(length + 1, 0)]);
        }
    }
    assert_masks("iban", cases);
}

#[test]
fn any_issued_ssn_is_found() {
    let mut rng = Rng::with_seed(3);
    let ssn = |area| format!("Ann «{area:03}-{:02}-{:04}».", rng.u8(1..100), rng.u16(1..10_000));
    assert_masks("ssn", (1..900).filter(|area| *area != 666).map(ssn));
}

#[test]
fn any_ip_address_is_found_in_every_spelling() {
    let (mut rng, mut cases) = (Rng::with_seed(4), Vec::new());
    for _ in 0..300 {
        let v4 = Ipv4Addr::from(rng.u32(..));
        let mut groups = [(); 8].map(|()| if rng.bool() { rng.u16(..) } else { 0 });
        groups[0] = rng.u16(0x2000..0x4000);
        let (short, full) = (Ipv6Addr::from(groups), groups.map(|g| format!("{g:04X}")).join(":"));
        cases.push(format!("http://«{v4}»/ «::ffff:{v4}»"));
        cases.push(format!("[«{short}»]:80, «{short}» or «{full}»."));
    }
    assert_masks("ip", cases);
}

#[test]
fn addresses_in_any_spaced_script_are_found() {
    let scripts = ['a'..='z', 'A'..='Z', 'à'..='ö', 'а'..='я', 'α'..='ω', 'א'..='ת', 'क'..='ह'];
    let mut rng = Rng::with_seed(5);
    let address = |at: usize| {
        let script = &scripts[at % scripts.len()];
        let [a, b, c, d] = [(); 4]
            .map(|()| (0..rng.u8(3..9)).map(|_| rng.char(script.clone())).collect::<String>());
        format!("To «{a}{}{b}{at}@{c}.{d}», please.", ['.', '_', '-', '+'][at % 4])
    };
    assert_masks("email", (0..280).map(address));
}
