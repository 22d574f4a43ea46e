//! Spellings of each kind, and what only looks like one.

use super::assert_masks;

pub(super) const EMAILS: &[&str] = &[
    "Owner: «odile@example.org»",
    "Buyer: «ilse@example.org», copy «tomaz@example.net».",
    "<«first.last+tag@mail.example.co.uk»>",
    "'«o'neil@example.ie»'",
    "mailto:«ann@example.org»?subject=hi",
    "https://example.org/join?email=«ann@example.org»&plan=2",
    "«jürgen.müller@bücher.example» «иван@пример.рф» «संपर्क@उदाहरण.भारत»",
    "«用户@例子.广告»",
    "请联系«zhang@example.com»谢谢，或«12345678@example.cn»。",
    "«kim@example.kr»으로",
    "«ann＠example．org»",
    "«ann@xn--bcher-kva.xn--p1ai»",
    "«ann@[192.0.2.1]» «\"ann..lee\"@example.org»",
    "well...«ann@example.org»—or not",
    "«ann@example.org».Thanks",
    "«5035550172@sms.example.org»",
    r"first\n«ann@example.org»\nnext",
    "«ann@example.org»\n.next",
];

pub(super) const PHONES: &[&str] = &[
    "Try «503-555-0172», then wait.",
    "About your order: «(415) 555-0171»",
    "«(503) 555-0172», «(503)555-0172», «503.555.0172», «503 555 0172», «1-800-555-0172»",
    "«+1 (503) 555-0172 ext. 41», «001-503-555-0172x41», «+1.5035550172»",
    "«+44 (0)20 7946 0958», «(+44) 20 7946 0958», «+(44) 20 7946 0958», «0044 20 7946 0958»",
    "«020 7946 0958», «07700900123», «01 99 00 12 34», «01.99.00.12.34», «030/23125123»",
    "«(02) 5550 1234», «(11) 91234-5678», «8 (495) 123-45-67», «138-0013-8000», «98765 43210»",
    "«+1\u{A0}503\u{2011}555\u{2013}0172»",
    "電話は«０３－１２３４－５６７８»です",
    "«+৮৮০ ১৮১২-৩৪৫৬৭৮»",
    "(«503-555-0172»)",
    "«503-555-0172» «503-555-0173»/«503-555-0174»",
    "«503-555-0172» 24 hours",
    "«020 7946 0958» 12:30",
    "«+1 503 555 0172» 2024",
    "2024-01-15 «503-555-0172»\n42",
    "7,Ann,«503-555-0172»,42",
    "Phone: «5035550172»",
    "Call me on «555-0172».",
    "My number is «2123 4567»",
    "Il mio numero è «347 1234567»",
    "at any time «503-555-0172», «+49 (0) 30 / 231 251 - 23», «+(371) 2123 4567»",
    "Teléfono «912 345 678», телефон «123-45-67»",
    "手机号码«13800138000»",
    r#"{"homePhone": "«5035550172»", "id": "5035550173"}"#,
    "«2123 4567» (mobile)",
    "Contact our account manager at «503-555-0172»",
];

pub(super) const CARDS: &[&str] = &[
    "Pallet 4000007318629043, logged 1781234567, paid with «4000 0073 1862 9042»",
    "«2450007318629041»",
    "«4111 1111 1111 1111» «5500 0000 0000 0004»",
    "«4111-1111-1111-1111» 12/27",
    "«4111 1111 1111 1111» 123",
    "«3782 822463 10005», «3056 930902 5904»",
    "«４１１１\u{3000}１１１１\u{3000}１１１１\u{3000}１１１１»",
    "7,«4111111111111111»,42",
    "card number «7111111111111114»",
];

pub(super) const IBANS: &[&str] = &[
    "«DE89 3704 0044 0532 0130 00» by Friday",
    "«BE68 5390 0754 7034» THEN",
    "iban:«gb82west12345698765432».",
    "«FR14-2004-1010-0505-0001-3M02-606»",
    "«NO93\u{A0}8601\u{A0}1117\u{A0}947»\n12",
];

