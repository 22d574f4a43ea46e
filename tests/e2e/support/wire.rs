//! Writes the APIs' requests and answers, sharing no code with the codecs under test.

use serde_json::{Value, json};

use super::{clouds, interactions};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Api {
    Chat,
    Responses,
    Messages,
    Gemini,
    Converse,
    Interactions,
}

pub const APIS: [Api; 6] =
    [Api::Chat, Api::Responses, Api::Messages, Api::Gemini, Api::Converse, Api::Interactions];
/// The one that the library speaks to each vendor.
pub const LIBRARY_APIS: [Api; 4] = [Api::Chat, Api::Messages, Api::Gemini, Api::Converse];
/// Those that many vendors serve, each with fields of its own.
pub const COMMON_APIS: [Api; 3] = [Api::Chat, Api::Responses, Api::Messages];

/// One block of an answer, in the fragments that it is streamed in.
#[derive(Clone, Debug)]
pub enum Said {
    Text(Vec<String>),
    Refusal(Vec<String>),
    Reasoning(Vec<String>),
    Call(&'static str, Vec<String>),
}

pub fn says(fragments: &[&str]) -> Said {
    Said::Text(fragments.iter().map(|text| text.to_string()).collect())
}

pub fn calls(name: &'static str, fragments: &[&str]) -> Said {
    Said::Call(name, fragments.iter().map(|text| text.to_string()).collect())
}

pub(super) fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

pub(super) fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], |list| list)
}

impl Said {
    pub(super) fn fragments(&self) -> &[String] {
        let (Self::Text(all) | Self::Refusal(all) | Self::Reasoning(all) | Self::Call(_, all)) =
            self;
        all
    }

    fn chat(&self, index: usize, text: &str, first: bool) -> Value {
        match self {
            Self::Text(_) => json!({"content": text}),
            Self::Refusal(_) => json!({"refusal": text}),
            Self::Reasoning(_) => json!({"reasoning_content": text}),
            Self::Call(name, _) if first => {
                json!({"tool_calls": [{"index": index, "id": "c1", "type": "function", "function": {"name": name, "arguments": text}}]})
            }
            Self::Call(..) => {
                json!({"tool_calls": [{"index": index, "function": {"arguments": text}}]})
            }
        }
    }

    fn item(&self, text: &str) -> Value {
        let message =
            |part| json!({"type": "message", "id": "i1", "role": "assistant", "content": [part]});
        match self {
            Self::Text(_) => {
                message(json!({"type": "output_text", "text": text, "annotations": []}))
            }
            Self::Refusal(_) => message(json!({"type": "refusal", "refusal": text})),
            Self::Reasoning(_) => {
                json!({"type": "reasoning", "id": "i1", "summary": [{"type": "summary_text", "text": text}]})
            }
            Self::Call(name, _) => {
                json!({"type": "function_call", "call_id": "c1", "name": name, "arguments": text})
            }
        }
    }

    fn block(&self, text: &str) -> Value {
        match self {
            Self::Text(_) | Self::Refusal(_) => json!({"type": "text", "text": text}),
            Self::Reasoning(_) => {
                json!({"type": "thinking", "thinking": text, "signature": "c2ln"})
            }
            Self::Call(name, _) => {
                json!({"type": "tool_use", "id": "c1", "name": name, "input": serde_json::from_str(text).unwrap_or(json!({}))})
            }
        }
    }
}

