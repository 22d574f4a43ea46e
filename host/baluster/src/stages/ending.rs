//! Tells a stage how a call ended, whether it was buffered or streamed, finished or dropped.

use std::time::{Duration, Instant};

use baluster_chat::wire::{Body, Call, Codec, Facts, Reply};
use futures_util::TryStreamExt;

use crate::Error;

#[derive(Default)]
pub(super) struct Ending {
    /// Whatever had arrived.
    pub(super) facts: Facts,
    /// Absent if the caller canceled.
    pub(super) result: Option<Result<(), Error>>,
    pub(super) elapsed: Duration,
    pub(super) first_event: Option<Duration>,
}

impl Ending {
    pub(super) fn outcome(&self) -> &'static str {
        match self.result {
            Some(Ok(())) => "success",
            Some(Err(_)) => "error",
            None => "canceled",
        }
    }
}

/// Calls `on_end` exactly once, when it is dropped.
pub(super) struct Watch<F: FnOnce(Ending)> {
    codec: &'static dyn Codec,
    began: Instant,
    deadline: Option<Instant>,
    ending: Ending,
    on_end: Option<F>,
}

impl<F: FnOnce(Ending) + Send + 'static> Watch<F> {
    pub(super) fn new(call: &Call, on_end: F) -> Self {
        Self {
            codec: call.codec,
            began: Instant::now(),
            deadline: call.deadline,
            ending: Ending::default(),
            on_end: Some(on_end),
        }
    }

    pub(super) fn over(mut self, sent: Result<Reply, Error>) -> Result<Reply, Error> {
        let mut reply = sent.inspect_err(|error| self.fail(error))?;
        match reply.body {
            Body::Whole(ref answer) => {
                self.ending.facts =
                    self.codec.answer_facts(answer).inspect_err(|error| self.fail(error))?;
                self.ending.result = Some(Ok(()));
            }
            Body::Stream(mut frames) => {
                reply.body = Body::Stream(Box::pin(async_stream::try_stream! {
                    let mut watch = self;
                    while let Some(batch) = frames.try_next().await.inspect_err(|error| watch.fail(error))? {
                        for frame in &batch {
                            watch.codec.tally(frame, &mut watch.ending.facts).inspect_err(|error| watch.fail(error))?;
                            watch.ending.first_event.get_or_insert_with(|| watch.began.elapsed());
                        }
                        yield batch;
                    }
                    watch.ending.result = Some(Ok(()));
                }));
            }
        }
        Ok(reply)
    }

    fn fail(&mut self, error: &Error) {
        self.ending.result = Some(Err(error.clone()));
    }
}

impl<F: FnOnce(Ending)> Drop for Watch<F> {
    fn drop(&mut self) {
        let mut ending = std::mem::take(&mut self.ending);
        ending.elapsed = self.began.elapsed();
        // The deadline ends a call by dropping it, but that is no cancellation.
        if ending.result.is_none()
            && self.deadline.is_some_and(|deadline| deadline <= Instant::now())
        {
            ending.result = Some(Err(Error::Timeout(ending.elapsed)));
        }
        if let Some(on_end) = self.on_end.take() {
            on_end(ending);
        }
    }
}
