//! Baluster's own API: the JSON form of [`Request`] and [`Answer`].
//!
//! It lets a host's own [`Client`](crate::Client) stand behind the same stages as a vendor.

mod provider;

pub use provider::ClientProvider;

use crate::hooks::Kind;
use crate::json::Json;
use crate::wire::{
    Channel, Codec, Dialect, Facts, Frame, FrameNotes, ModelCall, OutputCap, Place, Scope, Slots,
    ToolFilter, offer, remove_fields,
};
use crate::{Adjustment, Answer, Error, Event, Request, Role, Usage, object};

/// The codec for hosts' own clients and the `echo` provider.
#[derive(Clone, Copy, Debug)]
pub struct Native;

fn walk_part<'a>(place: Place, part: &'a mut Json, slots: &mut Slots<'a>) {
    let (key, place) = match part["type"].text() {
        "text" | "refusal" => ("text", place),
        "reasoning" if part["signature"].is_null() => ("text", place.of(Kind::Reasoning)),
        "reasoning" => ("text", place.of(Kind::SignedReasoning)),
        "tool_call" => ("arguments", place.of(Kind::ToolArguments)),
        "tool_result" => ("text", place.tool_result()),
        _ => return slots.opaque += 1,
    };
    part.get_mut(key).into_iter().for_each(|text| slots.all(place, text));
}

fn frame_of(event: Event) -> Result<Frame, Error> {
    Ok(Frame::typed(match event {
        Event::Text(text) => object! {"type": "text", "delta": text},
        Event::Reasoning(text) => object! {"type": "reasoning", "delta": text},
        Event::Done(answer) => object! {"type": "done", "answer": Json::from_serde(&answer)?},
    }))
}

impl Codec for Native {
    fn name(&self) -> &'static str {
        "baluster"
    }

    fn admit(&self, request: &Json, _: bool) -> Result<(), Error> {
        crate::wire::check_shape(request, &["messages", "tools"], &[])
    }

    fn cap_output(
        &self,
        request: &mut Json,
        cap: &OutputCap,
        adjusted: &mut Vec<Adjustment>,
    ) -> Result<u64, Error> {
        let asked = OutputCap::clamp(request, &["max_output_tokens"], cap.ceiling, adjusted)?;
        let limit = asked.unwrap_or(cap.ceiling);
        request.set("max_output_tokens", limit);
        Ok(limit)
    }

    fn request_text<'a>(&self, request: &'a mut Json, slots: &mut Slots<'a>) {
        for (key, value) in request.members_mut() {
            match key {
                "instructions" => slots.all(Place::SYSTEM, value),
                "tools" | "schema" => slots.all(Place::DEFINITION, value),
                "messages" => {
                    for (index, message) in value.items_mut().iter_mut().enumerate() {
                        let place = Place::message(Role::of_message(message["role"].text()), index);
                        message
                            .items_at("parts")
                            .iter_mut()
                            .for_each(|part| walk_part(place, part, slots));
                    }
                }
                _ => {}
            }
        }
    }

    fn retain_tools(
        &self,
        request: &mut Json,
        keep: &mut ToolFilter<'_>,
        adjusted: &mut Vec<Adjustment>,
    ) {
        request.retain_at("tools", |tool| {
            let name = tool["name"].text().to_owned();
            keep(offer(tool, name, false))
        });
        let named = &request["tool_choice"]["named"];
        if !request["tools"].items().iter().any(|tool| named.is_null() || tool["name"] == *named) {
            remove_fields(request, &["tool_choice"], adjusted);
        }
    }

    fn set_instructions(&self, request: &mut Json, instructions: &str) {
        request.set("instructions", instructions);
    }

    fn asks_for_json(&self, request: &Json) -> bool {
        !request["schema"].is_null()
    }

    fn answer_facts(&self, answer: &Json) -> Result<Facts, Error> {
        let mut facts = Facts { complete: true, usage_is_final: true, ..Facts::default() };
        facts.identify(answer);
        facts.finishes.extend(answer["finish"].to_serde());
        facts.usage = answer["usage"].to_serde().unwrap_or_default();
        Ok(facts)
    }

    fn answer_text<'a>(&self, answer: &'a mut Json, slots: &mut Slots<'a>) {
        answer.items_at("parts").iter_mut().for_each(|part| walk_part(Place::ANSWER, part, slots));
    }

    fn answer_calls(&self, answer: &Json) -> Vec<ModelCall> {
        let calls =
            answer["parts"].items().iter().filter(|part| part["type"].text() == "tool_call");
        calls
            .map(|call| {
                ModelCall::for_client(call["id"].text(), call["name"].text(), &call["arguments"])
            })
            .collect()
    }

    fn tally(&self, frame: &Frame, facts: &mut Facts) -> Result<(), Error> {
        if frame.data["answer"].is_object() {
            *facts = self.answer_facts(&frame.data["answer"])?;
        }
        Ok(())
    }

    fn read_frame<'a>(&self, frame: &'a mut Frame, notes: &mut FrameNotes<'a>) {
        let kind = if frame.data["type"].text() == "text" { Kind::Text } else { Kind::Reasoning };
        for (key, value) in frame.data.members_mut() {
            if key == "delta" {
                notes.delta(Channel { block: 0, field: kind.as_str(), part: 0 }, kind, value);
            } else if key == "answer" {
                notes.ends.push(Scope::All);
                notes.calls = self.answer_calls(value);
                self.answer_text(value, &mut notes.whole);
            }
        }
    }

    fn delta_frame(&self, channel: Channel, text: &str, _: &Frame) -> Frame {
        Frame::typed(object! {"type": channel.field, "delta": text})
    }

    fn repeats_text(&self) -> bool {
        true
    }

    fn assemble(&self, answer: &mut Json, frame: &Frame) -> bool {
        *answer = frame.data["answer"].clone();
        true
    }

    fn replay(&self, answer: &Json) -> Vec<Frame> {
        let events = self.decode_answer(answer).map(Answer::into_events).unwrap_or_default();
        events.into_iter().flat_map(frame_of).collect()
    }

    fn text_answer(&self, model: &str, text: &str, usage: Usage) -> Json {
        let answer = Answer { model: Some(model.into()), usage, ..Answer::from_text(text) };
        Json::from_serde(&answer).unwrap_or_default()
    }

    fn error_body(&self, error: &Error) -> Json {
        object! {"error": object! {"code": error.code(), "message": error.to_string()}}
    }
}

impl Dialect for Native {
    fn encode_request(&self, request: &Request, _: &OutputCap) -> Result<Json, Error> {
        if !request.options.is_empty() {
            let problem = "options are a vendor's own fields, and this model has no vendor adapter";
            return Err(Error::InvalidRequest(problem.into()));
        }
        let mut body = Json::from_serde(request)?;
        body.remove("instructions");
        Ok(body)
    }

    fn decode_answer(&self, answer: &Json) -> Result<Answer, Error> {
        answer.to_serde().ok_or_else(|| Error::provider("sent an answer of the wrong shape"))
    }
}
