//! A request on the first line, and the provider's bytes after it: nothing may panic.

use baluster_chat::json::Json;
use baluster_chat::wire::{Codec, Frame};

use crate::rig::{ANSWER, call};

pub(crate) fn run(codec: &'static dyn Codec, data: &[u8]) {
    let mut lines = data.split_inclusive(|byte| *byte == b'\n');
    let Ok(request) = Json::parse(lines.next().unwrap_or_default()) else { return };
    assert!(serde_json::from_str::<serde::de::IgnoredAny>(&request.encode()).is_ok());
    *ANSWER.lock().unwrap() = lines.map(|line| chunk(codec, line)).collect();
    match call(codec, request) {
        Ok(answer) => _ = codec.replay(&answer),
        Err(error) => _ = codec.error_frame(&error),
    }
}

/// A fuzzer cannot guess a checksum, so a line `NAME {…}` becomes an event of Converse's.
fn chunk(codec: &dyn Codec, line: &[u8]) -> Vec<u8> {
    let named = str::from_utf8(line).ok().and_then(|line| line.split_once(' '));
    let Some((name, Ok(data))) =
        named.filter(|_| codec.name() == "converse").map(|(name, data)| (name, Json::parse(data)))
    else {
        return line.into();
    };
    let mut bytes = Vec::new();
    baluster_bedrock::write_event(&Frame { event: Some(name.into()), data }, &mut bytes);
    bytes
}
