//! Five fuzz targets in one program, chosen by `FUZZ_TARGET`: it links wasmtime once, not five times.

#![no_main]

mod codecs;
mod edits;
mod rig;
mod stream;

use std::sync::LazyLock;

use baluster_anthropic::Messages;
use baluster_openai::{ChatCompletions, Responses};

static TARGET: LazyLock<String> =
    LazyLock::new(|| std::env::var("FUZZ_TARGET").unwrap_or_default());

libfuzzer_sys::fuzz_target!(|data: &[u8]| match TARGET.as_str() {
    "chat" => codecs::run(&ChatCompletions, data),
    "responses" => codecs::run(&Responses, data),
    "messages" => codecs::run(&Messages, data),
    "edits" => edits::run(data),
    "stream" => stream::run([&ChatCompletions as _, &Responses as _, &Messages as _], data),
    _ => panic!("set FUZZ_TARGET to chat, responses, messages, edits or stream"),
});
