//! Any text in any fragments and chunks: the stream gives the buffered result.

use baluster::Usage;
use baluster_chat::json::Json;
use baluster_chat::object;
use baluster_chat::wire::{Codec, Frame, FrameNotes, Slots};

use crate::rig::{ANSWER, WORD, call};

/// Two bytes choose the API and the size of the chunks. In the text, `|` marks a cut.
pub(crate) fn run(codecs: [&'static dyn Codec; 5], data: &[u8]) {
    let [api, size, marked @ ..] = data else { return };
    let (codec, Ok(marked)) = (codecs[usize::from(*api) % codecs.len()], str::from_utf8(marked))
    else {
        return;
    };
    let text = marked.replace('|', "");
    if text.is_empty() {
        return;
    }
    let (mut bytes, mut fragments) = (Vec::new(), Some(marked.split('|')));
    for mut frame in codec.replay(&codec.text_answer("m", &text, Usage::new(1, 1))) {
        let mut notes = FrameNotes::default();
        codec.read_frame(&mut frame, &mut notes);
        // The answer's own pieces are emptied, and the fuzzer's go before the first of them.
        let delta = notes.deltas.iter_mut().find(|delta| !delta.text.is_empty());
        if let Some(channel) = delta.map(|delta| (delta.channel, std::mem::take(delta.text)).0) {
            for text in fragments.take().into_iter().flatten() {
                write(codec, &codec.delta_frame(channel, text, &frame), &mut bytes);
            }
        }
        write(codec, &frame, &mut bytes);
    }
    bytes.extend(
        codec.terminator().map(|data| format!("data: {data}\n\n")).unwrap_or_default().bytes(),
    );
    *ANSWER.lock().unwrap() = bytes.chunks(usize::from(*size) + 20).map(<[u8]>::to_vec).collect();

    let history = match codec.name() {
        "responses" => "input",
        "generate_content" => "contents",
        _ => "messages",
    };
    let mut answer: Json =
        call(codec, object! {history: vec![object! {"role": "user"}], "stream": true}).unwrap();
    let mut slots = Slots::default();
    codec.answer_text(&mut answer, &mut slots);
    assert_eq!(
        slots.texts.iter().map(|slot| slot.text.as_str()).collect::<String>(),
        text.replace(WORD, "\"x\"")
    );
}

fn write(codec: &dyn Codec, frame: &Frame, bytes: &mut Vec<u8>) {
    match codec.name() {
        "converse" => baluster_bedrock::write_event(frame, bytes),
        _ => bytes.extend(format!("data: {}\n\n", frame.data.encode()).bytes()),
    }
}
