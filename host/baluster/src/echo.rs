//! The built-in provider, which shows what a real model would have been sent.

use async_trait::async_trait;
use baluster_chat::hooks::Kind;
use baluster_chat::object;
use baluster_chat::wire::{Body, Call, Codec, Dialect, Native, Provider, Reply, Service, Slots};

use crate::stages::estimate_tokens;
use crate::{Error, Role, Usage};

/// Answers with the last user text that it received, in any API.
pub(crate) struct Echo;

#[async_trait]
impl Service for Echo {
    async fn send(&self, mut call: Call) -> Result<Reply, Error> {
        let mut slots = Slots::default();
        call.codec.request_text(&mut call.body, &mut slots);
        let input =
            estimate_tokens(&slots.texts.iter().map(|slot| slot.text.as_str()).collect::<Vec<_>>());
        if call.counts_tokens {
            return Ok(Reply::new(Body::Whole(object! {"input_tokens": input})));
        }
        slots.texts.retain(|slot| slot.place.role == Role::User && slot.place.kind == Kind::Text);
        let last = slots.texts.iter().map(|slot| slot.place.message).max().flatten();
        let parts = slots.texts.iter().filter(|slot| slot.place.message == last);
        let text = parts.map(|slot| slot.text.as_str()).collect::<Vec<_>>().join("\n");
        let usage = Usage::new(input, estimate_tokens(&[&text]));
        Ok(Reply::finished(&call, call.codec.text_answer(call.body["model"].text(), &text, usage)))
    }
}

impl Provider for Echo {
    fn name(&self) -> Option<&str> {
        Some("echo")
    }

    fn dialect(&self) -> &'static dyn Dialect {
        &Native
    }

    fn speaks(&self, _: &dyn Codec) -> bool {
        true
    }
}
