//! Finds the model that a call asks for.

use baluster_chat::wire::Call;
use baluster_chat::{Caller, Error};

use crate::boundary::Baluster;
use crate::model::Model;
use crate::record::Record;

impl Baluster {
    /// The model that a call names or, if it names none, its caller's first for its API. Of two
    /// entries with one name, that of the `preferred` provider is taken, and otherwise the first.
    pub fn route(
        &self,
        call: &Call,
        preferred: Option<&str>,
        record: &Record,
    ) -> Result<Model, Error> {
        let (all, caller) = (self.current_models(), call.info.caller.as_deref());
        let mut able = Vec::from_iter(all.iter().filter(|model| model.pipeline.takes(call)));
        able.sort_by_key(|model| Some(model.provider_name()) != preferred);
        let usable = || able.iter().filter(|model| self.may_use(caller, model.name()));
        let named = call.target.model.as_deref();
        let chosen = match named {
            Some(name) => {
                Model::choose(able.iter().copied(), name).filter(|_| self.may_use(caller, name))
            }
            None => usable().find(|model| !model.is_family()).map(|model| Model::clone(model)),
        };
        chosen.ok_or_else(|| {
            let callers = self.shared.services.callers.load();
            let listed = callers.limits(call.info.caller_name()).and_then(|it| it.models.as_ref());
            let mut names = Vec::from_iter(usable().map(|model| model.name()));
            // A caller may be held to a part of a family.
            let parts = listed.into_iter().flatten().map(|pattern| pattern.as_str());
            let parts = parts.filter(|name| {
                !names.contains(name) && able.iter().any(|it| it.pipeline.model.covers(name))
            });
            names.extend(parts.collect::<Vec<_>>());
            let advice = match &names[..] {
                [] => "no model that it may use has a provider that speaks this route's API".into(),
                names => format!("use one of {}", names.join(", ")),
            };
            Error::ModelNotAllowed(match named {
                Some(name) => format!(
                    "the model {} is not configured for this caller and route; {advice}",
                    record.refuse_model(name)
                ),
                None => format!("the request names no model; {advice}"),
            })
        })
    }

    /// Whether a caller's `models` cover this name.
    pub fn may_use(&self, caller: Option<&Caller>, model: &str) -> bool {
        self.shared.services.callers.load().may_use(caller.map(|caller| &*caller.name), model)
    }
}
