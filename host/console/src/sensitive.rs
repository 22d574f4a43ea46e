//! Keeps the sensitive values of a plugin's settings out of the console.

use baluster::{Fault, FaultKind, Faults};
use serde_json::Value;
use url::Url;

/// What the page gets in place of a sensitive value. A draft that sends it back keeps that value.
pub(crate) const HIDDEN: &str = "(hidden)";

/// A key is sensitive if one of its words is among these.
const WORDS: &str = "key keys apikey secret secrets token tokens password passwords passwd \
                     passphrase credential credentials authorization auth bearer salt headers dsn";

fn is_sensitive_key(key: &str) -> bool {
    let spaced = key.chars().flat_map(|c| c.is_uppercase().then_some(' ').into_iter().chain([c]));
    let spellings = [key.to_lowercase(), String::from_iter(spaced).to_lowercase()];
    let mut words = spellings.iter().flat_map(|key| key.split(|c: char| !c.is_alphanumeric()));
    words.any(|word| WORDS.split_whitespace().any(|known| known == word))
}

fn holds_login(text: &str) -> bool {
    Url::parse(text).is_ok_and(|url| {
        url.has_host()
            && (!url.username().is_empty() || url.password().is_some() || url.query().is_some())
    })
}

/// The parts of `root` that may describe the same value as `schema`.
fn alternatives<'a>(schema: &'a Value, root: &'a Value) -> Vec<&'a Value> {
    const MOST: usize = 64;
    let (mut found, mut next) = (vec![schema], 0);
    while let Some(&schema) = found.get(next).filter(|_| found.len() < MOST) {
        found.extend(schema["$ref"].as_str().and_then(|to| root.pointer(to.strip_prefix('#')?)));
        found.extend(
            ["allOf", "anyOf", "oneOf"].iter().filter_map(|key| schema[key].as_array()).flatten(),
        );
        next += 1;
    }
    found
}

/// Hides the values that the schema marks, those under a sensitive key, and URLs with a login.
pub(crate) fn hide(settings: &mut Value, schema: &Value) {
    hide_in(settings, &[schema], schema, false);
}

fn hide_in(value: &mut Value, schemas: &[&Value], root: &Value, has_sensitive_key: bool) {
    let schemas = Vec::from_iter(schemas.iter().flat_map(|schema| alternatives(schema, root)));
    let is_marked = schemas.iter().any(|it| it["writeOnly"] == true || it["format"] == "password");
    match value {
        _ if is_marked => *value = HIDDEN.into(),
        Value::String(text) if has_sensitive_key || holds_login(text) => *text = HIDDEN.into(),
        Value::Array(items) => {
            let inner = Vec::from_iter(schemas.iter().filter_map(|schema| schema.get("items")));
            items.iter_mut().for_each(|item| hide_in(item, &inner, root, has_sensitive_key));
        }
        Value::Object(members) => {
            for (key, member) in members {
                let inner = schemas.iter().filter_map(|schema| {
                    schema["properties"].get(key).or(schema.get("additionalProperties"))
                });
                hide_in(
                    member,
                    &Vec::from_iter(inner),
                    root,
                    has_sensitive_key || is_sensitive_key(key),
                );
            }
        }
        _ => {}
    }
}

/// Puts the live values back where a draft has left them hidden. Says whether it has used any.
pub(crate) fn reveal(draft: &mut Value, live: &Value) -> bool {
    match draft {
        Value::String(text) if text == HIDDEN && !live.is_null() => {
            *draft = live.clone();
            true
        }
        Value::Array(items) => {
            items
                .iter_mut()
                .enumerate()
                .filter_map(|(at, it)| reveal(it, &live[at]).then_some(()))
                .count()
                > 0
        }
        Value::Object(members) => {
            members.iter_mut().filter_map(|(key, it)| reveal(it, &live[key]).then_some(())).count()
                > 0
        }
        _ => false,
    }
}

/// The faults of a reload. Nothing says which values of a file that did not load are sensitive, so
/// a fault in a plugin's settings is shown without the values that it quotes.
pub(crate) fn describe(faults: &Faults) -> Vec<String> {
    let describe = |fault: &Fault| {
        let mut fault = fault.clone();
        if fault.kind == FaultKind::PluginSettings {
            fault.problem = without_quoted(&fault.problem);
        }
        fault.to_string()
    };
    faults.iter().map(describe).collect()
}

/// Drops what stands between a text's first and last quote, unless that is the schema's own list.
fn without_quoted(problem: &str) -> String {
    let (own, choices) =
        problem.split_at(problem.rfind(" is not one of ").unwrap_or(problem.len()));
    let quotes = ['"', '\'', '`'];
    match (own.find(quotes), own.rfind(quotes)) {
        (Some(first), Some(last)) if !own.ends_with(" is a required property") => {
            format!("{}{HIDDEN}{}{choices}", &own[..first], &own[last + 1..])
        }
        _ => problem.into(),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn sensitive_values_are_hidden_and_come_back_for_a_draft() {
        let schema = json!({
            "properties": {"pin": {"anyOf": [{"$ref": "#/$defs/Pin"}]}, "loop": {"$ref": "#/properties/loop"}},
            "$defs": {"Pin": {"writeOnly": true}},
        });
        let live = json!({
            "pin": 1234, "apiKey": "a", "API_KEY": "b", "headers": {"x": ["c"]}, "loop": "on", "max_tokens": 5,
            "keywords": ["tea"], "urls": ["https://u:p@h.example", "https://h.example/?k=d", "https://h.example"],
        });
        let mut shown = live.clone();
        hide(&mut shown, &schema);
        let wanted = json!({
            "pin": HIDDEN, "apiKey": HIDDEN, "API_KEY": HIDDEN, "headers": {"x": [HIDDEN]}, "loop": "on", "max_tokens": 5,
            "keywords": ["tea"], "urls": [HIDDEN, HIDDEN, "https://h.example"],
        });
        assert_eq!(shown, wanted);
        assert!(reveal(&mut shown, &live));
        assert_eq!(shown, live);
    }

    #[test]
    fn a_fault_keeps_its_cause_and_loses_its_value() {
        assert_eq!(
            without_quoted(r#""a\"b" is not one of "c", "d""#),
            r#"(hidden) is not one of "c", "d""#
        );
        assert_eq!(without_quoted("unknown key; remove it"), "unknown key; remove it");
    }
}
