//! Answers in files, in Baluster's own shape, so that they outlive a change of vendor.

use std::path::{Path, PathBuf};

use async_trait::async_trait;
use baluster::{Answer, Client, Error, Event, EventStream, Request};
use futures_util::{TryStreamExt, future};
use serde::{Deserialize, Serialize};

use crate::Failure;

const FORMAT: u32 = 1;

#[derive(Serialize, Deserialize)]
struct Recording<A> {
    format: u32,
    answer: A,
}

/// Reads a file that [`write_recording`] wrote, in this or any earlier release.
pub fn read_recording(path: impl AsRef<Path>) -> Result<Answer, Failure> {
    let path = path.as_ref();
    let text = std::fs::read_to_string(path)
        .map_err(|error| Failure::in_file(path, format!("cannot be read: {error}")))?;
    let malformed =
        |error| Failure::in_file(path, format!("is not a recording ({error}); record it again"));
    let Recording { format, answer: serde::de::IgnoredAny } =
        crate::parse(&text).map_err(malformed)?;
    if format != FORMAT {
        return Err(Failure::in_file(
            path,
            format!(
                "has format {format}, and this release reads {FORMAT}; upgrade baluster-testing"
            ),
        ));
    }
    Ok(crate::parse::<Recording<Answer>>(&text).map_err(malformed)?.answer)
}

/// Writes an answer as indented JSON with a format version.
pub fn write_recording(path: impl AsRef<Path>, answer: &Answer) -> Result<(), Failure> {
    crate::write(path.as_ref(), &Recording { format: FORMAT, answer })
}

/// Passes calls to a real client, and keeps the latest answer in a file.
#[derive(Clone, Debug)]
pub struct Recorder<C> {
    client: C,
    path: PathBuf,
}

impl<C> Recorder<C> {
    /// Records `client`'s answers at `path`.
    pub fn new(client: C, path: impl Into<PathBuf>) -> Self {
        Self { client, path: path.into() }
    }
}

fn keep(path: &Path, answer: &Answer) -> Result<(), Error> {
    write_recording(path, answer)
        .map_err(|failure| Error::provider(format!("answered, but its recording {failure}")))
}

#[async_trait]
impl<C: Client> Client for Recorder<C> {
    async fn complete(&self, request: &Request) -> Result<Answer, Error> {
        let answer = self.client.complete(request).await?;
        keep(&self.path, &answer).map(|()| answer)
    }

    async fn stream(&self, request: &Request) -> Result<EventStream, Error> {
        let path = self.path.clone();
        Ok(Box::pin(self.client.stream(request).await?.and_then(move |event| {
            let kept = if let Event::Done(answer) = &event { keep(&path, answer) } else { Ok(()) };
            future::ready(kept.map(|()| event))
        })))
    }

    fn provider(&self) -> Option<&str> {
        self.client.provider()
    }
}
