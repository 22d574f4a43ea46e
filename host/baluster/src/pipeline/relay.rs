//! The one task that drives a stream: from the provider, through the guard, into a channel.

use std::pin::{Pin, pin};
use std::sync::Arc;
use std::time::Duration;

use baluster_chat::Error;
use baluster_chat::api::{Api, Frame};
use baluster_chat::wire::{Frames, Lease, Purpose};
use baluster_guard::Stream;
use futures_util::stream::{self, Fuse, Peekable};
use futures_util::{FutureExt, StreamExt};
use tokio::sync::mpsc::{self, Sender};
use tokio::time::{Instant, timeout, timeout_at};

use super::account::Account;
use super::deadline::Deadline;
use super::reply::Replier;

/// How many batches may wait for a slow reader, before the provider has to wait too.
const BACKLOG: usize = 2;
/// How long the rest of a blocked answer is read, to learn its usage.
const DRAIN: Duration = Duration::from_secs(2);

/// A slower round of the plugins is followed by a rest, in which events gather for the next one. So a
/// slow plugin is called less often, and one stream takes about a fortieth of a core.
const SLOW_ROUND: Duration = Duration::from_micros(500);
const REST_FOR_EACH_ROUND: u32 = 40;
const LONGEST_REST: Duration = Duration::from_millis(100);
/// So many bytes of events are worth a round, and end the rest.
const ENOUGH_BYTES: usize = 8 << 10;

/// A batch of events, or how the stream ended.
type Message = Result<Option<Vec<Frame>>, Error>;
type Source = Peekable<Fuse<Frames>>;

pub(super) struct Relay {
    pub(super) api: &'static dyn Api,
    pub(super) guard: Stream,
    pub(super) account: Account,
    /// Present if some plugin has a `reply`.
    pub(super) replier: Option<Replier>,
    pub(super) hides_usage: bool,
    pub(super) deadline: Arc<Deadline>,
    pub(super) lease: Lease,
}

/// Why the relaying stopped.
enum Stop {
    Complete,
    /// The provider failed, or the deadline passed.
    Failed(Error),
    /// The guard refused the answer, while the provider may still be sending it.
    Refused(Error),
    ReaderLeft,
}

impl Relay {
    /// Dropping the stream that this returns cancels the call.
    pub(super) fn spawn(self, frames: Frames) -> Frames {
        let (sender, receiver) = mpsc::channel(BACKLOG);
        tokio::spawn(self.run(frames.fuse().peekable(), sender));
        Box::pin(stream::try_unfold(receiver, async |mut receiver| {
            // A task that died, as by a panic in a native hook, must not look like a whole answer.
            let died = || Err(Error::provider("could not be read to the end of its answer"));
            let batch = receiver.recv().await.unwrap_or_else(died)?;
            Ok(batch.map(|batch| (batch, receiver)))
        }))
    }

    async fn run(mut self, mut source: Source, sender: Sender<Message>) {
        let deadline = Arc::clone(&self.deadline);
        let stop = {
            let relaying = pin!(self.relay(&mut source, &sender));
            tokio::select! {
                biased;
                stop = deadline.bound(relaying) => stop.unwrap_or_else(Stop::Failed),
                () = sender.closed() => Stop::ReaderLeft,
            }
        };
        let Self { api, mut account, guard, replier, .. } = self;
        drop(guard);
        let last_events = match (&stop, replier) {
            (Stop::Failed(error) | Stop::Refused(error), Some(replier)) => {
                replier.last_events(error)
            }
            _ => None,
        };
        let report = async |error: Error| match last_events {
            Some(events) => sender.send(Ok(Some(events))).await.and(sender.send(Ok(None)).await),
            None => sender.send(Err(error)).await,
        };
        match stop {
            Stop::Complete => {
                account.note_stream_end(api).await;
                account.end(Ok(()));
                _ = sender.send(Ok(None)).await;
            }
            Stop::Failed(error) => {
                drop(source);
                account.end(Err(&error));
                _ = report(error).await;
            }
            Stop::Refused(error) => {
                account.fail(&error);
                let report = report(error.clone());
                let finish = async {
                    _ = timeout(DRAIN, drain(api, source, &mut account)).await;
                    account.end(Err(&error));
                };
                _ = tokio::join!(report, finish);
            }
            // Dropping the account ends the call as canceled.
            Stop::ReaderLeft => {}
        }
    }

