//! Guardrails on a stream. [`Machine`] decides what is held and what leaves; this file gives its
//! text to the plugins.

mod calls;
mod gate;
mod last_word;
mod machine;
mod queue;
mod results;
#[cfg(test)]
mod tests;
mod text;

use std::collections::HashSet;
use std::hash::{BuildHasher, Hash};

use baluster_chat::Error;
use baluster_chat::api::{Contents, Facts, Frame};
use baluster_chat::json::Json;
use baluster_chat::wire::AnyApi;

use self::gate::Event;
use self::last_word::LastWord;
use self::machine::{Machine, Needs};
use super::Guard;
use super::chain::Chain;

/// The guard of one streamed answer.
pub(crate) struct StreamGuard {
    guard: Guard,
    api: AnyApi,
    /// Present if a hook can ask how the answer ended.
    last_word: Option<LastWord>,
    machine: Machine,
    chain: Chain,
    /// A hash of each thing that has been counted as uninspected, since events repeat them.
    counted: HashSet<u64>,
    /// How many events have left, if they are numbered anew: holding adds and reorders some.
    sent: Option<u64>,
}

impl StreamGuard {
    pub(crate) fn new(guard: Guard, api: AnyApi) -> Self {
        let rewrites = guard.rewrites_answers();
        let holds_calls = rewrites || guard.set.enforces(|plugin| &plugin.tool_call_guardrail);
        let needs = Needs {
            reads: guard.reads_answers(),
            rewrites,
            holds_calls: holds_calls.then_some(guard.guardrails.max_tool_arguments),
        };
        Self {
            last_word: guard.may_ask_for_ending().then(LastWord::default),
            guard,
            api,
            machine: Machine::new(api, needs),
            chain: Chain::default(),
            counted: HashSet::new(),
            sent: holds_calls.then_some(0),
        }
    }

    /// Takes the next events, and gives those that may go to the client. The answer's facts come
    /// with its last events.
    pub(crate) async fn inspect(
        &mut self,
        batch: Vec<Frame>,
        end: Option<&Facts>,
    ) -> Result<Vec<Frame>, Error> {
        for frame in batch {
            let mut notes = self.api.read_event(&frame);
            self.set_aside(&mut notes.contents);
            match &mut self.last_word {
                Some(last_word) => {
                    let passed = last_word.pass(Event { frame, notes });
                    self.receive(passed)?;
                }
                None => self.machine.receive(frame, notes)?,
            }
        }
        if let Some(facts) = end {
            self.guard.show_facts(facts);
            self.stop_waiting()?;
            self.machine.finish()?;
        }
        self.advance().await
    }

    /// Guards a buffered answer as the only event of a stream.
    pub(crate) async fn inspect_as_event(mut self, answer: &mut Json) -> Result<Guard, Error> {
        let facts = self.api.answer_facts(answer)?;
        let event = Frame::unnamed(std::mem::take(answer));
        // Every text ends in this event, so none needs a further one.
        let [event] = <[Frame; 1]>::try_from(self.inspect(vec![event], Some(&facts)).await?)
            .map_err(|_| Error::provider("sent an answer whose pieces cannot be joined"))?;
        *answer = event.data;
        Ok(self.guard)
    }

    /// The provider has failed. Gives what was only waiting for the answer's end.
    pub(crate) async fn give_up_on_ending(&mut self) -> Result<Vec<Frame>, Error> {
        self.stop_waiting()?;
        self.advance().await
    }

    fn stop_waiting(&mut self) -> Result<(), Error> {
        let waiting = self.last_word.as_mut().map(LastWord::release);
        self.receive(waiting.unwrap_or_default())
    }

    fn receive(&mut self, events: Vec<Event>) -> Result<(), Error> {
        events.into_iter().try_for_each(|event| self.machine.receive(event.frame, event.notes))
    }

    async fn advance(&mut self) -> Result<Vec<Frame>, Error> {
        let mut work = self.machine.take_work();
        self.chain.advance(&self.guard, &mut work.arrivals).await?;
        work.whole = self.guard.rewrite(work.whole).await?.into_passages().collect();
        let mut released = self.machine.release(work);

        for (call, name_is_complete) in &released.announced {
            self.guard.check_offered(&*self.api, call, *name_is_complete)?;
        }
        for call in &released.calls {
            self.guard.check_call(&*self.api, call).await?;
        }
        released.frames.iter_mut().for_each(|frame| self.number(frame));
        Ok(released.frames)
    }

    /// About how much memory the held text and events take.
    pub(crate) fn held_bytes(&self) -> usize {
        let waiting = self.last_word.as_ref().map_or(0, |last_word| last_word.bytes);
        waiting
            + self.machine.held_bytes()
            + self.chain.held_bytes()
            + self.guard.scenes.held_bytes()
    }

    /// Inspects the event in which the provider reported an error.
    pub(crate) async fn inspect_error(&mut self, mut error: Error) -> Error {
        if let Error::Provider(provider) = &mut error
            && let Some(body) = provider.body.take()
        {
            let mut frame = Frame::unnamed(body);
            let mut contents = self.api.read_event(&frame).contents;
            // Nothing follows, so a fragment is all there is of its text.
            contents.passages.extend(contents.fragments.drain(..).map(|fragment| fragment.passage));
            if let Err(error) = self.guard.rewrite_document(&mut frame.data, contents).await {
                return error;
            }
            self.number(&mut frame);
            provider.body = Some(frame.data);
        }
        error
    }

    fn number(&mut self, frame: &mut Frame) {
        if let Some(sent) = &mut self.sent {
            self.api.renumber(frame, *sent);
            *sent += 1;
        }
    }

    /// Takes out what the plugins will not read, and counts each such thing once.
    fn set_aside(&mut self, contents: &mut Contents) {
        if !contents.copies.is_empty() && !self.guard.enforces_on_answers() {
            contents.copies.clear();
        }
        for media in &contents.media {
            self.count(media.as_str(), media.is_empty());
        }
        if !self.guard.reads_unknown {
            for passage in contents.passages.extract_if(.., |passage| passage.unknown) {
                self.count((passage.key.as_deref(), passage.text.as_str()), false);
            }
            for fragment in contents.fragments.extract_if(.., |fragment| fragment.passage.unknown) {
                self.count(fragment.id, false);
            }
        }
    }

    fn count(&mut self, identity: impl Hash, is_anonymous: bool) {
        let hash = self.counted.hasher().hash_one(identity);
        if self.counted.insert(hash) || is_anonymous {
            self.guard.record.report().uninspected += 1;
        }
    }
}
