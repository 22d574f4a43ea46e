//! What each plugin may read of the conversation.

use baluster_chat::hooks::CallInfo;

use crate::plugins::Plugin;

/// A call as two kinds of plugin see it. Each is filled in only if such a plugin can ask.
pub(super) struct Scenes {
    /// As the caller sent it.
    pub(super) sent: CallInfo,
    /// As the provider gets it, for plugins with a network grant. Empty until it is redacted.
    redacted: CallInfo,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Version {
    Sent,
    Redacted,
}

impl Version {
    pub(super) fn seen_by(plugin: &Plugin) -> Self {
        if plugin.summary.networked { Self::Redacted } else { Self::Sent }
    }
}

impl Scenes {
    pub(super) fn new(mut info: CallInfo) -> Self {
        info.scene = baluster_chat::hooks::Scene::new();
        Self { redacted: info.clone(), sent: info }
    }

    pub(super) fn of(&self, plugin: &Plugin) -> &CallInfo {
        match Version::seen_by(plugin) {
            Version::Sent => &self.sent,
            Version::Redacted => &self.redacted,
        }
    }

    pub(super) fn get_mut(&mut self, version: Version) -> &mut CallInfo {
        match version {
            Version::Sent => &mut self.sent,
            Version::Redacted => &mut self.redacted,
        }
    }

    pub(super) fn held_bytes(&self) -> usize {
        self.sent.scene.bytes() + self.redacted.scene.bytes()
    }
}
