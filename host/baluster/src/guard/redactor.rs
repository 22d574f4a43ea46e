//! Gets one redactor's edits: from its cache where a message is known, and else from the plugin.

use baluster_chat::PluginFault;
use baluster_chat::hooks::{CallInfo, Edit, Redactor, Scene, Segment};

use super::texts::Texts;
use super::{Guard, edits};
use crate::edit_cache::Lookup;
use crate::plugins::Plugin;

impl Guard {
    /// Gives [accepted](edits::accept) edits. The segments are those of `texts`.
    pub(super) async fn edits_of(
        &self,
        plugin: &Plugin,
        redactor: &dyn Redactor,
        texts: &Texts,
        segments: &[Segment<'_>],
    ) -> Result<Vec<Edit>, PluginFault> {
        let call = self.scenes.of(plugin);
        if !plugin.judges_messages_alone {
            return edits::accept(redactor.redact(call, segments).await?, segments);
        }
        let Some(cache) = plugin.edit_cache.as_ref().filter(|_| self.uses_edit_caches) else {
            return Ok(redact_alone(redactor, call, segments).await?.edits);
        };
        let Lookup { mut known, unseen } =
            cache.look_up(call, &self.login, segments, |at| texts.fingerprint(at));
        if !unseen.is_empty() {
            let mut positions: Vec<usize> =
                unseen.iter().flat_map(|message| &message.positions).copied().collect();
            positions.sort_unstable();
            let new: Vec<_> = positions.iter().map(|&at| segments[at]).collect();
            let Redacted { mut edits, flagged } = redact_alone(redactor, call, &new).await?;
            edits.iter_mut().for_each(|edit| edit.segment = positions[edit.segment]);
            // A flag names no message, so all of them must be read again to raise it again.
            if !flagged {
                cache.remember(&unseen, &edits);
            }
            known.append(&mut edits);
        }
        edits::accept(known, segments)
    }
}

struct Redacted {
    edits: Vec<Edit>,
    flagged: bool,
}

/// The plugin finds the conversation empty, so that its edits cannot depend on it.
async fn redact_alone(
    redactor: &dyn Redactor,
    call: &CallInfo,
    segments: &[Segment<'_>],
) -> Result<Redacted, PluginFault> {
    let mut alone = call.clone();
    alone.scene = Scene::new();
    let edits = edits::accept(redactor.redact(&alone, segments).await?, segments)?;
    let flags = alone.scene.take_flags();
    flags.iter().for_each(|(rule, score)| call.flag(rule, *score));
    Ok(Redacted { edits, flagged: !flags.is_empty() })
}
