//! Writes and reads Gemini's Interactions API, in the shapes of google-genai's types.

use serde_json::{Value, json};

use super::Heard;
use super::wire::{Said, list, text};

fn content(text: &str) -> Value {
    json!({"type": "text", "text": text})
}

pub fn message(role: &str, text: &str) -> Value {
    let kind = match role {
        "assistant" => "model_output",
        "system" => "system_input",
        _ => "user_input",
    };
    json!({"type": kind, "content": [content(text)]})
}

fn step(said: &Said) -> Value {
    let whole = said.fragments().concat();
    match said {
        Said::Text(_) | Said::Refusal(_) => message("assistant", &whole),
        Said::Reasoning(_) => {
            json!({"type": "thought", "summary": [content(&whole)], "signature": "c2ln"})
        }
        Said::Call(name, _) => {
            let arguments = serde_json::from_str(&whole).unwrap_or(json!({}));
            json!({"type": "function_call", "id": "c1", "name": name, "arguments": arguments})
        }
    }
}

fn ended() -> Value {
    let usage = json!({"total_input_tokens": 11, "total_output_tokens": 7});
    json!({"id": "a1", "model": "m-1", "status": "completed", "usage": usage})
}

pub fn answer(said: &[Said]) -> Value {
    let mut answer = ended();
    answer["steps"] = said.iter().map(step).collect();
    answer
}

pub fn events(said: &[Said]) -> Vec<Value> {
    let started = json!({"id": "a1", "model": "m-1", "status": "in_progress"});
    let mut events = vec![json!({"event_type": "interaction.created", "interaction": started})];
    for (index, said) in said.iter().enumerate() {
        let delta = |delta| json!({"event_type": "step.delta", "index": index, "delta": delta});
        let start = match said {
            Said::Call(name, _) => step(&Said::Call(name, Vec::new())),
            _ => json!({"type": step(said)["type"]}),
        };
        events.push(json!({"event_type": "step.start", "index": index, "step": start}));
        events.extend(said.fragments().iter().map(|text| match said {
            Said::Text(_) | Said::Refusal(_) => delta(content(text)),
            Said::Reasoning(_) => {
                delta(json!({"type": "thought_summary", "content": content(text)}))
            }
            Said::Call(..) => delta(json!({"type": "arguments_delta", "arguments": text})),
        }));
        if let Said::Reasoning(_) = said {
            events.push(delta(json!({"type": "thought_signature", "signature": "c2ln"})));
        }
        events.push(json!({"event_type": "step.stop", "index": index}));
    }
    events.push(json!({"event_type": "interaction.completed", "interaction": ended()}));
    events.push(json!("[DONE]"));
    events
}

/// Reads an answer, or the events of one.
pub fn hear(documents: &[Value]) -> Heard {
    let mut heard = Heard::default();
    for document in documents {
        heard.error = heard.error.or(document["error"]["code"].as_str().map(Into::into));
        for step in list(&document["steps"]).iter().chain([&document["step"]]) {
            heard.text.extend(list(&step["content"]).iter().map(|it| text(&it["text"])));
            heard.reasoning.extend(list(&step["summary"]).iter().map(|it| text(&it["text"])));
            if step["type"] == "function_call" {
                let is_start = !document["step"].is_null() && step["arguments"] == json!({});
                let arguments =
                    if is_start { String::new() } else { step["arguments"].to_string() };
                heard.calls.push((text(&step["name"]).into(), arguments));
            }
        }
        let delta = &document["delta"];
        heard.text += text(&delta["text"]);
        heard.reasoning += text(&delta["content"]["text"]);
        if delta["type"] == "arguments_delta" {
            heard.calls.last_mut().unwrap().1 += text(&delta["arguments"]);
        }
    }
    heard
}
