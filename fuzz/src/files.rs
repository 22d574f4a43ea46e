//! Any bytes as an attached file: they are read or refused, and a word in a text file is masked.

use baluster_chat::api::Requests;
use baluster_chat::object;
use baluster_openai::ChatCompletions;
use baluster_pictures::{is_picture, paint};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use crate::rig::{RECEIVED, RUNTIME, WORD, call};

const MEDIA_TYPES: [&str; 4] =
    ["text/plain", "application/json", "application/pdf", "message/rfc822"];

/// The first byte chooses the media type.
pub(crate) fn run(data: &[u8]) {
    let [choice, bytes @ ..] = data else { return };
    // Tesseract gets only pixels, and takes seconds. So a picture is just decoded and written.
    if is_picture(bytes) {
        _ = RUNTIME.block_on(paint(bytes.into(), Vec::new()));
        return;
    }
    let media_type = MEDIA_TYPES[usize::from(*choice) % MEDIA_TYPES.len()];
    let file =
        object! {"file_data": format!("data:{media_type};base64,{}", STANDARD.encode(bytes))};
    let message = object! {"role": "user", "content": vec![object! {"type": "file", "file": file}]};
    _ = call(&ChatCompletions, object! {"messages": vec![message]});
    let received = std::mem::take(&mut *RECEIVED.lock().unwrap());
    for passage in ChatCompletions.read_request(&received).passages {
        assert!(!passage.text.contains(WORD), "{received:?}");
    }
}
