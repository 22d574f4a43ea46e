//! The country codes of E.164, and the lengths of each country's national numbers.
//!
//! The lengths come from the metadata of libphonenumber 9.0.45, copyright The Libphonenumber
//! Authors, under the Apache License 2.0.

use std::ops::RangeInclusive;

use crate::number::leading;

/// Whether these digits are a country code and a national number of a length that it has.
pub(super) fn allows(digits: &[u8]) -> bool {
    let fits = |code_length| {
        let national = digits.get(code_length..)?;
        let lengths = national_lengths(leading(digits, code_length))?;
        // People keep the trunk zero, as in +44 (0)20.
        let has_trunk = national.starts_with(b"0") && lengths.contains(&(national.len() - 1));
        Some(has_trunk || lengths.contains(&national.len()))
    };
    digits.len() >= 7 && !digits.starts_with(b"0") && (1..=3).find_map(fits) == Some(true)
}

fn national_lengths(country_code: u32) -> Option<RangeInclusive<usize>> {
    Some(match country_code {
        290 => 4..=5,
        683 | 690 => 4..=7,
        98 => 4..=10,
        352 => 4..=11,
        598 => 4..=12,
        43 | 49 => 4..=13,
        500 | 682 => 5..=5,
        247 => 5..=6,
        676 | 677 | 678 | 688 => 5..=7,
        47 | 386 | 686 => 5..=8,
        27 | 685 => 5..=10,
        31 | 852 => 5..=11,
        61 | 358 | 971 => 5..=12,
        64 | 82 => 5..=13,
        298 | 299 | 672 | 687 => 6..=6,
        597 => 6..=7,
        40 | 252 | 355 | 376 | 421 | 508 | 681 | 689 => 6..=9,
        48 | 53 | 95 | 880 => 6..=10,
        375 | 595 => 6..=11,
        39 | 46 | 359 | 381 => 6..=12,
        63 => 6..=13,
        238 | 239 | 246 | 248 | 269 | 291 | 297 | 592 | 673 | 674 | 680 | 691 | 692 => 7..=7,
        241 | 599 | 670 | 675 | 853 | 961 | 965 | 975 => 7..=8,
        220 | 231 | 245 | 265 | 354 | 385 | 423 | 967 | 968 => 7..=9,
        44 | 84 | 230 | 243 | 254 | 263 | 267 | 353 | 372 | 960 => 7..=10,
        501 | 503 | 507 | 679 | 886 | 974 => 7..=11,
        86 | 882 | 972 => 7..=12,
        62 | 90 => 7..=13,
        45 | 216 | 222 | 223 | 226 | 227 | 228 | 232 | 235 | 236 | 253 | 257 | 266 | 350 | 356
        | 357 | 370 | 371 | 373 | 374 | 389 | 505 | 509 | 800 | 808 | 973 | 993 => 8..=8,
        32 | 36 | 51 | 213 | 224 | 233 | 237 | 250 | 258 | 264 | 268 | 377 | 382 | 387 | 591
        | 962 | 963 => 8..=9,
        20 | 60 | 378 | 506 | 850 | 855 | 856 | 964 | 970 | 976 => 8..=10,
        55 | 57 | 65 | 502 | 504 | 593 | 977 => 8..=11,
        92 | 383 | 883 => 8..=12,
        66 | 81 | 91 => 8..=13,
        33 | 34 | 93 | 94 | 211 | 212 | 218 | 221 | 240 | 242 | 244 | 249 | 251 | 255 | 256
        | 260 | 261 | 262 | 351 | 590 | 594 | 596 | 979 | 992 | 994 | 995 | 998 => 9..=9,
        380 | 881 | 966 | 996 => 9..=10,
        56 => 9..=11,
        41 | 420 | 870 => 9..=12,
        1 | 52 | 58 | 225 | 229 => 10..=10,
        54 => 10..=11,
        30 | 234 => 10..=12,
        7 => 10..=14,
        888 => 11..=11,
        878 => 12..=12,
        _ => return None,
    })
}
