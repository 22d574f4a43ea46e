//! What Chat Completions and Responses share.

use std::collections::HashSet;
use std::time::SystemTime;

use baluster_chat::api::{OutputCap, ToolFilter};
use baluster_chat::hooks::{OfferedTool, ToolDefinition};
use baluster_chat::json::Json;
use baluster_chat::{Adjustment, Error, Usage, object};

pub(crate) const SIGNS_OF_LIFE: &[&str] = &["ping", "keepalive"];
pub(crate) const STREAM_FIELDS: &[&str] = &["stream", "stream_options"];

/// Compatible servers read these in preference to the standard fields.
const CAP_ALIASES: [&str; 3] = ["n_predict", "num_predict", "max_new_tokens"];
const CHOICE_COUNTS: [&str; 3] = ["n", "n_cmpl", "best_of"];

/// The keys that a server which ignores letter case must not find respelled.
pub(crate) const GOVERNED: &[&str] = &[
    "max_tokens",
    "max_completion_tokens",
    "max_output_tokens",
    "n",
    "n_predict",
    "n_cmpl",
    "input",
    "instructions",
    "tool_choice",
    "web_search_options",
    "prediction",
    "user",
    "metadata",
    "stop",
    "previous_response_id",
    "conversation",
    "prompt",
    "background",
    "models",
    "fallbacks",
    "preset",
    "plugins",
    "search_parameters",
    "enable_search",
    "venice_parameters",
];

pub(crate) fn refuse_background(request: &Json) -> Result<(), Error> {
    if matches!(request["background"], Json::Null | Json::Bool(false)) {
        return Ok(());
    }
    let problem = "background mode delivers the answer around the guardrails; leave background out";
    Err(Error::InvalidRequest(problem.into()))
}

