//! Runs a corpus of cases through the caller's own code.

use std::fmt::Display;
use std::sync::Arc;

use baluster::{Answer, Client};

use crate::{Failure, Replay};

/// One input, what is expected of it, and what a model once answered.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Case<T> {
    /// Names it in a failure.
    pub name: String,
    /// The caller's own input and expectations, such as a score band.
    pub data: T,
    /// The answers to replay.
    pub recordings: Vec<Answer>,
}

impl<T> Case<T> {
    /// A case.
    pub fn new(name: impl Into<String>, data: T, recordings: Vec<Answer>) -> Self {
        Self { name: name.into(), data, recordings }
    }
}

/// What one case is run with.
#[non_exhaustive]
pub struct Trial<'a, T> {
    /// The case.
    pub case: &'a Case<T>,
    /// Give this to the code under test.
    pub client: Arc<dyn Client>,
    /// The same client, for assertions on what was sent. Absent in the live tier.
    pub replay: Option<Replay>,
}

/// Whether the live tier ran.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub enum Live {
    /// Every case passed against the real provider.
    Passed,
    /// There was no provider.
    Skipped,
}

/// A corpus. Each run reports all its failures together, and fails if there is no case.
#[derive(Clone, Debug)]
pub struct Golden<T>(Vec<Case<T>>);

impl<T> Golden<T> {
    /// A corpus.
    pub fn new(cases: impl IntoIterator<Item = Case<T>>) -> Self {
        Self(cases.into_iter().collect())
    }

    /// Its cases.
    pub fn cases(&self) -> &[Case<T>] {
        &self.0
    }

    /// Runs `check` on each case, with a fresh replay client.
    pub async fn replay<E: Display>(
        &self,
        check: impl AsyncFn(Trial<'_, T>) -> Result<(), E>,
    ) -> Result<(), Failure> {
        self.run(None, check).await
    }

    /// Runs `check` on each case against a real provider, or says on stderr that there is none.
    pub async fn live<E: Display>(
        &self,
        client: Option<impl Client + 'static>,
        check: impl AsyncFn(Trial<'_, T>) -> Result<(), E>,
    ) -> Result<Live, Failure> {
        let Some(client) = client else {
            // The test harness swallows `eprintln!` from a test that passes.
            _ = std::io::Write::write_all(
                &mut std::io::stderr(),
                b"live tier skipped: no provider is configured\n",
            );
            return Ok(Live::Skipped);
        };
        self.run(Some(Arc::new(client)), check).await.map(|()| Live::Passed)
    }

    async fn run<E: Display>(
        &self,
        live: Option<Arc<dyn Client>>,
        check: impl AsyncFn(Trial<'_, T>) -> Result<(), E>,
    ) -> Result<(), Failure> {
        if self.0.is_empty() {
            return Err(Failure::of("the corpus is empty, so it proves nothing; add a case"));
        }
        let mut problems = Vec::new();
        for case in &self.0 {
            let trial = match &live {
                Some(client) => Ok(Trial { case, client: Arc::clone(client), replay: None }),
                None => Replay::new(case.recordings.clone()).map(|replay| Trial {
                    case,
                    client: Arc::new(replay.clone()),
                    replay: Some(replay),
                }),
            };
            let problem = match trial {
                Ok(trial) => check(trial).await.err().map(|problem| problem.to_string()),
                Err(failure) => Some(failure.to_string()),
            };
            problems.extend(problem.map(|problem| format!("{}: {problem}", case.name)));
        }
        Failure::unless_empty(problems)
    }
}
