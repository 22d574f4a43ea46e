//! Runs the plugins on the request, and then on the answer.

use async_trait::async_trait;
use baluster_chat::wire::{Body, Call, Reply};

use super::Stage;
use crate::guard::Guard;
use crate::{Error, Record};

pub(super) struct Guardrails<S> {
    pub(super) inner: S,
    pub(super) allow_tools: bool,
}

#[async_trait]
impl<S: Stage> Stage for Guardrails<S> {
    async fn send(&self, mut call: Call, record: &Record) -> Result<Reply, Error> {
        let (codec, counts_tokens) = (call.codec, call.counts_tokens);
        let mut guard = Guard::new(record, call.info.clone());
        if guard.enforces_on_answers() {
            codec.forbid_copies(&mut call.body, &mut record.report().adjustments)?;
        }
        guard.filter_tools(&mut call, self.allow_tools).await?;
        guard.inspect_request(&mut call).await?;

        let mut reply = self.inner.send(call, record).await?;
        match reply.body {
            _ if counts_tokens => {}
            Body::Whole(ref mut answer) => guard.inspect_answer(codec, answer).await?,
            Body::Stream(frames) => reply.body = Body::Stream(guard.inspect_stream(codec, frames)),
        }
        Ok(reply)
    }
}
