//! One use of a policy: content on its way to a model, and what comes back.

mod answer;
mod attached;
mod calls;
mod extraction;
mod history;
mod messages;
mod offer;
mod options;
mod pieces;
mod placed;
mod prefixes;
mod probe;
mod redaction;
mod redactors;
mod request;
mod runner;
mod steps;
mod subject;
mod tools;
mod values;
mod views;

use std::sync::{Arc, LazyLock};

use baluster_chat::api::{Api, ModelCall, Origin, Passage, write_back};
use baluster_chat::hooks::{Ending, OfferedTool};
use baluster_chat::json::Json;
use baluster_chat::wire::Call;
use baluster_chat::{Adjustment, Error, Role};
use secrecy::ExposeSecret;
use uuid::Uuid;

pub(crate) use self::answer::{Answers, Stage};
pub use self::messages::Format;
pub use self::options::{Desk, Detail, Options, Ruling};
use self::redaction::Redaction;
use self::request::Inspected;
use self::runner::Runner;
use self::subject::CallSubject;
pub(crate) use self::subject::Subject;
use self::values::Owner;
use crate::copies::Key;
use crate::dialogue::Party;
use crate::masks::Masks;
use crate::outcome::SharedOutcome;
use crate::policy::Policy;
use crate::text::Texts;

/// Keys the fingerprints of values where no mask key is set.
static KEY_OF_THIS_PROCESS: LazyLock<String> = LazyLock::new(|| Uuid::new_v4().to_string());

/// The plugins of one call, with its masks and what they have found so far.
pub struct Session {
    pub(crate) runner: Runner,
    masks: Masks,
    owner: Owner,
    /// The tools that the model has been offered.
    offered: Vec<OfferedTool>,
    /// The request asks for an answer in JSON.
    answer_is_json: bool,
}

impl Policy {
    /// Opens a session with the plugins whose scope covers it.
    pub fn open(self: Arc<Self>, options: Options) -> Result<Session, Error> {
        let policy = self.for_call(&options.info, options.unnamed);
        // Loading refuses such a gap, but a host can name any caller, and a reload can race a call.
        if let Some((_, gap)) = policy.gap() {
            let remedy = "name a caller and a model that the plugins' [when] and [unless] cover";
            return Err(Error::ModelNotAllowed(format!("{gap} for this call; {remedy}")));
        }
        let runner = Runner::new(policy, options);
        let Runner { policy, options, .. } = &runner;
        let caller = options.info.caller_name().unwrap_or_default();
        let owner = [caller.as_bytes(), &options.login].concat();
        let memory = policy.memory.as_ref().filter(|_| runner.makes_masks());

        let lasting = policy.mask_key.as_ref().map(ExposeSecret::expose_secret);
        let key = Key::new(lasting.unwrap_or(&KEY_OF_THIS_PROCESS), &owner);
        let owners_memory = memory.map(|memory| memory.of(caller, &key, lasting.is_some()));
        let random = || options.restores_all.then(|| Uuid::new_v4().to_string().into());
        let (placeholders, copy) = options.party.as_ref().map(Party::placeholders).unzip();
        let placeholders =
            placeholders.or_else(|| Some(memory?.placeholders())).unwrap_or_default();
        Ok(Session {
            masks: Masks::new(policy.mask_key.clone().or_else(random), owner, placeholders, copy),
            owner: Owner { key, memory: owners_memory },
            runner,
            offered: Vec::new(),
            answer_is_json: false,
        })
    }
}

impl Session {
    /// Guards a request in place: removes tools, redacts it and judges it.
    pub async fn request(&mut self, call: &mut Call) -> Result<(), Error> {
        let api = call.api;
        if self.answers().is_enforced() {
            api.forbid_copies(&mut call.body, &mut self.outcome().lock().adjustments)?;
        }
        self.answer_is_json = api.asks_for_json(&call.body);

        let mut subject = CallSubject::new(call, self.runner.options.allows_tools)?;
        let inspected =
            request::inspect(&mut self.runner, &mut self.masks, &self.owner, &mut subject).await;
        let offer = subject.offer;
        self.offered = offer.tools;
        self.outcome().lock().adjustments.extend(offer.adjusted);
        self.outcome().lock().unconfirmed_tools = offer.unconfirmed;
        let Inspected { texts, attached, rewritten } = inspected?;

        let instructions = call.instructions.take().and(texts.first());
        let (mut changes, stand_ins) = attached.changes(&self.runner, &texts, &call.body).await?;
        changes.append(&mut texts.changes());
        write_back(&mut call.body, changes);
        stand_ins.write(&mut call.body, |around, text| api.file_as_text(around, text))?;
        // A provider that binds reasoning to the history before it would reject what follows.
        let drop_after =
            |message: u32| api.drop_bound_reasoning(&mut call.body, message as usize + 1);
        if let Some(blocks @ 1..) = rewritten.map(drop_after) {
            self.outcome().lock().adjustments.push(Adjustment::ReasoningDropped { blocks });
        }
        if let Some(instructions) = instructions {
            api.set_instructions(&mut call.body, &instructions.text);
        }
        Ok(())
    }

