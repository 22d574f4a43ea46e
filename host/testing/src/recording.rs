//! Answers in files, in Baluster's own shape, so that they outlive a change of vendor.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use async_trait::async_trait;
use baluster::{Answer, Client, Error, Event, EventStream, Request};
use futures_util::{TryStreamExt, future};
use serde::{Deserialize, Serialize};

use crate::Failure;

/// The format of one answer, and that of several.
const ONE: u32 = 1;
const SEVERAL: u32 = 2;

#[derive(Serialize, Deserialize)]
struct Recording<A> {
    format: u32,
    answer: A,
}

#[derive(Serialize, Deserialize)]
struct Conversation<A> {
    format: u32,
    answers: A,
}

#[derive(Deserialize)]
struct Version {
    format: u32,
}

/// Reads every answer of a recording, in order, from this or any earlier release.
pub fn read_conversation(path: impl AsRef<Path>) -> Result<Vec<Answer>, Failure> {
    let path = path.as_ref();
    let text = std::fs::read_to_string(path)
        .map_err(|error| Failure::in_file(path, format!("cannot be read: {error}")))?;
    let malformed =
        |error| Failure::in_file(path, format!("is not a recording ({error}); record it again"));
    match crate::parse::<Version>(&text).map_err(malformed)?.format {
        ONE => Ok(vec![crate::parse::<Recording<_>>(&text).map_err(malformed)?.answer]),
        SEVERAL => Ok(crate::parse::<Conversation<_>>(&text).map_err(malformed)?.answers),
        format => Err(Failure::in_file(
            path,
            format!(
                "has format {format}, and this release reads up to {SEVERAL}; upgrade baluster-testing"
            ),
        )),
    }
}

/// Reads the last answer of a recording.
pub fn read_recording(path: impl AsRef<Path>) -> Result<Answer, Failure> {
    let last = read_conversation(&path)?.pop();
    last.ok_or_else(|| Failure::in_file(path.as_ref(), "holds no answer; record it again"))
}

/// Writes an answer as indented JSON with a format version.
pub fn write_recording(path: impl AsRef<Path>, answer: &Answer) -> Result<(), Failure> {
    crate::write(path.as_ref(), &Recording { format: ONE, answer })
}

/// Passes calls to a real client, and keeps all their answers in a file. It keeps no request.
#[derive(Clone, Debug)]
pub struct Recorder<C> {
    client: C,
    tape: Arc<Tape>,
}

#[derive(Debug)]
struct Tape {
    path: PathBuf,
    answers: Mutex<Vec<Answer>>,
}

impl<C> Recorder<C> {
    /// Records `client`'s answers at `path`. The first of them replaces what is there.
    pub fn new(client: C, path: impl Into<PathBuf>) -> Self {
        Self { client, tape: Arc::new(Tape { path: path.into(), answers: Mutex::default() }) }
    }
}

impl Tape {
    fn keep(&self, answer: &Answer) -> Result<(), Error> {
        let mut answers = self.answers.lock().unwrap_or_else(PoisonError::into_inner);
        answers.push(answer.clone());
        let written = match &answers[..] {
            [answer] => write_recording(&self.path, answer),
            answers => crate::write(&self.path, &Conversation { format: SEVERAL, answers }),
        };
        written.map_err(|failure| Error::provider(format!("answered, but its recording {failure}")))
    }
}

#[async_trait]
impl<C: Client> Client for Recorder<C> {
    async fn complete(&self, request: &Request) -> Result<Answer, Error> {
        let answer = self.client.complete(request).await?;
        self.tape.keep(&answer).map(|()| answer)
    }

    async fn stream(&self, request: &Request) -> Result<EventStream, Error> {
        let tape = Arc::clone(&self.tape);
        Ok(Box::pin(self.client.stream(request).await?.and_then(move |event| {
            let kept = if let Event::Done(answer) = &event { tape.keep(answer) } else { Ok(()) };
            future::ready(kept.map(|()| event))
        })))
    }

    fn provider(&self) -> Option<&str> {
        self.client.provider()
    }
}
