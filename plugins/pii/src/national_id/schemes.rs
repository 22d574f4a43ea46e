//! Each scheme's forms, check and cues.

use super::checks::*;

pub(super) struct Scheme {
    /// Without separators. `9` is a digit, `A` a letter and `X` either.
    pub(super) shapes: &'static [&'static str],
    pub(super) check: fn(&[u8]) -> bool,
    /// Written like this, it needs no cue.
    pub(super) evident: &'static [&'static str],
    pub(super) cues: &'static str,
}

const fn scheme(
    shapes: &'static [&'static str],
    check: fn(&[u8]) -> bool,
    evident: &'static [&'static str],
    cues: &'static str,
) -> Scheme {
    Scheme { shapes, check, evident, cues }
}

const NINE: &[&str] = &["999999999"];
const TEN: &[&str] = &["9999999999"];
const ELEVEN: &[&str] = &["99999999999"];
const TWELVE: &[&str] = &["999999999999"];
const THIRTEEN: &[&str] = &["9999999999999"];
const CODICE: &[&str] = &["AAAAAAXXAXXAXXXA"];
const CURP: &[&str] = &["AAAA999999AAAAAAX9"];
const RESIDENT: &[&str] = &["99999999999999999X"];

#[rustfmt::skip]
pub(super) static SCHEMES: &[Scheme] = &[
    // Argentina
    scheme(ELEVEN, cuit, &["99-99999999-9"], "cuit|cuil"),
    // Australia
    scheme(NINE, |n| weighted(n, &[1, 4, 3, 7, 5, 8, 6, 9, 10]).is_multiple_of(11), &[], "tfn|tax-file"),
    scheme(&["9999999999", "99999999999"], medicare, &[], "medicare"),
    // Austria
    scheme(TEN, |n| weighted(n, &[3, 7, 9, 0, 5, 8, 4, 2, 1, 6]) % 11 == digit(n, 3), &[], "svnr|sv-n*|vnr|sozialversicherung*|versicherungsn*"),
    // Belgium
    scheme(ELEVEN, belgian, &["99.99.99-999.99"], "rijksregister*|registre-national|niss|insz|national-regist*"),
    // Brazil
    scheme(ELEVEN, cpf, &["999.999.999-99"], "cpf"),
    // Canada
    scheme(NINE, luhn, &[], "sin|nas|assurance-sociale"),
    // Chile
    scheme(&["9999999X", "99999999X"], rut, &["99.999.999-X", "9.999.999-X"], "rut"),
    // China
    scheme(RESIDENT, chinese, RESIDENT, "身份证*|resident"),
    // Croatia
    scheme(ELEVEN, mod_11_10, &[], "oib"),
    // Czechia and Slovakia
    scheme(TEN, |n| value(&n[..9]) % 11 % 10 == u64::from(digit(n, 9)), &["999999/9999"], "rodn*|birth-number"),
    // Denmark, whose numbers have no check digit
    scheme(TEN, |n| is_day(&n[2..], n), &[], "cpr|personnummer"),
    // Finland
    scheme(&["999999999X", "999999A999X"], finnish, &["999999-999X", "999999A999X"], "hetu|henkilötunnus"),
    // France
    scheme(&["999999X99999999"], nir, &["9 99 99 9X 999 999 99"], "nir|insee|sécu*|securite-sociale|vitale"),
    scheme(THIRTEEN, |n| value(&n[..10]) % 511 == value(&n[10..]), &[], "fiscal*|nif|spi"),
    // Germany
    scheme(ELEVEN, mod_11_10, &[], "steuer*|idnr|identifikationsn*"),
    scheme(&["99999999A999"], german_pension, &["99999999A999", "99 999999 A 999"], "rentenvers*|sozialvers*|versicherungsn*|rvnr|svnr|sv-n*"),
    scheme(&["A999999999"], german_health, &[], "kvnr|krankenvers*|versichertenn*"),
    // Greece
    scheme(ELEVEN, luhn, &[], "amka|ΑΜΚΑ"),
    // India
    scheme(TWELVE, |n| n[0] > b'1' && verhoeff(n), &[], "aadha*|adhaa*|uid*|आधार"),
    scheme(&["AAAAA9999A"], |n| b"ABCFGHJLPT".contains(&n[3]), &["AAAAA9999A"], "pan"),
    // Ireland
    scheme(&["9999999A", "9999999AA"], irish, &[], "pps|ppsn|personal-public"),
    // Israel
    scheme(NINE, luhn, &[], "teudat|israeli-id|זהות"),
    // Italy
    scheme(CODICE, codice_fiscale, CODICE, "codice"),
    // Japan
    scheme(TWELVE, |n| eleven_minus(weighted(n, &[6, 5, 4, 3, 2, 7, 6, 5, 4, 3, 2])) == digit(n, 11), &[], "my-number|individual-number|マイナンバー*|個人番号*"),
    // Mexico
    scheme(CURP, curp, CURP, "curp"),
    // The Netherlands
    scheme(NINE, |n| weighted(n, &[9, 8, 7, 6, 5, 4, 3, 2]) % 11 == digit(n, 8), &[], "bsn|burgerservice*|sofi*"),
    // Norway
    scheme(ELEVEN, norwegian, &[], "fødselsn*|fodselsn*|fnr|personnummer"),
    // Poland
    scheme(ELEVEN, |n| weighted(n, &[1, 3, 7, 9, 1, 3, 7, 9, 1, 3, 1]).is_multiple_of(10), &[], "pesel"),
    // Portugal
    scheme(NINE, |n| eleven_minus(weighted(n, &[9, 8, 7, 6, 5, 4, 3, 2])) == digit(n, 8), &[], "nif|contribuinte"),
    // Romania
    scheme(THIRTEEN, romanian, &[], "cnp|cod-numeric"),
    // Singapore
    scheme(&["A9999999A"], singaporean, &["A9999999A"], "nric|fin"),
    // South Africa
    scheme(THIRTEEN, |n| is_day(&n[2..], &n[4..]) && luhn(n), &[], "sa-id|rsa-id|african-id"),
    // South Korea, whose newer numbers have no check digit
    scheme(THIRTEEN, |n| is_day(&n[2..], &n[4..]) && (1..=8).contains(&digit(n, 6)), &["999999-9999999"], "rrn|resident|주민*"),
    // Spain
    scheme(&["X9999999A"], spanish, &["X9999999A", "99999999-A", "A-9999999-A", "99.999.999-A"], "dni|nie|nif"),
    // Sweden
    scheme(&["9999999999", "999999999999"], swedish, &["999999-9999", "99999999-9999"], "personnummer|personnr|pnr"),
    // Switzerland
    scheme(THIRTEEN, |n| n.starts_with(b"756") && weighted(n, &[1, 3, 1, 3, 1, 3, 1, 3, 1, 3, 1, 3, 1]).is_multiple_of(10), &["999.9999.9999.99"], "ahv|avs"),
    // Turkey
    scheme(ELEVEN, turkish, &[], "kimlik|tckn"),
    // The United Kingdom
    scheme(&["AA999999A"], nino, &["AA999999A", "AA 99 99 99 A", "AA 999999 A"], "nino|ni|national-insurance"),
    scheme(TEN, |n| weighted(n, &[10, 9, 8, 7, 6, 5, 4, 3, 2, 1]).is_multiple_of(11), &[], "nhs"),
    scheme(TEN, |n| b"21987654321"[weighted(&n[1..], &[6, 7, 8, 9, 10, 5, 4, 3, 2]) as usize % 11] == n[0], &[], "utr"),
];
