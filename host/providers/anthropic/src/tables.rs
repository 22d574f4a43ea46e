//! What is special in the fields of the Messages API.

use baluster_chat::Role;
use baluster_chat::api::{Field, Rule};
use baluster_chat::hooks::Kind;
use baluster_chat::json::Json;

/// The member of a delta that holds a piece of a tool's input.
pub(crate) const ARGUMENTS: &str = "partial_json";

pub(crate) fn request(field: &Field<'_>) -> Rule {
    match field.key {
        "messages" => Rule::messages(message),
        "system" => Rule::object(block).by(Role::System),
        "model" | "service_tier" | "inference_geo" | "speed" => Rule::STRUCTURE,
        "anthropic_version" | "anthropic_beta" | "user_profile_id" => Rule::STRUCTURE,
        "fallback_credit_token" | "resumption" => providers_token(field),
        "container" if !field.value.is_object() => Rule::STRUCTURE,
        "container" | "thinking" | "cache_control" | "fallbacks" => Rule::object(options),
        "tools" | "tool_choice" | "mcp_servers" | "output_config" | "output_format" => {
            Rule::object(tool).definition()
        }
        "compaction" | "context_management" => Rule::FIELD.by(Role::System),
        "stop_sequences" => Rule::TEXT.of(Kind::Metadata),
        "metadata" | "chat_template_kwargs" => Rule::DATA.of(Kind::Metadata),
        _ => Rule::UNKNOWN,
    }
}

/// A token that the provider has issued and is to get back, or the object that holds one.
fn providers_token(field: &Field<'_>) -> Rule {
    match field.key {
        "fallback_credit_token" | "resumption" if field.value.is_object() => {
            Rule::object(providers_token)
        }
        "fallback_credit_token" | "token" if field.value.is_string() => Rule::CREDENTIALS,
        "type" | "mode" => Rule::STRUCTURE,
        _ => Rule::FIELD,
    }
}

/// An object of options or counts.
fn options(field: &Field<'_>) -> Rule {
    match field.key {
        "type" | "id" | "tool_id" | "model" | "ttl" | "display" | "expires_at" | "service_tier"
        | "inference_geo" | "speed" => Rule::STRUCTURE,
        "iterations" | "skills" => Rule::object(options),
        _ => Rule::UNKNOWN,
    }
}

/// A tool, a choice of tools, an MCP server, or the format of the answer.
fn tool(field: &Field<'_>) -> Rule {
    match field.key {
        "type" | "model" | "effort" | "mcp_server_name" | "allowed_callers" => Rule::STRUCTURE,
        "cache_control" => Rule::object(options),
        "format" | "definition" => Rule::object(tool),
        "name" | "description" | "input_schema" | "input_examples" | "schema" => Rule::TEXT,
        "user_location" => Rule::FIELD.by(Role::User).of(Kind::Metadata),
        "url" => Rule::REFERENCE,
        "authorization_token" => Rule::CREDENTIALS,
        _ => Rule::UNKNOWN,
    }
}

/// A message of a request, a whole answer, or the `delta` that ends a streamed one.
pub(crate) fn message(field: &Field<'_>) -> Rule {
    match field.key {
        "content" | "incomplete_content" => Rule::object(block),
        "type" | "id" | "role" | "model" | "stop_reason" | "request_id" => Rule::STRUCTURE,
        "usage" | "container" => Rule::object(options),
        "stop_sequence" => Rule::TEXT.of(Kind::Metadata),
        "stop_details" => Rule::object(providers_token),
        _ => Rule::UNKNOWN,
    }
}

pub(crate) fn block(field: &Field<'_>) -> Rule {
    let signed_or = |kind| if field.is_signed() { Kind::SignedReasoning } else { kind };
    let kind = field.holder_type;
    match (kind, field.key) {
        (_, "text") => Rule::TEXT.named("text"),
        (_, "type") if is_known_block(kind) => Rule::STRUCTURE,
        (_, "type") => Rule::UNKNOWN_TYPE,
        (_, "id" | "tool_use_id" | "signature" | "encrypted_content") => Rule::STRUCTURE,
        (_, "cache_control" | "caller") => Rule::object(options),
        (_, "citations") => Rule::object(report).of(Kind::Document),
        // In an answer it always counts as signed, since on a stream the signature comes last.
        ("thinking", "thinking") if field.in_history => Rule::TEXT.of(signed_or(Kind::Reasoning)),
        ("thinking", "thinking") => Rule::TEXT.of(Kind::SignedReasoning).named("thinking"),
        ("redacted_thinking", "data") | ("tool_reference", "tool_name") => Rule::STRUCTURE,
        ("compaction", "content") => Rule::TEXT.of(signed_or(Kind::Text)),
        ("compaction", "tool_changes") => Rule::object(block),
        ("tool_addition" | "tool_removal", "tool") => Rule::object(tool).definition(),
        ("document" | "search_result", "title" | "context") => Rule::TEXT.of(Kind::Document),
        ("document" | "search_result" | "image", "source") => {
            Rule::object(source).of(Kind::Document)
        }
        ("search_result", "content") => Rule::object(block).of(Kind::Document),
        ("container_upload", "file_id") => Rule::STRUCTURE.unread(),
        ("tool_result" | "mcp_tool_result", "content") => result(field.value).tool_result(),
        ("browser_state" | "mcp_tool_listing", _) => report(field).tool_result(),
        (_, "name" | "server_name" | "toolset_name") if kind.ends_with("tool_use") => {
            Rule::STRUCTURE
        }
        (_, "input") if kind.ends_with("tool_use") => Rule::DATA.of(Kind::ToolArguments),
        (_, "content") if kind.ends_with("_tool_result") => Rule::object(report).tool_result(),
        _ => Rule::UNKNOWN,
    }
}