    /// Guards a buffered answer in place: edits it, restores its masks and judges its tool calls.
    pub async fn answer(
        &mut self,
        api: &dyn Api,
        answer: &mut Json,
        may_call_tools: bool,
    ) -> Result<(), Error> {
        if may_call_tools && self.runner.views.may_ask_for_ending {
            self.runner.views.show_facts(&api.answer_facts(answer)?);
        }
        self.answers().rewrite_document(answer, api.read_answer(answer)).await?;
        let calls = if may_call_tools { api.answer_calls(answer) } else { Vec::new() };
        calls.iter().try_for_each(|call| self.check_offered(api, call, true))?;
        self.judge_calls(&calls).await
    }

    /// Guards a provider's error, since its body can quote the request or the model.
    pub async fn error(&mut self, api: &dyn Api, mut error: Error) -> Error {
        if let Error::Provider(provider) = &mut error
            && let Some(body) = &mut provider.body
            && let Err(refusal) = self.answers().rewrite_document(body, api.read_answer(body)).await
        {
            return refusal;
        }
        error
    }

    /// Shows texts that no model is to get to the redactors that restore, so that their values are
    /// remembered. A plugin with a network grant sees none of them.
    pub async fn learn(&mut self, texts: &[String]) -> Result<(), Error> {
        let passage = |text: &String| Passage::new(Origin::message(Role::User, 0), text.as_str());
        let mut texts = Texts::new(texts.iter().map(passage).collect(), false)?;
        let mut redaction = Redaction::open(&self.runner, &mut self.masks, &self.owner).await?;
        for (position, plugin) in self.runner.policy.plugins.iter().enumerate() {
            if plugin.enforces() && plugin.summary.restores && !plugin.summary.networked {
                redaction.run(position, &mut texts).await?;
            }
        }
        redaction.finish(&mut texts).await.map(drop)
    }

    /// What the plugins have done so far.
    pub fn outcome(&self) -> &SharedOutcome {
        &self.runner.outcome
    }

    /// Whether some plugin has an answer that stands in for its blocks.
    pub fn may_reply(&self) -> bool {
        self.runner.policy.plugins.iter().any(|plugin| plugin.summary.reply.is_some())
    }

    /// Ends the session, and keeps the values behind its placeholders.
    pub fn into_masks(self) -> Masks {
        self.masks
    }

    pub(crate) fn detail(&self) -> Detail {
        self.runner.options.detail
    }

    pub(crate) fn answers(&self) -> Answers<'_> {
        Answers { runner: &self.runner, masks: &self.masks, is_json: self.answer_is_json }
    }

    /// Guards content that is no whole request, and gives its redacted texts.
    pub(crate) async fn inspect(&mut self, subject: &mut impl Subject) -> Result<Texts, Error> {
        Ok(request::inspect(&mut self.runner, &mut self.masks, &self.owner, subject).await?.texts)
    }

    /// Shows plugins the options and tools of an answer that is checked alone. Those have not been
    /// redacted, so a plugin with a network grant finds none.
    pub(crate) fn show_unguarded(&mut self, subject: &impl Subject) {
        request::read(&mut self.runner, subject);
    }

    pub(crate) fn show_ending(&mut self, ending: &Ending) {
        self.runner.views.show_ending(ending);
    }

    /// Blocks a call to a tool that was not offered. On a stream, its name may still be growing.
    pub(crate) fn check_offered(
        &self,
        api: &dyn Api,
        call: &ModelCall,
        name_is_complete: bool,
    ) -> Result<(), Error> {
        calls::check_offered(&self.runner, api, &self.offered, call, name_is_complete)
    }

    /// Judges complete calls, whose arguments are as the client will get them. Nobody is asked about
    /// one before all have been judged, since a block of another would make that in vain.
    pub(crate) async fn judge_calls(&mut self, made: &[ModelCall]) -> Result<(), Error> {
        let mut questions = Vec::new();
        for call in made {
            questions.extend(calls::judge(&self.runner, &self.masks, call, None).await?);
            self.runner.views.show_call(call, &self.masks)?;
        }
        for question in questions {
            question.settle(&self.runner).await?;
        }
        Ok(())
    }
}
