//! Writes and reads Gemini and Converse, so that one test can run over every API.
//!
//! A test's request has `model` and `stream` in its body. [`to_path`] moves them into the path, and
//! [`from_path`] moves them back for the provider's script. A test also sees AWS's binary events as
//! server-sent ones, with their name as `type`.

use serde_json::{Value, json};

use super::Heard;
use super::wire::{Api, Said, list, sse, text};

pub fn to_path(path: &str, body: String) -> (String, String) {
    let Some(api) = [Api::Gemini, Api::Converse].into_iter().find(|api| api.path() == path) else {
        return (path.into(), body);
    };
    let mut request: Value = serde_json::from_str(&body).unwrap_or_default();
    let mut take = |key| request.as_object_mut()?.remove(key);
    let (model, stream) = (take("model"), take("stream"));
    let name = model.as_ref().map_or("m", text).replace('/', "%2F").replace(':', "%3A");
    let action = match (api, stream == Some(json!(true))) {
        (Api::Gemini, false) => ":generateContent",
        (Api::Gemini, true) => ":streamGenerateContent?alt=sse",
        (_, false) => "/converse",
        (_, true) => "/converse-stream",
    };
    (format!("{path}{name}{action}"), model.or(stream).map_or(body, |_| request.to_string()))
}

pub fn from_path(path: &str, request: &mut Value) {
    let gemini = path.split_once("/models/").and_then(|(_, rest)| rest.rsplit_once(':'));
    let converse = || path.strip_prefix("/model/")?.rsplit_once('/');
    if let Some((model, action)) = gemini.or_else(converse) {
        request["model"] = model.replace("%2F", "/").replace("%3A", ":").into();
        request["stream"] = action.contains("stream").into();
    }
}

fn crc(bytes: &[u8]) -> [u8; 4] {
    let mut crc = flate2::Crc::new();
    crc.update(bytes);
    crc.sum().to_be_bytes()
}

pub fn aws_message(headers: &[(&str, &str)], payload: &str) -> Vec<u8> {
    let mut head = Vec::new();
    for (name, value) in headers {
        let length = (value.len() as u16).to_be_bytes();
        head.extend(
            [&[name.len() as u8], name.as_bytes(), &[7], &length, value.as_bytes()].concat(),
        );
    }
    let lengths = [16 + head.len() + payload.len(), head.len()].map(|it| (it as u32).to_be_bytes());
    let start = lengths.concat();
    let message = [&start[..], &crc(&start), &head, payload.as_bytes()].concat();
    [&message[..], &crc(&message)].concat()
}

/// Whatever is no named event goes out as it is, and is damage.
pub fn to_aws(chunk: &str) -> Vec<u8> {
    let mut lines = chunk.lines();
    let name = lines.next().and_then(|line| line.strip_prefix("event: "));
    let Some((name, data)) = name.zip(lines.next().and_then(|it| it.strip_prefix("data: "))) else {
        return if chunk.starts_with(':') { Vec::new() } else { chunk.into() };
    };
    let kind = if name.ends_with("Exception") { "exception" } else { "event" };
    let own = format!("\"type\":\"{name}\"");
    let payload = data.replace(&format!(",{own}"), "").replace(&format!("{own},"), "");
    aws_message(&[(&format!(":{kind}-type"), name), (":message-type", kind)], &payload)
}

pub fn from_aws(mut bytes: &[u8]) -> String {
    let mut events = String::new();
    while !bytes.is_empty() {
        let number = |at: usize| u32::from_be_bytes(bytes[at..at + 4].try_into().unwrap()) as usize;
        let (total, head) = (number(0), number(4));
        assert_eq!(
            [crc(&bytes[..8]), crc(&bytes[..total - 4])],
            [&bytes[8..12], &bytes[total - 4..total]]
        );
        let (mut rest, mut headers) = (&bytes[12..12 + head], json!({}));
        while let Some(length) = rest.first().map(|length| usize::from(*length)) {
            let end = length + 4 + usize::from(rest[length + 3]);
            let [name, value] =
                [1..length + 1, length + 4..end].map(|at| str::from_utf8(&rest[at]).unwrap());
            (headers[name], rest) = (value.into(), &rest[end..]);
        }
        let mut event: Value = serde_json::from_slice(&bytes[12 + head..total - 4]).unwrap();
        event["type"] = headers[format!(":{}-type", text(&headers[":message-type"]))].clone();
        events += &sse(&event);
        bytes = &bytes[total..];
    }
    events
}

fn arguments(spelled: &str) -> Value {
    serde_json::from_str(spelled).unwrap_or(json!({}))
}

