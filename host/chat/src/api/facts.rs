//! What an answer says about itself.

use crate::json::Json;
use crate::{Answer, Finish, Usage};

/// What an answer says about itself.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Facts {
    /// The provider's identifier for it.
    pub id: Option<String>,
    /// The model that answered.
    pub model: Option<String>,
    /// Why each choice stopped.
    pub finishes: Vec<Finish>,
    /// The counts so far.
    pub usage: Usage,
    /// The counts are final.
    pub usage_is_final: bool,
    /// It reached its proper end.
    pub complete: bool,
    /// It has called a tool. Only the APIs whose finish reason does not say so keep this.
    pub has_tool_call: bool,
    /// The choices that have begun and not finished.
    pub open_choices: std::collections::BTreeSet<u64>,
}

impl Facts {
    /// Takes the `id` and `model` of an object, unless they are known.
    pub fn identify(&mut self, object: &Json) {
        for (fact, key) in [(&mut self.id, "id"), (&mut self.model, "model")] {
            if fact.is_none() {
                *fact = object[key].as_str().filter(|text| !text.is_empty()).map(str::to_owned);
            }
        }
    }

    /// An answer with these facts.
    pub fn into_answer(self, parts: Vec<crate::Part>) -> Answer {
        let finish = self.finishes.into_iter().next().unwrap_or_default();
        Answer { model: self.model, parts, finish, usage: self.usage, ..Answer::default() }
    }
}