/// Shares the ceiling among the choices, and lowers `fields` and their aliases to one share.
/// Returns the number of choices and the cap for each.
pub(crate) fn share_ceiling(
    request: &mut Json,
    fields: &[&'static str],
    ceiling: u64,
    adjusted: &mut Vec<Adjustment>,
) -> Result<(u64, u64), Error> {
    let mut choices = 1;
    for field in CHOICE_COUNTS.into_iter().filter(|field| !request[*field].is_null()) {
        let count = request[field].as_u64().filter(|count| (1..=ceiling).contains(count));
        choices = choices.max(count.ok_or_else(|| {
            Error::InvalidRequest(format!(
                "{field} must be from 1 to the model's max_output_tokens, {ceiling}"
            ))
        })?);
    }
    let share = ceiling / choices;
    let asked = OutputCap::clamp(request, fields, share, adjusted)?;
    let aliased = OutputCap::clamp(request, &CAP_ALIASES, asked.unwrap_or(share), adjusted)?;
    Ok((choices, asked.or(aliased).unwrap_or(share)))
}

/// Refuses the fields by which routers would send the call to another model than the pinned one.
pub(crate) fn refuse_other_models(request: &Json) -> Result<(), Error> {
    let names_another = |field: &&str| match &request[*field] {
        Json::Null => false,
        Json::Array(names) if *field != "preset" => {
            names.iter().any(|name| *name != request["model"])
        }
        _ => true,
    };
    match ["models", "fallbacks", "preset"].into_iter().find(names_another) {
        None => Ok(()),
        Some(field) => Err(Error::ModelNotAllowed(format!(
            "{field} can choose another model than the pinned one; leave it out"
        ))),
    }
}

/// Puts each field that switches the provider's web search on before the policies, as `web_search`.
pub(crate) fn retain_web_search(request: &mut Json, keep: &mut ToolFilter<'_>) {
    let is_on = |switch: &Json| {
        !matches!(switch, Json::Null | Json::Bool(false))
            && !matches!(switch.text(), "off" | "false")
    };
    let mut stays = |on: bool| !on || keep(OfferedTool::new("web_search", true));
    for field in ["web_search_options", "search_parameters", "enable_search"] {
        if !stays(is_on(&request[field]) && request[field]["mode"].text() != "off") {
            request.remove(field);
        }
    }
    if let Some(venice) = request.get_mut("venice_parameters") {
        for field in ["enable_web_search", "enable_web_scraping", "enable_x_search"] {
            if !stays(is_on(&venice[field])) {
                venice.remove(field);
            }
        }
    }
    let had_plugins = !request["plugins"].items().is_empty();
    request.retain_at("plugins", |plugin| {
        stays(plugin["id"].text().eq_ignore_ascii_case("web") && plugin["enabled"] != false.into())
    });
    if had_plugins && request["plugins"].items().is_empty() {
        request.remove("plugins");
    }
}

/// A tool's name in a definition or a choice, nested under its type or not; or else its type.
pub(crate) fn tool_name(tool: &Json) -> &str {
    let kind = tool["type"].as_str().unwrap_or("function");
    // A choice names one of a server's tools, and the server is offered as a whole.
    if kind == "mcp" {
        return kind;
    }
    tool[kind]["name"].as_str().or(tool["name"].as_str()).unwrap_or(kind)
}

/// A tool's description, nested under its type or not.
pub(crate) fn definition(tool: &Json) -> Option<ToolDefinition> {
    let nested = &tool[tool["type"].as_str().unwrap_or("function")];
    ToolDefinition::read(if nested.is_object() { nested } else { tool }, "parameters")
}

/// Narrows a choice to the tools that are left, and says whether it can still be honoured.
pub(crate) fn narrow_choice(choice: &mut Json, left: &HashSet<String>) -> bool {
    if choice["type"].text() != "allowed_tools" {
        return !left.is_empty() && (!choice.is_object() || left.contains(tool_name(choice)));
    }
    let holder =
        if choice["allowed_tools"].is_object() { choice.entry("allowed_tools") } else { choice };
    holder.retain_at("tools", |tool| left.contains(tool_name(tool)));
    !holder["tools"].items().is_empty()
}

/// Reads counts that are named `INPUT_tokens` and `OUTPUT_tokens`.
pub(crate) fn read_usage(counts: &Json, input: &str, output: &str) -> Usage {
    let member = |side: &str, ending: &str| {
        let found = counts.members().find(|(key, _)| key.strip_prefix(side) == Some(ending));
        found.map_or(&Json::Null, |(_, value)| value)
    };
    let details = |side: &str| member(side, "_tokens_details");
    let mut usage = Usage::default();
    usage.input_tokens = member(input, "_tokens").as_u64();
    usage.output_tokens = member(output, "_tokens").as_u64();
    usage.cache_read_tokens = details(input)["cached_tokens"].as_u64();
    usage.cache_write_tokens = details(input)["cache_write_tokens"].as_u64();
    usage.reasoning_tokens = details(output)["reasoning_tokens"].as_u64();
    // Some vendors count thinking in the total and nowhere else.
    let total = counts["total_tokens"].as_u64();
    if let (Some(total), Some(input), Some(output)) =
        (total, usage.input_tokens, usage.output_tokens)
        && total.saturating_sub(input) > output
    {
        usage.output_tokens = Some(total - input);
        usage.reasoning_tokens =
            usage.reasoning_tokens.filter(|count| *count > 0).or(Some(total - input - output));
    }
    usage
}

/// A provider's own body passes as it is.
pub(crate) fn error_body(error: &Error) -> Json {
    match error {
        Error::Provider(provider) if let Some(body) = &provider.body => body.clone(),
        _ => object! {"error": describe(error)},
    }
}

/// The same for an event, on which the official clients raise only if it has an `error`.
pub(crate) fn error_event(error: &Error) -> Json {
    let mut event = error_body(error);
    if event["error"].is_null() {
        let mut nested = describe(error);
        for key in ["message", "code", "param"] {
            nested.set_some(key, Some(&event[key]).filter(|value| !value.is_null()));
        }
        event.set("error", nested);
    }
    event
}

fn describe(error: &Error) -> Json {
    object! {"message": error.to_string(), "type": error.category(), "param": Json::Null, "code": error.code()}
}

pub(crate) fn now() -> u64 {
    SystemTime::UNIX_EPOCH.elapsed().map_or(0, |elapsed| elapsed.as_secs())
}