    async fn relay(&mut self, source: &mut Source, sender: &Sender<Message>) -> Stop {
        let mut rest_until = None;
        loop {
            let mut next = source.next().await;
            if let (Some(Ok(batch)), Some(until)) = (&mut next, rest_until) {
                gather(batch, source, until).await;
            }
            // A provider that always has more would never let the timer be polled.
            if let Err(timeout) = self.deadline.check() {
                return Stop::Failed(timeout);
            }
            let batch = next.unwrap_or(Ok(Vec::new()));
            let noted = batch.and_then(|it| self.account.note_events(self.api, &it).map(|()| it));
            let batch = match noted {
                Ok(batch) => batch,
                Err(error) => {
                    self.account.note_failure(self.api, &error);
                    match self.guard.give_up_on_ending().await {
                        Ok(batch) => _ = self.send(batch, false, sender).await,
                        Err(refusal) => return Stop::Refused(refusal),
                    }
                    return Stop::Failed(self.guard.inspect_error(error).await);
                }
            };

            // Knowing that these are the last events saves the plugins a round.
            let is_last = matches!(Pin::new(&mut *source).peek().now_or_never(), Some(None));
            let began = Instant::now();
            let batch = match self.inspect(batch, is_last).await {
                Ok(batch) => batch,
                Err(error) => return Stop::Refused(error),
            };
            rest_until = rest_after(began.elapsed()).map(|rest| Instant::now() + rest);
            // An empty batch is a sign of life, which tells a client that held text is on its way.
            let is_sign_of_life = batch.is_empty() && !is_last;
            if !self.send(batch, is_sign_of_life, sender).await {
                return Stop::ReaderLeft;
            }
            if is_last {
                return Stop::Complete;
            }
        }
    }

    /// Says whether the reader is still there.
    async fn send(
        &mut self,
        mut batch: Vec<Frame>,
        even_if_empty: bool,
        sender: &Sender<Message>,
    ) -> bool {
        batch.retain_mut(|frame| !self.hides_usage || self.api.hide_usage(frame));
        self.replier.iter_mut().for_each(|replier| replier.note_sent(&batch));
        batch.is_empty() && !even_if_empty || sender.send(Ok(Some(batch))).await.is_ok()
    }

    /// Has the guard inspect a batch, and keeps the call's share of the memory up to date.
    async fn inspect(&mut self, batch: Vec<Frame>, is_last: bool) -> Result<Vec<Frame>, Error> {
        // With no event yet, the share is still for the bytes of one that is arriving.
        let has_events = !batch.is_empty();
        let released = self.guard.inspect(batch, is_last.then(|| self.account.facts())).await?;
        if has_events && !is_last {
            let leaving: usize = released.iter().map(|frame| frame.data.encoded_len()).sum();
            let held = self.guard.held_bytes() + self.account.assembled_bytes();
            self.lease.resize(held + Lease::COPIES * leaving, Purpose::Answer)?;
        }
        Ok(released)
    }
}

fn rest_after(round: Duration) -> Option<Duration> {
    (round > SLOW_ROUND).then(|| round.saturating_mul(REST_FOR_EACH_ROUND).min(LONGEST_REST))
}

/// Adds the events that come before `until`. The stream's end or failure stops the wait at once.
async fn gather(batch: &mut Vec<Frame>, source: &mut Source, until: Instant) {
    let size = |batch: &[Frame]| batch.iter().map(|frame| frame.data.encoded_len()).sum::<usize>();
    let mut bytes = size(batch);
    while bytes < ENOUGH_BYTES && Instant::now() < until {
        let next = Pin::new(&mut *source).next_if(Result::is_ok);
        let Ok(Some(Ok(more))) = timeout_at(until, next).await else { return };
        bytes += size(&more);
        batch.extend(more);
    }
}

/// Reads the rest of an answer that nobody will get.
async fn drain(api: &'static dyn Api, mut source: Source, account: &mut Account) {
    while let Some(batch) = source.next().await {
        if let Err(error) = batch.and_then(|batch| account.note_events(api, &batch)) {
            return account.note_failure(api, &error);
        }
        tokio::task::consume_budget().await;
    }
    account.note_stream_end(api).await;
}

#[cfg(test)]
mod tests {
    use baluster_chat::json::Json;

    use super::*;

    /// Gathers for a second from events that come every 300 ms. Gives their number, and the wait.
    async fn gathered(events: Vec<Result<String, Error>>) -> (usize, u128, Source) {
        let frames: Frames = Box::pin(stream::iter(events).then(|text| async {
            tokio::time::sleep(Duration::from_millis(300)).await;
            text.map(|text| vec![Frame::unnamed(Json::from(text))])
        }));
        let (mut source, mut batch, began) = (frames.fuse().peekable(), Vec::new(), Instant::now());
        gather(&mut batch, &mut source, began + Duration::from_secs(1)).await;
        (batch.len(), began.elapsed().as_millis(), source)
    }

    #[tokio::test(start_paused = true)]
    async fn a_rest_ends_on_time_and_loses_no_event() {
        let (count, waited, later) = gathered(vec![Ok("a".into()); 5]).await;
        assert_eq!((count, waited, later.count().await), (3, 1000, 2));
    }

    #[tokio::test(start_paused = true)]
    async fn the_end_a_failure_or_enough_text_cuts_a_rest_short() {
        for events in [vec![Ok("a".into())], vec![Ok("a".repeat(ENOUGH_BYTES)); 5]] {
            let (count, waited, _) = gathered(events).await;
            assert_eq!((count, waited), (1, 300));
        }
        let (count, waited, mut later) =
            gathered(vec![Ok("a".into()), Err(Error::provider("broke"))]).await;
        assert_eq!((count, waited), (1, 600));
        assert!(later.next().await.unwrap().is_err());
    }
}
