//! What each plugin may read of the conversation.

use baluster_chat::api::{Facts, ModelCall, Passage, write_back};
use baluster_chat::hooks::{CallInfo, Conversation, Ending, ToolUse};
use baluster_chat::json::Json;
use baluster_chat::native::Native;
use baluster_chat::{Error, object};

use super::subject::Subject;
use crate::dialogue::Dialogue;
use crate::masks::Masks;
use crate::policy::{Plugin, Policy};
use crate::text::Texts;

/// A call as two kinds of plugin see it. Each view is filled in only if such a plugin can ask.
pub(crate) struct Views {
    /// One for each [`Version`], with whether anybody reads it.
    views: [(CallInfo, bool); 2],
    /// Some hook on the answer can ask how it ended.
    pub(crate) may_ask_for_ending: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Version {
    /// As the caller sent it.
    Sent,
    /// As the provider gets it, for plugins with a network grant. It is empty until then.
    Redacted,
}

impl Version {
    fn seen_by(plugin: &Plugin) -> Self {
        if plugin.summary.networked { Self::Redacted } else { Self::Sent }
    }
}

impl Views {
    pub(super) fn new(policy: &Policy, mut info: CallInfo) -> Self {
        info.conversation = Conversation::new();
        let readers = || policy.plugins.iter().filter(|plugin| plugin.reads_conversation);
        let view = |version| (info.clone(), readers().any(|it| Version::seen_by(it) == version));
        Self {
            views: [Version::Sent, Version::Redacted].map(view),
            may_ask_for_ending: readers()
                .any(|it| it.answer_guardrail.is_some() || it.tool_call_guardrail.is_some()),
        }
    }

    pub(super) fn of(&self, plugin: &Plugin) -> &CallInfo {
        &self.views[Version::seen_by(plugin) as usize].0
    }

    fn if_read(&mut self, version: Version) -> Option<&mut Conversation> {
        let (info, is_read) = &mut self.views[version as usize];
        is_read.then_some(&mut info.conversation)
    }

    pub(crate) fn held_bytes(&self) -> usize {
        self.views.iter().map(|(info, _)| info.conversation.bytes()).sum()
    }

    /// Shows the request as it came, with the passages that were read from it.
    pub(super) fn show_sent(&mut self, subject: &dyn Subject, passages: &[Passage]) {
        if let Some(conversation) = self.if_read(Version::Sent) {
            let (api, body, options) = subject.document();
            conversation.show_request(api, body, passages.to_vec(), options);
        }
    }

    /// Shows the request as the redactors have left its `texts`.
    pub(super) fn show_redacted(&mut self, subject: &dyn Subject, texts: &Texts) {
        if let Some(conversation) = self.if_read(Version::Redacted) {
            let (api, mut body, options) = subject.document();
            write_back(&mut body, texts.changes());
            conversation.show_request(api, body, texts.passages().cloned().collect(), options);
        }
    }

    /// Shows the tools that have been used so far, and the descriptions of some. Those have not been
    /// redacted, so a plugin with a network grant finds none.
    pub(super) fn show_tools(&mut self, dialogue: Option<&Dialogue>, tools: Json, options: Json) {
        if let Some(conversation) = self.if_read(Version::Sent) {
            conversation.show_request(&Native, object! {"tools": tools}, Vec::new(), options);
        }
        for ((info, _), uses) in
            self.views.iter_mut().zip(dialogue.into_iter().flat_map(Dialogue::uses))
        {
            info.conversation.show_kept(uses);
        }
    }

    /// Adds one of the answer's calls, which is as the client will get it.
    pub(super) fn show_call(&mut self, made: &ModelCall, masks: &Masks) -> Result<(), Error> {
        let output = || made.run_by_provider.then(String::new);
        if let Some(conversation) = self.if_read(Version::Sent) {
            conversation.show_call(ToolUse::new(made.call.clone(), output()));
        }
        if let Some(conversation) = self.if_read(Version::Redacted) {
            conversation.show_call(ToolUse::new(masks.conceal(&made.call)?, output()));
        }
        Ok(())
    }

    pub(crate) fn show_facts(&mut self, facts: &Facts) {
        if self.may_ask_for_ending {
            let finish = facts.finishes.first().cloned().unwrap_or_default();
            self.show_ending(&Ending::new(finish, facts.usage));
        }
    }

    pub(super) fn show_ending(&mut self, ending: &Ending) {
        for (info, _) in &mut self.views {
            info.conversation.show_ending(ending.clone());
        }
    }
}
