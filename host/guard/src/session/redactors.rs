//! Asks one redactor for its edits.

use std::pin::pin;

use baluster_chat::hooks::{CallInfo, Conversation, Edit, Hook, Redactor, Segment};
use baluster_chat::{Error, PluginFault};

use super::probe::HookCall;
use super::runner::Runner;
use crate::policy::Plugin;
use crate::text::{Lookup, Texts, edits};

/// Gives none if the plugin has no redactor, or failed and is skipped.
pub(super) async fn propose(
    runner: &Runner,
    plugin: &Plugin,
    texts: &Texts,
    segments: &[Segment<'_>],
) -> Result<Option<Vec<Edit>>, Error> {
    let Some(redactor) = &plugin.redactor else { return Ok(None) };
    let redaction = pin!(edits_of(runner, plugin, &**redactor, texts, segments));
    runner.run(plugin, HookCall::on(Hook::RequestRedactor, segments), redaction).await
}

/// Gives [accepted](edits::accept) edits: from the plugin's cache where a message is known, and
/// else from the plugin. The segments are those of `texts`.
async fn edits_of(
    runner: &Runner,
    plugin: &Plugin,
    redactor: &dyn Redactor,
    texts: &Texts,
    segments: &[Segment<'_>],
) -> Result<Vec<Edit>, PluginFault> {
    let call = runner.views.of(plugin);
    if !plugin.judges_messages_alone {
        return edits::accept(redactor.redact(call, segments).await?, segments);
    }
    let Some(cache) = plugin.edit_cache.as_ref().filter(|_| runner.options.remembers) else {
        return Ok(redact_alone(redactor, call, segments).await?.edits);
    };
    let Lookup { mut known, unseen } = cache.look_up(call, &runner.options.login, texts, segments);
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
    alone.conversation = Conversation::new();
    let edits = edits::accept(redactor.redact(&alone, segments).await?, segments)?;
    let flags = alone.conversation.take_flags();
    flags.iter().for_each(|(rule, score)| call.flag(rule, *score));
    Ok(Redacted { edits, flagged: !flags.is_empty() })
}
