//! Turns a typed text, or a saved request of any API, into a call for a trial.

use baluster::{Error, Message, Request, Role};
use baluster_chat::api::Operation;
use baluster_chat::json::Json;
use baluster_chat::wire::{Call, Codec, Native};

/// Each API, with the other names that it is known by.
pub(crate) const APIS: [(&dyn Codec, &[&str]); 7] = [
    (&baluster_openai::ChatCompletions, &["chat", "openai"]),
    (&baluster_openai::Responses, &[]),
    (&baluster_anthropic::Messages, &["anthropic"]),
    (&baluster_gemini::GenerateContent, &["gemini"]),
    (&baluster_bedrock::Converse, &["bedrock", "bedrock_converse"]),
    (&baluster_openai::Embeddings, &[]),
    (&baluster_gemini::EmbedContent, &[]),
];

/// A call with this request, in the API that the audit log calls `api`.
pub fn request_call(api: &str, request: Json) -> Result<Call, Error> {
    let name = api.trim().to_lowercase().replace('-', "_");
    let found =
        APIS.iter().find(|(codec, others)| codec.name() == name || others.contains(&&*name));
    let Some(&(codec, _)) = found else {
        let names = APIS.map(|(codec, _)| codec.name()).join(", ");
        return Err(Error::InvalidRequest(format!("api must be one of {names}")));
    };
    let mut call = Call::new(codec, request);
    if codec.name().starts_with("embed") {
        call.operation = Operation::Embed;
    }
    Ok(call)
}

/// A call with one message.
pub fn text_call(role: Role, text: &str) -> Result<Call, Error> {
    let message = match role {
        Role::Tool => Message::tool_result("", text),
        _ => Message::new(role, text),
    };
    Ok(Call::new(&Native, Json::from_serde(&Request::default().message(message))?))
}