fn part(said: &Said, text: &str) -> Value {
    match said {
        Said::Text(_) | Said::Refusal(_) => json!({"text": text}),
        Said::Reasoning(_) => json!({"text": text, "thought": true}),
        Said::Call(name, _) => {
            json!({"functionCall": {"id": "c1", "name": name, "args": arguments(text)}, "thoughtSignature": "c2ln"})
        }
    }
}

fn gemini(parts: Value, is_last: bool) -> Value {
    let candidate = json!({"content": {"role": "model", "parts": parts}, "index": 0});
    let mut event = json!({"candidates": [candidate], "responseId": "a1", "modelVersion": "m-1"});
    if is_last {
        event["candidates"][0]["finishReason"] = "STOP".into();
        event["usageMetadata"] = json!({"promptTokenCount": 11, "candidatesTokenCount": 7});
    }
    event
}

pub fn gemini_answer(said: &[Said]) -> Value {
    gemini(said.iter().map(|said| part(said, &said.fragments().concat())).collect(), true)
}

pub fn gemini_events(said: &[Said]) -> Vec<Value> {
    let pieces = said.iter().flat_map(|said| match said {
        Said::Call(..) => vec![part(said, &said.fragments().concat())],
        _ => said.fragments().iter().map(|text| part(said, text)).collect(),
    });
    let events = pieces.map(|piece| gemini(json!([piece]), false));
    let [first, last] = [false, true].map(|is_last| gemini(json!([{"text": ""}]), is_last));
    [first].into_iter().chain(events).chain([last]).collect()
}

pub fn converse_answer(said: &[Said]) -> Value {
    let blocks = said.iter().map(|said| match (said, said.fragments().concat()) {
        (Said::Text(_) | Said::Refusal(_), text) => json!({"text": text}),
        (Said::Reasoning(_), text) => {
            json!({"reasoningContent": {"reasoningText": {"text": text, "signature": "c2ln"}}})
        }
        (Said::Call(name, _), text) => {
            json!({"toolUse": {"toolUseId": "c1", "name": name, "input": arguments(&text)}})
        }
    });
    let message = json!({"role": "assistant", "content": Value::from_iter(blocks)});
    json!({"output": {"message": message}, "stopReason": "end_turn", "usage": {"inputTokens": 11, "outputTokens": 7}})
}

pub fn converse_events(said: &[Said]) -> Vec<Value> {
    let mut events = vec![json!({"type": "messageStart", "role": "assistant"})];
    for (index, said) in said.iter().enumerate() {
        let event = |name: &str, key: &str, value: Value| json!({"type": name, "contentBlockIndex": index, key: value});
        let delta = |delta| event("contentBlockDelta", "delta", delta);
        if let Said::Call(name, _) = said {
            let start = json!({"toolUse": {"toolUseId": "c1", "name": name}});
            events.push(event("contentBlockStart", "start", start));
        }
        events.extend(said.fragments().iter().map(|text| match said {
            Said::Text(_) | Said::Refusal(_) => delta(json!({"text": text})),
            Said::Reasoning(_) => delta(json!({"reasoningContent": {"text": text}})),
            Said::Call(..) => delta(json!({"toolUse": {"input": text}})),
        }));
        if let Said::Reasoning(_) = said {
            events.push(delta(json!({"reasoningContent": {"signature": "c2ln"}})));
        }
        events.push(event("contentBlockStop", "p", json!("abcd")));
    }
    events.push(json!({"type": "messageStop", "stopReason": "end_turn"}));
    events.push(json!({"type": "metadata", "usage": converse_answer(&[])["usage"]}));
    events
}

/// Adds an answer or an event of either API.
pub fn hear(heard: &mut Heard, document: &Value) {
    let reason = document["error"]["details"][0]["reason"].as_str().or(document["reason"].as_str());
    heard.error = heard.error.take().or(reason.map(Into::into));
    let parts = list(&document["candidates"][0]["content"]["parts"]);
    let blocks = list(&document["output"]["message"]["content"]);
    let is_block_event = !document["contentBlockIndex"].is_null();
    let pieces = [&document["start"], &document["delta"]].into_iter().filter(|_| is_block_event);
    for part in parts.iter().chain(blocks).chain(pieces) {
        let own = if part["thought"] == true { &mut heard.reasoning } else { &mut heard.text };
        *own += text(&part["text"]);
        let reasoning = &part["reasoningContent"];
        heard.reasoning.extend([&reasoning["text"], &reasoning["reasoningText"]["text"]].map(text));
        for (call, key) in [(&part["functionCall"], "args"), (&part["toolUse"], "input")] {
            heard.calls.extend(call["name"].as_str().map(|name| (name.into(), String::new())));
            match &call[key] {
                Value::Null => {}
                Value::String(more) => heard.calls.last_mut().unwrap().1 += more,
                whole => heard.calls.last_mut().unwrap().1 = whole.to_string(),
            }
        }
    }
}