impl Api {
    pub fn path(self) -> &'static str {
        [
            "/v1/chat/completions",
            "/v1/responses",
            "/v1/messages",
            "/v1beta/models/",
            "/model/",
            "/v1beta/interactions",
        ][self as usize]
    }

    pub fn cap_field(self) -> &'static str {
        [
            "max_tokens",
            "max_output_tokens",
            "max_tokens",
            "maxOutputTokens",
            "maxTokens",
            "max_output_tokens",
        ][self as usize]
    }

    /// The object that holds a request's cap and temperature.
    pub fn options(self, request: &mut Value) -> &mut Value {
        match self {
            Self::Gemini => &mut request["generationConfig"],
            Self::Converse => &mut request["inferenceConfig"],
            Self::Interactions => &mut request["generation_config"],
            _ => request,
        }
    }

    pub fn capped(self, mut request: Value, cap: impl Into<Value>) -> Value {
        self.options(&mut request)[self.cap_field()] = cap.into();
        request
    }

    pub fn history_field(self) -> &'static str {
        ["messages", "input", "messages", "contents", "messages", "input"][self as usize]
    }

    pub fn message(self, role: &str, text: &str) -> Value {
        match self {
            Self::Gemini => {
                json!({"role": role.replace("assistant", "model"), "parts": [{"text": text}]})
            }
            Self::Converse => json!({"role": role, "content": [{"text": text}]}),
            Self::Interactions => interactions::message(role, text),
            _ => json!({"role": role, "content": text}),
        }
    }

    pub fn request(self, text: &str, stream: bool) -> Value {
        json!({"model": "m", self.history_field(): [self.message("user", text)], "stream": stream})
    }

    /// What a request adds to ask for an answer in JSON.
    pub fn json_format(self) -> Value {
        let format = json!({"type": "json_object"});
        match self {
            Self::Chat => json!({"response_format": format}),
            Self::Responses => json!({"text": {"format": format}}),
            Self::Messages => json!({"output_config": {"format": {"type": "json_schema"}}}),
            Self::Gemini => json!({"generationConfig": {"responseMimeType": "application/json"}}),
            Self::Interactions => {
                json!({"response_format": {"type": "text", "mime_type": "application/json"}})
            }
            Self::Converse => json!({"outputConfig": {"textFormat": {"type": "json_schema"}}}),
        }
    }

    pub fn tool(self, name: &str) -> Value {
        match self {
            Self::Chat => json!({"type": "function", "function": {"name": name}}),
            Self::Responses | Self::Interactions => json!({"type": "function", "name": name}),
            Self::Messages => json!({"name": name, "input_schema": {"type": "object"}}),
            Self::Gemini => json!({"functionDeclarations": [{"name": name}]}),
            Self::Converse => json!({"toolSpec": {"name": name}}),
        }
    }

    /// The object in a [`Self::tool`] that holds its name.
    pub fn definition(self, tool: &mut Value) -> &mut Value {
        let pointer =
            ["/function", "", "", "/functionDeclarations/0", "/toolSpec", ""][self as usize];
        tool.pointer_mut(pointer).unwrap()
    }

    pub fn tools(self, request: &mut Value) -> &mut Value {
        let holder = if self == Self::Converse { &mut request["toolConfig"] } else { request };
        &mut holder["tools"]
    }

    pub fn with_tools(self, text: &str, stream: bool, names: &[&str]) -> Value {
        let mut request = self.request(text, stream);
        *self.tools(&mut request) = names.iter().map(|name| self.tool(name)).collect();
        request
    }

    /// Makes a request demand a call to one tool. Gives the key that does so.
    pub fn choose(self, request: &mut Value, name: &str) -> &'static str {
        let (key, choice) = match self {
            Self::Messages => ("tool_choice", json!({"type": "tool", "name": name})),
            Self::Gemini => {
                ("functionCallingConfig", json!({"mode": "ANY", "allowedFunctionNames": [name]}))
            }
            Self::Converse => ("toolChoice", json!({"tool": {"name": name}})),
            Self::Interactions => {
                self.options(request)["tool_choice"] =
                    json!({"allowed_tools": {"mode": "any", "tools": [name]}});
                return "tool_choice";
            }
            _ => ("tool_choice", self.tool(name)),
        };
        let holder = if key == "tool_choice" { request } else { &mut request["toolConfig"] };
        holder[key] = choice;
        key
    }

    /// Adds a tool call and its result to a request's history, as an agent does.
    pub fn add_tool_use(self, request: &mut Value, name: &str, arguments: &str, result: &str) {
        let history = request[self.history_field()].as_array_mut().unwrap();
        let id = format!("c{}", history.len());
        history.extend(match self {
            Self::Chat => [
                json!({"role": "assistant", "tool_calls": [{"id": id, "type": "function", "function": {"name": name, "arguments": arguments}}]}),
                json!({"role": "tool", "tool_call_id": id, "content": result}),
            ],
            Self::Responses => [
                json!({"type": "function_call", "call_id": id, "name": name, "arguments": arguments}),
                json!({"type": "function_call_output", "call_id": id, "output": result}),
            ],
            Self::Messages => [
                json!({"role": "assistant", "content": [{"type": "tool_use", "id": id, "name": name, "input": serde_json::from_str::<Value>(arguments).unwrap()}]}),
                json!({"role": "user", "content": [{"type": "tool_result", "tool_use_id": id, "content": [{"type": "text", "text": result}]}]}),
            ],
            Self::Gemini => [
                json!({"role": "model", "parts": [{"functionCall": {"name": name, "args": serde_json::from_str::<Value>(arguments).unwrap()}}]}),
                json!({"role": "user", "parts": [{"functionResponse": {"name": name, "response": result}}]}),
            ],
            Self::Interactions => [
                json!({"type": "function_call", "id": id, "name": name, "arguments": serde_json::from_str::<Value>(arguments).unwrap()}),
                json!({"type": "function_result", "call_id": id, "result": result}),
            ],
            Self::Converse => [
                json!({"role": "assistant", "content": [{"toolUse": {"toolUseId": id, "name": name, "input": serde_json::from_str::<Value>(arguments).unwrap()}}]}),
                json!({"role": "user", "content": [{"toolResult": {"toolUseId": id, "content": [{"text": result}]}}]}),
            ],
        });
    }

    /// It counts 11 tokens in and 7 out.
    pub fn answer(self, said: &[Said]) -> Value {
        let whole = said.iter().map(|said| (said, said.fragments().concat()));
        let usage = json!({"input_tokens": 11, "output_tokens": 7});
        match self {
            Self::Chat => {
                let mut message = json!({"role": "assistant"});
                for (said, whole) in whole {
                    let (key, value) = said
                        .chat(0, &whole, true)
                        .as_object()
                        .unwrap()
                        .clone()
                        .into_iter()
                        .next()
                        .unwrap();
                    message[&key] = match value {
                        Value::Array(calls) => [list(&message[&key]), &calls].concat().into(),
                        text => text,
                    };
                }
                let choices = json!([{"index": 0, "message": message, "finish_reason": "stop"}]);
                json!({"id": "a1", "model": "m-1", "choices": choices, "usage": {"prompt_tokens": 11, "completion_tokens": 7}})
            }
            Self::Responses => {
                let output: Value = whole.map(|(said, whole)| said.item(&whole)).collect();
                json!({"id": "a1", "model": "m-1", "status": "completed", "output": output, "usage": usage})
            }
            Self::Messages => {
                let content: Value = whole.map(|(said, whole)| said.block(&whole)).collect();
                json!({"id": "a1", "type": "message", "model": "m-1", "content": content, "stop_reason": "end_turn", "usage": usage})
            }
            Self::Gemini => clouds::gemini_answer(said),
            Self::Converse => clouds::converse_answer(said),
            Self::Interactions => interactions::answer(said),
        }
    }

    pub fn events(self, said: &[Said]) -> Vec<Value> {
        let (answer, mut events) = (self.answer(said), Vec::new());
        let chunk = |delta, finish| json!({"id": "a1", "model": "m-1", "choices": [{"index": 0, "delta": delta, "finish_reason": finish}]});
        let started = json!({"id": "a1", "model": "m-1", "content": [], "usage": {"input_tokens": 11, "output_tokens": 1}});
        events.push(match self {
            Self::Chat => chunk(json!({"role": "assistant"}), Value::Null),
            Self::Responses => {
                json!({"type": "response.created", "response": {"id": "a1", "output": []}})
            }
            Self::Messages => json!({"type": "message_start", "message": started}),
            Self::Gemini => return clouds::gemini_events(said),
            Self::Converse => return clouds::converse_events(said),
            Self::Interactions => return interactions::events(said),
        });
        for (index, block) in said.iter().enumerate() {
            let (fragments, whole) = (block.fragments().iter(), block.fragments().concat());
            let (subject, key, delta) = match block {
                Said::Text(_) => ("output_text", "text", ("text_delta", "text")),
                Said::Refusal(_) => ("refusal", "refusal", ("text_delta", "text")),
                Said::Reasoning(_) => {
                    ("reasoning_summary_text", "text", ("thinking_delta", "thinking"))
                }
                Said::Call(..) => {
                    ("function_call_arguments", "arguments", ("input_json_delta", "partial_json"))
                }
            };
            match self {
                Self::Chat => {
                    let call =
                        said[..index].iter().filter(|said| matches!(said, Said::Call(..))).count();
                    events.extend(
                        fragments
                            .enumerate()
                            .map(|(at, text)| chunk(block.chat(call, text, at == 0), Value::Null)),
                    );
                }
                Self::Responses => {
                    let event = |name: &str, key: &str, value| json!({"type": format!("response.{name}"), "output_index": index, key: value});
                    events.push(event("output_item.added", "item", block.item("")));
                    events.extend(
                        fragments
                            .map(|text| event(&format!("{subject}.delta"), "delta", json!(text))),
                    );
                    events.push(event(&format!("{subject}.done"), key, json!(whole)));
                    events.push(event("output_item.done", "item", block.item(&whole)));
                }
                _ => {
                    events.push(json!({"type": "content_block_start", "index": index, "content_block": block.block("")}));
                    events.extend(fragments.map(|text| json!({"type": "content_block_delta", "index": index, "delta": {"type": delta.0, delta.1: text}})));
                    events.push(json!({"type": "content_block_stop", "index": index}));
                }
            }
        }
        match self {
            Self::Chat => events.extend([chunk(json!({}), json!("stop")), json!({"choices": [], "usage": answer["usage"]}), json!("[DONE]")]),
            Self::Responses => {
                events.push(json!({"type": "response.completed", "response": answer}));
                events.iter_mut().enumerate().for_each(|(number, event)| event["sequence_number"] = number.into());
            }
            _ => events.extend([
                json!({"type": "message_delta", "delta": {"stop_reason": "end_turn"}, "usage": {"output_tokens": 7}}),
                json!({"type": "message_stop"}),
            ]),
        }
        events
    }
}

pub fn sse(event: &Value) -> String {
    match (event.as_str(), event["type"].as_str().or(event["event_type"].as_str())) {
        (Some(word), _) => format!("data: {word}\n\n"),
        (_, Some(name)) => format!("event: {name}\ndata: {event}\n\n"),
        _ => format!("data: {event}\n\n"),
    }
}
