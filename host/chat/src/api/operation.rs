//! What a call asks for, apart from its text.

/// What a call asks its provider to do.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Operation {
    /// Write an answer.
    #[default]
    Generate,
    /// Count a request's input tokens.
    CountTokens,
    /// Shorten a conversation.
    Compact,
    /// Turn texts into vectors.
    Embed,
}

impl Operation {
    /// Whether a model runs, so that the call is metered, traced and charged.
    pub fn runs_the_model(self) -> bool {
        self != Self::CountTokens
    }

    /// Whether the result is a new answer. Only that has an output cap, streams, calls tools and
    /// is cached.
    pub fn writes_an_answer(self) -> bool {
        self == Self::Generate
    }
}

/// Which model a call is for, and whether it streams. Some APIs say that in the body, and others
/// in the path.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Target {
    /// The name that the caller asked for. When the call reaches a provider, it is that provider's
    /// name for the model.
    pub model: Option<String>,
    /// The answer is to arrive as events.
    pub stream: bool,
}