fn is_known_block(kind: &str) -> bool {
    kind.ends_with("tool_use")
        || kind.ends_with("tool_result")
        || matches!(
            kind,
            "text"
                | "thinking"
                | "redacted_thinking"
                | "image"
                | "document"
                | "search_result"
                | "compaction"
                | "tool_addition"
                | "tool_removal"
                | "tool_reference"
                | "fallback"
                | "browser_state"
                | "mcp_tool_listing"
                | "container_upload"
        )
}

/// A result is a string or a list of blocks. Lenient servers also take the tool's own JSON.
fn result(content: &Json) -> Rule {
    let is_block = |block: &Json| block["type"].is_string();
    let is_blocks =
        is_block(content) || !content.is_object() && content.items().iter().all(is_block);
    if is_blocks { Rule::object(block) } else { Rule::DATA }
}

/// Where a document or an image comes from.
fn source(field: &Field<'_>) -> Rule {
    match (field.holder_type, field.key) {
        (_, "type" | "media_type") => Rule::STRUCTURE,
        (_, "file_id") => Rule::STRUCTURE.unread(),
        ("text", "data") => Rule::FIELD,
        (_, "data" | "url") => Rule::MEDIA,
        (_, "content") => Rule::object(block),
        _ => Rule::UNKNOWN,
    }
}

/// A citation, or the result of a tool that the provider runs, which may hold a fetched document.
fn report(field: &Field<'_>) -> Rule {
    match field.key {
        "type" | "file_id" | "tool_name" | "error_code" | "stop_reason" | "encrypted_content"
        | "encrypted_index" | "encrypted_stdout" => Rule::STRUCTURE,
        "content" if field.value["type"].text() == "document" => Rule::object(block),
        "content" | "tool_references" if field.value.as_str().is_none() => Rule::object(report),
        _ => Rule::FIELD,
    }
}

pub(crate) fn event(field: &Field<'_>) -> Rule {
    match (field.holder_type, field.key) {
        (_, "type" | "request_id") => Rule::STRUCTURE,
        ("message_delta", "delta") | (_, "message") if field.value.is_object() => {
            Rule::object(message)
        }
        (_, "delta") => Rule::object(delta).in_pieces(),
        (_, "content_block") => Rule::object(block_start),
        (_, "usage") => Rule::object(options),
        _ => Rule::UNKNOWN,
    }
}

/// A block may start with the first piece of its text.
fn block_start(field: &Field<'_>) -> Rule {
    match (field.holder_type, field.key) {
        ("text", "text") | ("thinking", "thinking") => block(field).in_pieces(),
        _ => block(field),
    }
}

fn delta(field: &Field<'_>) -> Rule {
    match field.key {
        "text" => Rule::TEXT.named("text"),
        "type" | "signature" | "encrypted_content" => Rule::STRUCTURE,
        "thinking" => Rule::TEXT.of(Kind::SignedReasoning).named("thinking"),
        ARGUMENTS => Rule::TEXT.of(Kind::ToolArguments).named(ARGUMENTS),
        "citation" | "citations" => Rule::object(report).of(Kind::Document).whole(),
        // A compaction arrives in one delta, which replaces the block's content.
        "content" if field.is_signed() => Rule::TEXT.of(Kind::SignedReasoning).whole(),
        "content" if field.holder_type == "compaction_delta" => Rule::TEXT.whole(),
        // A client would take a second delta of these types for another citation or signature.
        _ if matches!(
            field.holder_type,
            "citations_delta" | "signature_delta" | "compaction_delta"
        ) =>
        {
            Rule::UNKNOWN.whole()
        }
        _ => Rule::UNKNOWN,
    }
}
