//! Text files that travel as base64 or as a data URL.

use base64::Engine;
use base64::engine::general_purpose::{STANDARD, STANDARD_NO_PAD};
use percent_encoding::{NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};

use crate::json::Json;

/// The endings of text files, and the subtypes of text that is not under `text/`.
const TEXT_FORMATS: &str = "txt text log csv tsv md markdown json jsonl ndjson xml html htm yaml \
                            yml toml ini env sql eml rfc822 sh py js javascript ts \
                            python typescript rtf";

/// How a text file was encoded.
#[derive(Clone, Debug)]
pub struct Attachment {
    /// A data URL up to and including its comma, or nothing.
    header: String,
    is_base64: bool,
    pub(super) is_json: bool,
}

/// A string that splits as `data:TYPE;PARAMETERS,DATA`, as its header and its data.
pub(super) fn split_data_url(text: &str) -> Option<(&str, &str)> {
    text.get(..5).filter(|scheme| scheme.eq_ignore_ascii_case("data:"))?;
    let comma = text.bytes().take(256).position(|byte| byte == b',')?;
    Some(text.split_at(comma + 1))
}

impl Attachment {
    /// Bare base64.
    pub(super) fn plain() -> Self {
        Self { header: String::new(), is_base64: true, is_json: false }
    }

    /// Gives none unless the data URL, or the media type or file name beside the data, says text.
    pub(super) fn describe(encoded: &str, holder: &Json) -> Option<Self> {
        let beside = |keys: &[&str]| keys.iter().find_map(|key| holder[*key].as_str());
        let header = split_data_url(encoded).map_or("", |(header, _)| header);
        let declared = header.get(5..).or_else(|| beside(&["media_type", "mime_type", "mimeType"]));
        let declared = declared.unwrap_or_default().to_ascii_lowercase();
        let media_type = declared.split([';', ',']).next().unwrap_or_default().trim();
        let (family, subtype) = media_type.split_once('/').unwrap_or_default();
        if matches!(family, "image" | "audio" | "video") || subtype == "pdf" {
            return None;
        }
        // Windows sends a CSV file as `application/vnd.ms-excel`, so the name counts too.
        let name = beside(&["filename", "file_name", "document_name"]).unwrap_or_default();
        let ending = name.rsplit_once('.').unwrap_or_default().1.to_ascii_lowercase();
        let subtype = subtype.trim_end_matches("-code");
        let formats = [subtype.rsplit(['+', '-']).next().unwrap_or_default(), &ending];
        let is_text = family == "text"
            || !header.is_empty() && media_type.is_empty()
            || TEXT_FORMATS.split_whitespace().any(|known| formats.contains(&known));
        is_text.then(|| Self {
            header: header.into(),
            is_base64: header.is_empty() || declared.ends_with(";base64,"),
            is_json: formats.contains(&"json"),
        })
    }

    /// Gives none unless it holds UTF-8 text.
    pub(super) fn decode(&self, encoded: &str) -> Option<String> {
        let mut bytes: Vec<u8> = percent_decode_str(&encoded[self.header.len()..]).collect();
        if self.is_base64 {
            // Servers accept line breaks, no padding and the URL alphabet.
            bytes.retain(|byte| !byte.is_ascii_whitespace() && *byte != b'=');
            for byte in &mut bytes {
                match byte {
                    b'-' => *byte = b'+',
                    b'_' => *byte = b'/',
                    _ => {}
                }
            }
            bytes = STANDARD_NO_PAD.decode(bytes).ok()?;
        }
        // UTF-16 can pass for UTF-8, with a zero between its letters.
        String::from_utf8(bytes).ok().filter(|text| !text.contains('\0'))
    }

    pub(super) fn encode(&self, text: &str) -> String {
        let mut encoded = self.header.clone();
        if self.is_base64 {
            STANDARD.encode_string(text, &mut encoded);
        } else {
            encoded.extend(utf8_percent_encode(text, NON_ALPHANUMERIC));
        }
        encoded
    }
}
