//! A client that answers from recordings.

use std::sync::{Arc, Mutex, PoisonError};

use async_trait::async_trait;
use baluster::{Answer, Client, Error, Request};

use crate::Failure;

/// Gives its answers in order, buffered or streamed, and repeats the last when they run out.
/// Clones share one position and one list of requests.
#[derive(Clone, Debug)]
pub struct Replay {
    answers: Arc<[Result<Answer, Error>]>,
    sent: Arc<Mutex<Vec<Request>>>,
}

impl Replay {
    /// Refuses an empty list.
    pub fn new(answers: impl IntoIterator<Item = Answer>) -> Result<Self, Failure> {
        Self::with_failures(answers.into_iter().map(Ok))
    }

    /// The same, where some calls are to fail.
    pub fn with_failures(
        answers: impl IntoIterator<Item = Result<Answer, Error>>,
    ) -> Result<Self, Failure> {
        let answers: Arc<[_]> = answers.into_iter().collect();
        if answers.is_empty() {
            return Err(Failure::of("a replay needs at least one recording"));
        }
        Ok(Self { answers, sent: Arc::default() })
    }

    /// Every request so far, in order.
    pub fn sent(&self) -> Vec<Request> {
        self.sent.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }
}

#[async_trait]
impl Client for Replay {
    async fn complete(&self, request: &Request) -> Result<Answer, Error> {
        let mut sent = self.sent.lock().unwrap_or_else(PoisonError::into_inner);
        let answer = self.answers[sent.len().min(self.answers.len() - 1)].clone();
        sent.push(request.clone());
        answer
    }
}