pub(super) const SSNS: &[&str] = &[
    "Ann, «536-90-4399», born 1980",
    "«536 90 4399»",
    "SSN «536904399»",
    "Her social security number is «536.90.4399».",
    "ITIN: «912-70-1234»",
];

pub(super) const IPS: &[&str] = &[
    "from «203.0.113.7», «10.0.0.1» and «8.8.8.8».",
    "http://«198.51.100.4»:8080/a and «192.168.0.0»/16",
    "«192.0.2.1»-«192.0.2.9»",
    "server «1.2.3.4»",
    "«2001:0db8:0000:0000:0000:ff00:0042:8329», «2001:DB8::1», «::1», «2001:db8::»/32.",
    "http://[«2001:db8::7»]:443/ and addr:«fe80::1%eth0»",
    "«::ffff:192.0.2.1» «64:ff9b::192.0.2.33».",
    "«2001:db8::1»: refused",
];

pub(super) const HARMLESS: &[&str] = &[
    "Ann Lee was born in 1984 and has 12 cats.",
    "1781234567 1781234567123 20240115103000 2024-01-15T10:30:00.123456+02:00",
    "Call me on 2024-01-15 10:30, 15.01.2024 or 01/15/2024 09:00, in 2019-2020.",
    "v1.2.3.4, 4.7.2.1, version 120.45.67.89, Chrome/120.0.0.0, 1.3.6.1.4.1.311",
    "ISBN 0-306-40615-2, 978-0-306-40615-7, 0306406152, 9780306406157",
    "550e8400-e29b-41d4-a716-446655440000 01234567-0123-4567-8901-012345678901",
    "da39a3ee5e6b4b0d3255bfef95601890afd80709 00:1a:2b:3c:4d:5e 00:1a:2b:ff:fe:3c:4d:5e",
    "$1,234,567.89, 1.234.567,89 €, 1 234 567 890, +25 000 000, 0.4111111111111111",
    "+37.7749295, -122.4194155",
    "2016 2017 2018 2019 2020\n412 503 555 0172 88\n01 02 03 04 05",
    "Nature 12(34) 1234-1245 (2019) 123-4567",
    "Order 503-555-0172, invoice no. 536-90-4399, INV-503-555-0172, IMEI 356938035643809",
    "9503-555-01729 55035550172123456789012345678901234567890",
    "Boston, MA 02134-1234",
    "4111 1111 1111 1112, card 4111111111111112, DE89 3704 0044 0532 0130 02",
    "000-12-3456, 666-12-3456, 912-12-3456, 536-00-4399, 536-90-0000",
    "256.1.1.1 12:30:45",
    "items[100::2], Add::add, std::f64, a @ b, @types/node, react@18.2.0, icon@2x.png",
    "git@example.org:team/repo postgres://app:pw@db.example.org/x",
    "const RING_OFFSET: u32 = 134217728; call(2147483648)",
    "We reach 2500000 users",
    "[email-qhzkwmrtplxa] phone: [phone-qhzkwmrtplxa] [redacted-card]@example.org",
];

#[test]
fn email_addresses_are_masked_whole() {
    assert_masks("email", EMAILS);
}

#[test]
fn phone_numbers_are_masked_whole() {
    assert_masks("phone", PHONES);
}

#[test]
fn cards_are_masked_whole() {
    assert_masks("card", CARDS);
}

#[test]
fn ibans_are_masked_whole() {
    assert_masks("iban", IBANS);
}

#[test]
fn ssns_are_masked_whole() {
    assert_masks("ssn", SSNS);
}

#[test]
fn ip_addresses_are_masked_whole() {
    assert_masks("ip", IPS);
}

#[test]
fn lookalikes_and_placeholders_are_left_alone() {
    assert_masks("nothing", HARMLESS);
}
