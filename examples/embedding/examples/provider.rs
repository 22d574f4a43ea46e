//! An adapter for a made-up vendor, in five steps.
//!
//! Acme takes `{"model", "turns": [{"role", "say"}], "limit"}`. It answers `{"id", "say", "used"}`,
//! or streams `{"type": "more", "say"}` and then `{"type": "end", "used"}`.
//!
//! An API that departs further from the usual says so as below. The Gemini and Bedrock adapters do
//! all of this.
//!
//! | If the API | Then |
//! | --- | --- |
//! | Has the model or the streaming in its path | Its `CallRoute` says so, and `read_target` does nothing |
//! | Frames its events in another way | Return an `EventDecoder` from `Conventions::decoder`, and give the route an `EventWriter` |
//! | Signs requests, or needs a fresh token | Write `Conventions::authorize` and `ProviderFactory::finds_credentials`, and use `Transport::with` |
//! | Names errors in a header | Write `error_header` and `Conventions::relays` |
//! | Sends events after the finish reason | Write `is_over` |
//! | Cuts a buffered text into parts | Write `is_in_pieces` |
//! | Can take text in a file's place | Write `file_as_text` |

use std::sync::Arc;

use baluster_chat::api::*;
use baluster_chat::json::Json;
use baluster_chat::wire::{
    Body, Call, Dialect, Provider, ProviderConfig, ProviderFactory, Reply, Service,
};
use baluster_chat::{Adjustment, Answer, Error, Finish, Message, Part, Request, Usage, object};
use baluster_http::Transport;

// 1. Say what is special about each field. Whatever you leave out is inspected as text.
fn table(field: &Field<'_>) -> Rule {
    match field.key {
        "id" | "type" | "model" | "role" => Rule::STRUCTURE,
        "turns" => Rule::messages(table),
        "say" => Rule::TEXT.in_pieces().named("say"),
        "picture" => Rule::MEDIA,
        _ => Rule::UNKNOWN,
    }
}

// 2. Describe the API. The traits' other methods have defaults.
struct Acme;

impl Api for Acme {
    fn name(&self) -> &'static str {
        "acme"
    }
}

impl Requests for Acme {
    fn read_request(&self, request: &Json) -> Contents {
        Contents::of(request, Origin::REQUEST, table)
    }

    fn admit(&self, request: &Json, _allow_server_state: bool) -> Result<(), Error> {
        check_shape(request, &["turns"], &["limit"])
    }

    fn cap_output(
        &self,
        request: &mut Json,
        cap: &OutputCap,
        adjusted: &mut Vec<Adjustment>,
    ) -> Result<u64, Error> {
        let limit =
            OutputCap::clamp(request, &["limit"], cap.ceiling, adjusted)?.unwrap_or(cap.ceiling);
        request.set("limit", limit);
        Ok(limit)
    }

    // Acme has no tools. Otherwise pass each one to `keep`, with `offer`.
    fn retain_tools(&self, _: &mut Json, _keep: &mut ToolFilter<'_>, _: &mut Vec<Adjustment>) {}

    fn set_instructions(&self, request: &mut Json, instructions: &str) {
        request
            .entry("turns")
            .make_array()
            .insert(0, object! {"role": "system", "say": instructions});
    }
}

impl Answers for Acme {
    fn read_answer(&self, answer: &Json) -> Contents {
        Contents::of(answer, Origin::ANSWER, table)
    }

    fn answer_facts(&self, answer: &Json) -> Result<Facts, Error> {
        let mut facts = Facts::default();
        facts.usage.output_tokens = answer["used"].as_u64();
        facts.finishes.push(Finish::Stop);
        facts.complete = true;
        facts.usage_is_final = true;
        Ok(facts)
    }

    fn answer_calls(&self, _: &Json) -> Vec<ModelCall> {
        Vec::new()
    }

    fn text_answer(&self, _model: &str, text: &str, usage: Usage) -> Json {
        object! {"say": text, "used": usage.output_tokens}
    }

    fn error_body(&self, error: &Error) -> Json {
        object! {"type": "error", "message": error.to_string()}
    }
}

impl Streams for Acme {
    fn read_event(&self, event: &Frame) -> EventNotes {
        let mut notes = EventNotes::new(Contents::of_event(&event.data, 0, 0, table));
        notes.ends.extend((event.data["type"].text() == "end").then_some(Scope::All));
        notes
    }

    fn tally(&self, event: &Frame, facts: &mut Facts) -> Result<(), Error> {
        match event.data["type"].text() {
            "end" => *facts = self.answer_facts(&event.data)?,
            "error" => return Err(baluster_chat::ProviderError::reported(&event.data)),
            _ => {}
        }
        Ok(())
    }

    fn assemble(&self, answer: &mut Json, event: &Frame) -> bool {
        let mut members = event.data.members().filter(|(key, _)| *key != "type");
        members.all(|(key, value)| {
            answer.entry(key).append(value);
            matches!(key, "say" | "used")
        })
    }

    fn replay(&self, answer: &Json) -> Vec<Frame> {
        let more = words(answer["say"].text()).map(|word| object! {"type": "more", "say": word});
        more.chain([object! {"type": "end", "used": &answer["used"]}]).map(Frame::typed).collect()
    }
}

// 3. Convert a Rust host's requests and answers.
impl Dialect for Acme {
    fn encode_request(&self, request: &Request, _: &OutputCap) -> Result<Json, Error> {
        let turn =
            |message: &Message| object! {"role": message.role.as_str(), "say": message.text()};
        let turns: Json = request.messages.iter().map(turn).collect();
        Ok(object! {"turns": turns, "limit": request.max_output_tokens})
    }

    fn decode_answer(&self, answer: &Json) -> Result<Answer, Error> {
        let text = answer["say"].text().to_owned();
        Ok(self.answer_facts(answer)?.into_answer(vec![Part::Text { text }]))
    }
}

// 4. Connect. `Transport` brings retries, limits and event decoding.
struct Connection(Transport);

impl ProviderFactory for Acme {
    fn name(&self) -> &str {
        "acme"
    }

    fn create(&self, config: ProviderConfig) -> Result<Arc<dyn Provider>, Error> {
        Ok(Arc::new(Connection(Transport::new(config, "https://api.acme.example", "x-key", "")?)))
    }
}

impl Provider for Connection {
    fn name(&self) -> Option<&str> {
        Some("acme")
    }

    fn dialect(&self) -> &'static dyn Dialect {
        &Acme
    }

    fn performs(&self, operation: Operation) -> bool {
        operation == Operation::Generate
    }
}

#[async_trait::async_trait]
impl Service for Connection {
    async fn send(&self, call: Call) -> Result<Reply, Error> {
        self.0.post("talk", &[], call).await
    }
}

// 5. Try it. The `echo` model speaks every API, so no server is needed.
#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let baluster = baluster::Baluster::builder().provider(Acme).build().await?;
    let request = object! {"turns": vec![object! {"role": "user", "say": "Mail ada@example.com"}]};
    let record = baluster.open_record("acme");
    let reply = baluster.models()[0].send(Call::new(&Acme, request), &record).await?;
    let Body::Whole(answer) = reply.body else { unreachable!("no stream was asked for") };
    assert_eq!(answer["say"].text(), "Mail [redacted-email]");
    Ok(())
}

#[test]
fn the_new_api_is_masked_like_any_other() {
    main().unwrap();
}
