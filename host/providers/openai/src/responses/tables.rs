//! What is special in the fields of the Responses API.

use baluster_chat::Role;
use baluster_chat::api::{Field, Rule};
use baluster_chat::hooks::Kind;

use crate::tables::{content, options, part, reasoning, report, setting, tool};

const ARGUMENTS: Rule = Rule::DATA.by(Role::Assistant).of(Kind::ToolArguments);
pub(super) const SHELL_OUTPUT: &str = "shell_call_output_content";

/// The X of `response.X.delta` and `response.X.done`, and what it carries.
const TEXTS: [(&str, Kind); 11] = [
    ("output_text", Kind::Text),
    ("refusal", Kind::Text),
    ("audio.transcript", Kind::Text),
    ("reasoning", Kind::Reasoning),
    ("reasoning_text", Kind::Reasoning),
    ("reasoning_summary_text", Kind::Reasoning),
    ("function_call_arguments", Kind::ToolArguments),
    ("custom_tool_call_input", Kind::ToolArguments),
    ("mcp_call_arguments", Kind::ToolArguments),
    ("code_interpreter_call_code", Kind::ToolArguments),
    ("shell_call_command", Kind::ToolArguments),
];

/// A request, or an answer, which repeats much of its request.
pub(super) fn document(field: &Field<'_>) -> Rule {
    match field.key {
        "id" | "object" | "status" | "previous_response_id" | "include" | "truncation" => {
            Rule::STRUCTURE
        }
        "conversation" if !field.value.is_object() => Rule::STRUCTURE,
        "conversation" | "usage" | "incomplete_details" | "context_management" => {
            Rule::object(options)
        }
        "instructions" if field.value.is_string() => Rule::TEXT.by(Role::System),
        "input" | "instructions" => Rule::messages(item),
        "output" => Rule::object(item),
        "output_text" => Rule::TEXT,
        // mistral.rs puts the text where the others repeat the options.
        "reasoning" if field.value.is_string() => Rule::TEXT.of(Kind::Reasoning),
        "prompt" => Rule::object(prompt).by(Role::User),
        _ => setting(field),
    }
}

fn prompt(field: &Field<'_>) -> Rule {
    match field.key {
        "id" | "version" => Rule::STRUCTURE,
        "variables" => Rule::object(content),
        _ => Rule::UNKNOWN,
    }
}

pub(super) fn item(field: &Field<'_>) -> Rule {
    let is_call = field.holder_type.ends_with("_call") || field.holder_type.starts_with("mcp_");
    match (field.holder_type, field.key) {
        (kind, "type") if is_call || is_known_item(kind) => Rule::STRUCTURE,
        (_, "type") => Rule::UNKNOWN_TYPE,
        (_, "name" | "namespace" | "server_label") if is_call => Rule::STRUCTURE,
        (
            _,
            "id"
            | "call_id"
            | "container_id"
            | "approval_request_id"
            | "role"
            | "status"
            | "phase"
            | "execution"
            | "encrypted_content"
            | "signature"
            | "fingerprint",
        ) => Rule::STRUCTURE,
        ("reasoning", "format") => Rule::STRUCTURE,
        ("reasoning", "content" | "summary") => {
            Rule::object(part).by(Role::Assistant).of(reasoning(field))
        }
        (_, "content") => match field.holder["role"].as_str() {
            Some(role) => content(field).by(Role::of_message(role)),
            None => content(field),
        },
        (
            _,
            "arguments" | "input" | "action" | "actions" | "operation" | "code" | "queries"
            | "revised_prompt",
        ) => ARGUMENTS,
        ("image_generation_call", "result") => Rule::MEDIA,
        ("shell_call_output", "output") => Rule::object(report).tool_result(),
        (_, "output") => content(field).tool_result(),
        (
            _,
            "outputs"
            | "result"
            | "results"
            | "error"
            | "pending_safety_checks"
            | "acknowledged_safety_checks",
        ) => Rule::object(report).tool_result(),
        (_, "reason") => Rule::TEXT.by(Role::User),
        (_, "tools") | ("configuration_update", "text") => Rule::object(tool).definition(),
        _ => Rule::UNKNOWN,
    }
}

fn is_known_item(kind: &str) -> bool {
    kind.ends_with("_output")
        || matches!(
            kind,
            "message"
                | "reasoning"
                | "program"
                | "additional_tools"
                | "configuration_update"
                | "compaction_trigger"
        )
}

/// Splits an event's type into its subject and its step, such as `output_text` and `delta`.
pub(super) fn split_type(name: &str) -> (&str, &str) {
    let name = name.strip_prefix("response.").unwrap_or(name);
    name.rsplit_once('.').unwrap_or(("", name))
}

pub(super) fn text_of(subject: &str) -> Option<(&'static str, Kind)> {
    TEXTS.into_iter().find(|(name, _)| *name == subject)
}

pub(super) fn event(field: &Field<'_>) -> Rule {
    let subject = || split_type(field.holder_type).0;
    match field.key {
        "type" | "item_id" | "response_id" | "obfuscation" => Rule::STRUCTURE,
        "delta" => match (subject(), text_of(subject())) {
            (_, Some((name, kind))) => Rule::TEXT.of(kind).in_pieces().named(name),
            ("audio", _) => Rule::COPY.unread(),
            (SHELL_OUTPUT, _) => Rule::object(shell_output).tool_result().in_pieces(),
            _ => Rule::UNKNOWN.in_pieces().named("other"),
        },
        "text" | "refusal" | "arguments" | "input" | "code" | "command" => {
            text_of(subject()).map_or(Rule::UNKNOWN, |(_, kind)| Rule::TEXT.of(kind))
        }
        "output" if subject() == SHELL_OUTPUT => Rule::object(report).tool_result(),
        "part" if matches!(field.value["type"].text(), "summary_text" | "reasoning_text") => {
            Rule::object(part).of(Kind::Reasoning)
        }
        "part" => Rule::object(part),
        "annotation" => Rule::object(report).of(Kind::Document),
        "item" => Rule::object(item),
        "response" => Rule::object(document),
        "logprobs" => Rule::COPY,
        "partial_image_b64" => Rule::MEDIA,
        _ => Rule::UNKNOWN,
    }
}

fn shell_output(field: &Field<'_>) -> Rule {
    match field.key {
        "stdout" => Rule::FIELD.named("stdout"),
        "stderr" => Rule::FIELD.named("stderr"),
        _ => Rule::UNKNOWN,
    }
}
