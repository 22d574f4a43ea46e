//! A request on the first line, and the provider's bytes after it: nothing may panic.

use baluster_chat::json::Json;
use baluster_chat::wire::Codec;

use crate::rig::{ANSWER, call};

pub(crate) fn run(codec: &'static dyn Codec, data: &[u8]) {
    let mut lines = data.split_inclusive(|byte| *byte == b'\n');
    let Ok(request) = Json::parse(lines.next().unwrap_or_default()) else { return };
    assert!(serde_json::from_str::<serde::de::IgnoredAny>(&request.encode()).is_ok());
    *ANSWER.lock().unwrap() = lines.map(<[u8]>::to_vec).collect();
    match call(codec, request) {
        Ok(answer) => _ = codec.replay(&answer),
        Err(error) => _ = codec.error_frame(&error),
    }
}
