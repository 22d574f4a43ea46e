//! Any text in any fragments and chunks: the stream gives the buffered result.

use baluster::Usage;
use baluster_chat::json::Json;
use baluster_chat::object;
use baluster_chat::wire::{Codec, Frame, FrameNotes, Slots};

use crate::rig::{ANSWER, WORD, call};

/// Two bytes choose the API and the size of the chunks. In the text, `|` marks a cut.
pub(crate) fn run(codecs: [&'static dyn Codec; 3], data: &[u8]) {
    let [api, size, marked @ ..] = data else { return };
    let (codec, Ok(marked)) = (codecs[usize::from(api % 3)], str::from_utf8(marked)) else {
        return;
    };
    let text = marked.replace('|', "");
    if text.is_empty() {
        return;
    }
    let (mut bytes, mut fragments) = (String::new(), Some(marked.split('|')));
    for mut frame in codec.replay(&codec.text_answer("m", &text, Usage::new(1, 1))) {
        let mut notes = FrameNotes::default();
        codec.read_frame(&mut frame, &mut notes);
        let frames: Vec<Frame> = match notes
            .deltas
            .iter()
            .find(|delta| !delta.text.is_empty())
            .map(|delta| delta.channel)
        {
            Some(channel) => fragments
                .take()
                .into_iter()
                .flatten()
                .map(|text| codec.delta_frame(channel, text, &frame))
                .collect(),
            None => vec![frame],
        };
        bytes.extend(frames.iter().map(|frame| format!("data: {}\n\n", frame.data.encode())));
    }
    bytes.extend(codec.terminator().map(|data| format!("data: {data}\n\n")));
    *ANSWER.lock().unwrap() =
        bytes.as_bytes().chunks(usize::from(*size) + 20).map(<[u8]>::to_vec).collect();

    let history = if codec.name() == "responses" { "input" } else { "messages" };
    let mut answer: Json =
        call(codec, object! {history: vec![object! {"role": "user"}], "stream": true}).unwrap();
    let mut slots = Slots::default();
    codec.answer_text(&mut answer, &mut slots);
    assert_eq!(
        slots.texts.iter().map(|slot| slot.text.as_str()).collect::<String>(),
        text.replace(WORD, "\"x\"")
    );
}
