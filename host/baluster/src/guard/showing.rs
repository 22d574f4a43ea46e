//! Fills in the conversation as a call goes on, for the plugins that can ask for it.

use baluster_chat::api::{Facts, ModelCall, Origin, Passage, write_back};
use baluster_chat::hooks::{Ending, Kind, ToolUse};
use baluster_chat::{Error, ToolCall};

use super::Guard;
use super::request::Subject;
use super::scenes::Version;
use super::texts::{Editor, Texts};
use crate::plugins::Plugin;

impl Guard {
    fn may_be_read(&self, version: Version) -> bool {
        let mut plugins = self.set.plugins.iter();
        plugins.any(|plugin| plugin.reads_conversation && Version::seen_by(plugin) == version)
    }

    /// Shows the request as `texts` now have it.
    pub(super) fn show_request(&mut self, version: Version, subject: &impl Subject, texts: &Texts) {
        if self.may_be_read(version) {
            let (api, mut body, options) = subject.document();
            write_back(&mut body, texts.changes());
            let passages = texts.passages().cloned().collect();
            self.scenes.get_mut(version).scene.show_request(api, body, passages, options);
        }
    }

    /// Adds one of the answer's calls, which is as the client will get it.
    pub(crate) fn show_call(&mut self, made: &ModelCall) -> Result<(), Error> {
        for version in [Version::Sent, Version::Redacted] {
            if self.may_be_read(version) {
                let call = if version == Version::Sent {
                    made.call.clone()
                } else {
                    self.conceal(&made.call)?
                };
                let output = made.run_by_provider.then(String::new);
                self.scenes.get_mut(version).scene.show_call(ToolUse::new(call, output));
            }
        }
        Ok(())
    }

    /// Whether a hook on the answer can ask how it ended.
    pub(super) fn may_ask_for_ending(&self) -> bool {
        let judges_answers =
            |it: &Plugin| it.answer_guardrail.is_some() || it.tool_call_guardrail.is_some();
        self.set.plugins.iter().any(|plugin| plugin.reads_conversation && judges_answers(plugin))
    }

    pub(super) fn show_facts(&mut self, facts: &Facts) {
        if self.may_ask_for_ending() {
            self.show_ending(Ending::new(
                facts.finishes.first().cloned().unwrap_or_default(),
                facts.usage,
            ));
        }
    }

    pub(crate) fn show_ending(&mut self, ending: Ending) {
        self.scenes.get_mut(Version::Redacted).scene.show_ending(ending.clone());
        self.scenes.sent.scene.show_ending(ending);
    }

    /// A call with its restored values masked again.
    pub(super) fn conceal(&self, call: &ToolCall) -> Result<ToolCall, Error> {
        if self.masks.is_empty() {
            return Ok(call.clone());
        }
        let arguments = Passage::new(Origin::ANSWER.of(Kind::ToolArguments), &*call.arguments);
        let mut texts = Texts::new(vec![arguments], false)?;
        let edits = texts.align(self.masks.conceal(&texts.segments())?);
        texts.apply(&edits, Editor::Masks);
        Ok(ToolCall::new(&call.id, &call.name, texts.first().map_or("", |passage| &passage.text)))
    }
}
