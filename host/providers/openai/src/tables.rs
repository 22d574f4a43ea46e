//! The tables that Chat Completions and Responses share.

use baluster_chat::Role;
use baluster_chat::api::{Field, Rule};
use baluster_chat::hooks::Kind;
use baluster_chat::json::Json;

const METADATA: Rule = Rule::TEXT.by(Role::User).of(Kind::Metadata);

/// A request's top level, beside its conversation.
pub(crate) fn setting(field: &Field<'_>) -> Rule {
    match field.key {
        "model"
        | "models"
        | "service_tier"
        | "reasoning_effort"
        | "modalities"
        | "verbosity"
        | "prompt_cache_retention" => Rule::STRUCTURE,
        "tool_choice" | "function_call" if !field.value.is_object() => Rule::STRUCTURE,
        "reasoning" | "thinking" | "provider" | "audio" | "prompt_cache_options" => {
            Rule::object(options)
        }
        "tools" | "functions" | "tool_choice" | "function_call" | "response_format" | "text" => {
            Rule::object(tool).definition()
        }
        "user" | "safety_identifier" | "prompt_cache_key" | "stop" | "chat_template" => METADATA,
        "metadata" | "chat_template_kwargs" => Rule::DATA.by(Role::User).of(Kind::Metadata),
        "web_search_options" => Rule::object(tool).of(Kind::Metadata),
        "documents" => Rule::DATA.of(Kind::Document),
        _ => Rule::UNKNOWN,
    }
}

/// An object of options or counts.
pub(crate) fn options(field: &Field<'_>) -> Rule {
    match field.key {
        "type"
        | "id"
        | "mode"
        | "effort"
        | "summary"
        | "context"
        | "ttl"
        | "reason"
        | "voice"
        | "format"
        | "service_tier"
        | "search_context_size"
        | "order"
        | "only"
        | "ignore" => Rule::STRUCTURE,
        _ => Rule::UNKNOWN,
    }
}

/// A tool, a choice of tools, or the format of the answer.
pub(crate) fn tool(field: &Field<'_>) -> Rule {
    match field.key {
        "type"
        | "mode"
        | "execution"
        | "verbosity"
        | "search_context_size"
        | "server_label"
        | "connector_id"
        | "vector_store_ids"
        | "require_approval" => Rule::STRUCTURE,
        "cache_control" => Rule::object(options),
        "function" | "custom" | "json_schema" | "format" | "tools" | "allowed_tools"
        | "replace" | "add" | "remove" | "definition" | "reference" => Rule::object(tool),
        "name" | "description" | "server_description" | "parameters" | "schema"
        | "input_schema" | "output_schema" | "annotations" | "grammar" | "namespace" | "syntax" => {
            Rule::TEXT
        }
        "user_location" => Rule::FIELD.by(Role::User).of(Kind::Metadata),
        "server_url" => Rule::REFERENCE,
        "authorization" | "headers" => Rule::CREDENTIALS,
        "container" | "environment" if field.value.is_object() => {
            Rule::object(container).of(Kind::Metadata)
        }
        _ => Rule::UNKNOWN,
    }
}

/// The provider's container for a tool. It is given secrets for the domains that it may call.
fn container(field: &Field<'_>) -> Rule {
    match field.key {
        "network_policy" | "domain_secrets" => Rule::object(container),
        "value" if !field.holder["domain"].is_null() => Rule::CREDENTIALS,
        _ => Rule::UNKNOWN,
    }
}

/// A message's content is a string or a list of parts. Lenient servers also take a tool's own JSON.
pub(crate) fn content(field: &Field<'_>) -> Rule {
    let is_part = |part: &Json| {
        part.is_string() || ["type", "text", "content"].iter().any(|key| !part[*key].is_null())
    };
    let is_parts = match field.value {
        Json::Array(parts) => parts.iter().all(is_part),
        single => is_part(single),
    };
    if is_parts { Rule::object(part) } else { Rule::DATA }
}

pub(crate) fn part(field: &Field<'_>) -> Rule {
    match field.key {
        "type" if is_known_part(field.holder_type) => Rule::STRUCTURE,
        "type" => Rule::UNKNOWN_TYPE,
        "detail" | "signature" => Rule::STRUCTURE,
        "data" if field.holder_type == "redacted_thinking" => Rule::STRUCTURE,
        "cache_control" | "prompt_cache_breakpoint" => Rule::object(options),
        "text" | "refusal" | "content" => Rule::object(part),
        // A string here is Anthropic's, whose signature follows it on a stream. A list is Mistral's.
        "thinking" if field.value.is_string() && !field.in_history => {
            Rule::TEXT.of(Kind::SignedReasoning).named("signed_thinking")
        }
        "thinking" => Rule::object(part).of(reasoning(field)).named("thinking"),
        "annotations" => Rule::object(report).of(Kind::Document).whole(),
        "logprobs" => Rule::COPY,
        "image_url" | "video_url" | "audio_url" | "input_audio" | "file"
            if field.value.is_object() =>
        {
            Rule::object(media)
        }
        "image_url" | "video_url" | "audio_url" | "input_audio" | "document_url" | "file_url"
        | "file_data" => Rule::MEDIA,
        "file_id" | "filename" | "document_name" => media(field),
        _ => Rule::UNKNOWN,
    }
}

fn is_known_part(kind: &str) -> bool {
    matches!(
        kind,
        "text"
            | "input_text"
            | "output_text"
            | "refusal"
            | "summary_text"
            | "reasoning_text"
            | "thinking"
            | "redacted_thinking"
            | "file"
            | "input_file"
            | "document_url"
    )
}

fn media(field: &Field<'_>) -> Rule {
    match field.key {
        "detail" | "format" => Rule::STRUCTURE,
        "file_id" => Rule::STRUCTURE.unread(),
        "url" | "data" | "file_data" => Rule::MEDIA,
        "filename" | "document_name" => Rule::FIELD.of(Kind::Metadata).whole(),
        _ => Rule::UNKNOWN,
    }
}

/// A citation, or what a built-in tool reports.
pub(crate) fn report(field: &Field<'_>) -> Rule {
    match field.key {
        "type" | "id" | "file_id" | "container_id" | "vector_store_id" => Rule::STRUCTURE,
        "attributes" => Rule::DATA,
        _ => Rule::FIELD,
    }
}

/// The kind of a reasoning text, by whether a signature stands beside it.
pub(crate) fn reasoning(field: &Field<'_>) -> Kind {
    if field.is_signed() { Kind::SignedReasoning } else { Kind::Reasoning }
}
