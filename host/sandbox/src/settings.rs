//! Checks a plugin's settings against the schema that it describes, so that every language gets
//! the same messages, and all faults at once.

use jsonschema::ValidationError;
use jsonschema::error::ValidationErrorKind;
use serde_json::Value;

use crate::LoadError;

pub(crate) fn check(schema: &str, settings: &Value) -> Result<(), LoadError> {
    let broken =
        |problem: String| LoadError::Start(format!("its settings schema is invalid: {problem}"));
    let schema: Value = serde_json::from_str(schema).map_err(|error| broken(error.to_string()))?;
    let validator =
        jsonschema::validator_for(&schema).map_err(|error| broken(error.to_string()))?;
    let faults: Vec<String> =
        validator.iter_errors(settings).flat_map(|error| describe(&error, &schema)).collect();
    if faults.is_empty() { Ok(()) } else { Err(LoadError::Settings(faults)) }
}

fn describe(error: &ValidationError<'_>, schema: &Value) -> Vec<String> {
    let mut key = String::from("settings");
    for step in error.instance_path().as_str().split('/').skip(1) {
        key +=
            &if step.parse::<usize>().is_ok() { format!("[{step}]") } else { format!(".{step}") };
    }
    let at = error.schema_path().as_str();
    let holder =
        schema.pointer(at.rsplit_once('/').map_or("", |(holder, _)| holder)).unwrap_or(schema);
    match error.kind() {
        ValidationErrorKind::AdditionalProperties { unexpected } => {
            let known = holder["properties"].as_object().into_iter().flat_map(|known| known.keys());
            let unknown = |name: &String| match known
                .clone()
                .min_by_key(|known| strsim::damerau_levenshtein(known, name))
            {
                // A key that is added at the end of a file lands in its last table.
                Some(nearest) if strsim::damerau_levenshtein(nearest, name) > 2 => format!(
                    "{key}.{name}: unknown key; did you mean {nearest}? \
                     If it is not for this table, move it above the heading"
                ),
                Some(nearest) => format!("{key}.{name}: unknown key; did you mean {nearest}?"),
                None => format!("{key}.{name}: unknown key; remove it"),
            };
            unexpected.iter().map(unknown).collect()
        }
        _ => {
            let documented = holder["oneOf"].as_array().into_iter().flatten();
            let listed = documented.chain([holder]).flat_map(|choice| {
                choice["enum"].as_array().into_iter().flatten().chain(choice.get("const"))
            });
            match &listed.map(Value::to_string).collect::<Vec<_>>()[..] {
                [] => vec![format!("{key}: {error}")],
                choices => vec![format!(
                    "{key}: {} is not one of {}",
                    error.instance(),
                    choices.join(", ")
                )],
            }
        }
    }
}
