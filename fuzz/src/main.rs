//! The fuzz targets in one program, chosen by `FUZZ_TARGET`: so wasmtime is linked once.

#![no_main]

mod approvals;
mod codecs;
mod edits;
mod files;
mod mcp;
mod memory;
mod peer;
mod rig;
mod stream;

use std::sync::LazyLock;

use baluster_anthropic::{Direct, Messages};
use baluster_bedrock::Converse;
use baluster_gemini::{GenerateContent, Interactions};
use baluster_openai::{ChatCompletions, Responses};

static TARGET: LazyLock<String> =
    LazyLock::new(|| std::env::var("FUZZ_TARGET").unwrap_or_default());

libfuzzer_sys::fuzz_target!(|data: &[u8]| match TARGET.as_str() {
    "chat" => codecs::run(&ChatCompletions, data),
    "responses" => codecs::run(&Responses, data),
    "messages" => codecs::run(&Messages(Direct), data),
    "gemini" => codecs::run(&GenerateContent, data),
    "converse" => codecs::run(&Converse, data),
    "interactions" => codecs::run(&Interactions, data),
    "edits" => edits::run(data),
    "stream" => stream::run(
        [&ChatCompletions, &Responses, &Messages(Direct), &GenerateContent, &Converse],
        data
    ),
    "files" => files::run(data),
    "approvals" => approvals::run(data),
    "mcp" => mcp::run(data),
    "memory" => memory::run(data),
    _ => panic!("set FUZZ_TARGET to one of the names in fuzz/run"),
});
