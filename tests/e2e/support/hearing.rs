//! Reads answers as a client does, sharing no code with the codecs under test.

use serde_json::Value;

use super::wire::{Api, list, text};
use super::{clouds, interactions};

/// What a client makes of an answer.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Heard {
    pub text: String,
    pub refusal: String,
    pub reasoning: String,
    pub calls: Vec<(String, String)>,
    pub error: Option<String>,
}

impl Heard {
    pub fn arguments(&self) -> Vec<Value> {
        self.calls.iter().map(|(_, arguments)| serde_json::from_str(arguments).unwrap()).collect()
    }
}

impl Api {
    pub fn hear_answer(self, answer: &Value) -> Heard {
        if self == Self::Interactions {
            return interactions::hear(std::slice::from_ref(answer));
        }
        let mut heard =
            Heard { error: answer["error"]["code"].as_str().map(Into::into), ..Heard::default() };
        clouds::hear(&mut heard, answer);
        hear_chat(&mut heard, &answer["choices"][0]["message"]);
        let items = list(&answer["output"]).iter().chain(list(&answer["content"]));
        for part in items.flat_map(|item| {
            list(&item["content"]).iter().chain(list(&item["summary"])).chain([item])
        }) {
            match text(&part["type"]) {
                "text" | "output_text" => heard.text += text(&part["text"]),
                "refusal" => heard.refusal += text(&part["refusal"]),
                "summary_text" | "thinking" => {
                    heard.reasoning.extend([text(&part["text"]), text(&part["thinking"])])
                }
                "function_call" => {
                    heard.calls.push((text(&part["name"]).into(), text(&part["arguments"]).into()))
                }
                "tool_use" => {
                    heard.calls.push((text(&part["name"]).into(), part["input"].to_string()))
                }
                _ => {}
            }
        }
        heard
    }

    /// Also checks that every event which repeats the text agrees with the deltas.
    pub fn hear_events(self, events: &[Value]) -> Heard {
        if self == Self::Interactions {
            return interactions::hear(events);
        }
        let (mut heard, mut current) = (Heard::default(), String::new());
        for (position, event) in events.iter().enumerate() {
            heard.error = heard.error.or(event["error"]["code"].as_str().map(Into::into));
            clouds::hear(&mut heard, event);
            hear_chat(&mut heard, &event["choices"][0]["delta"]);
            let (delta, kind) = (&event["delta"], text(&event["type"]));
            assert!(
                event["sequence_number"].as_u64().is_none_or(|number| number == position as u64)
            );
            for block in [&event["item"], &event["content_block"]] {
                if !kind.ends_with(".done") && block["name"].is_string() {
                    heard.calls.push((text(&block["name"]).into(), String::new()));
                }
            }
            let fragment = [delta, &delta["text"], &delta["thinking"], &delta["partial_json"]]
                .map(text)
                .concat();
            current += &fragment;
            match delta["type"].as_str().unwrap_or(kind) {
                "text_delta" | "response.output_text.delta" => heard.text += &fragment,
                "response.refusal.delta" => heard.refusal += &fragment,
                "thinking_delta" | "response.reasoning_summary_text.delta" => {
                    heard.reasoning += &fragment
                }
                "input_json_delta" | "response.function_call_arguments.delta" => {
                    heard.calls.last_mut().unwrap().1 += &fragment
                }
                "response.completed" => assert_eq!(self.hear_answer(&event["response"]), heard),
                done if done.ends_with(".done")
                    && event["item"].is_null()
                    && event["part"].is_null() =>
                {
                    assert_eq!(
                        ["text", "refusal", "arguments"].map(|key| text(&event[key])).concat(),
                        std::mem::take(&mut current)
                    );
                }
                _ => {}
            }
        }
        heard
    }
}

pub fn hear_chat(heard: &mut Heard, message: &Value) {
    heard.text += text(&message["content"]);
    heard.refusal += text(&message["refusal"]);
    heard.reasoning += text(&message["reasoning_content"]);
    for call in list(&message["tool_calls"]).iter().map(|call| &call["function"]) {
        heard.calls.extend(call["name"].as_str().map(|name| (name.into(), String::new())));
        heard.calls.last_mut().unwrap().1 += text(&call["arguments"]);
    }
}

pub fn parse_sse(body: &str) -> Vec<Value> {
    let data = body.lines().filter_map(|line| line.strip_prefix("data: "));
    data.map(|data| serde_json::from_str(data).unwrap_or(data.into())).collect()
}
