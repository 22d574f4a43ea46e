//! Which tools the model sees, and which of its calls the client sees.

use std::collections::HashSet;

use baluster_chat::hooks::{Decision, Kind, OfferedTool, Segment};
use baluster_chat::json::Text;
use baluster_chat::wire::{Call, ModelCall, Place, Slot};
use baluster_sandbox::Hook;

use super::texts::Texts;
use super::{Guard, HOST, edits, labels, request};
use crate::{Adjustment, Block, Error, ToolCall};

/// The most tools in one request, and the most bytes in a tool's name.
const MAX_TOOLS: usize = 4096;
const MAX_NAME: usize = 256;

impl Guard {
    pub(crate) async fn filter_tools(
        &mut self,
        call: &mut Call,
        allow_tools: bool,
    ) -> Result<(), Error> {
        let (mut tools, mut adjusted) = (Vec::new(), Vec::new());
        let mut list = |tool| {
            tools.push(tool);
            allow_tools
        };
        call.codec.retain_tools(&mut call.body, &mut list, &mut adjusted);
        if tools.len() > MAX_TOOLS
            || tools.iter().any(|tool: &OfferedTool| tool.name.len() > MAX_NAME)
        {
            return Err(Error::TooLarge(format!(
                "a request may offer {MAX_TOOLS} tools, with names of up to {MAX_NAME} bytes"
            )));
        }
        let mut decisions = vec![Decision::Deny; tools.len()];
        if allow_tools && !tools.is_empty() {
            let mut instructions = call.instructions.as_deref().map(Text::from);
            let texts = Texts::new(request::walk(call, instructions.as_mut()).texts)?;
            decisions = self.judge_tools(&tools, &texts.segments()).await?;
        }

        // The model calls tools by name, so tools that share a name share the strictest decision.
        let mut removed = HashSet::new();
        let confirmed: HashSet<_> = call.confirmed_tools.iter().collect();
        for (tool, decision) in tools.iter().zip(decisions) {
            let stays = decision == Decision::Allow
                || decision == Decision::Confirm && confirmed.contains(&tool.name);
            if !stays && removed.insert(tool.name.clone()) {
                adjusted.push(Adjustment::ToolRemoved { name: tool.name.clone() });
            }
        }
        if allow_tools && !removed.is_empty() {
            call.codec.retain_tools(
                &mut call.body,
                &mut |tool| !removed.contains(&tool.name),
                &mut adjusted,
            );
        }
        tools.retain(|tool| !removed.contains(&tool.name));
        self.offered = tools;
        self.record.report().adjustments.extend(adjusted);
        Ok(())
    }

    /// The strictest answer for each tool. With no answer, it is denied.
    pub(crate) async fn judge_tools(
        &self,
        tools: &[OfferedTool],
        segments: &[Segment<'_>],
    ) -> Result<Vec<Decision>, Error> {
        let mut strictest = vec![None; tools.len()];
        for (plugin, policy) in self.set.with(|plugin| &plugin.tool_policy) {
            let Some(mut decisions) = self
                .run(plugin, Hook::ToolPolicy, policy.judge_tools(&self.info, tools, segments))
                .await?
            else {
                continue;
            };
            decisions.resize(tools.len(), Decision::Deny);
            for (decision, name) in [
                (Decision::Allow, "allow"),
                (Decision::Confirm, "confirm"),
                (Decision::Deny, "deny"),
            ] {
                let count = decisions.iter().filter(|given| **given == decision).count();
                if count > 0 {
                    self.record
                        .shared()
                        .metrics
                        .plugin_verdicts
                        .add(count as u64, &labels(plugin, "verdict", name));
                    self.record.report().count(&plugin.summary.name, name, "tool", count);
                }
            }
            if plugin.enforces() {
                strictest
                    .iter_mut()
                    .zip(decisions)
                    .for_each(|(strictest, given)| *strictest = Some(given).max(*strictest));
            }
        }
        let least = |tool: &OfferedTool| {
            if tool.consequential { Decision::Confirm } else { Decision::Allow }
        };
        Ok(tools
            .iter()
            .zip(strictest)
            .map(|(tool, decision)| decision.unwrap_or(Decision::Deny).max(least(tool)))
            .collect())
    }

    /// Blocks a call to a tool that was not offered. On a stream, its name may still be growing.
    pub(super) fn check_offered(
        &self,
        call: &ModelCall,
        name_is_complete: bool,
    ) -> Result<(), Error> {
        let name = &call.call.name;
        let covers = |tool: &OfferedTool| match &call.family {
            Some(family) => tool.name.starts_with(family),
            // One provider-run tool reports its work under many names.
            None if call.run_by_provider => tool.run_by_provider,
            None => tool.name == *name || !name_is_complete && tool.name.starts_with(name),
        };
        if self.offered.iter().any(covers) {
            return Ok(());
        }
        self.record.report().count(&HOST.into(), "block", "tool-not-offered", 1);
        Err(Block::new(HOST, "tool-not-offered", "the model called a tool that it was not offered")
            .into())
    }

    /// Checks a complete call, whose arguments are as the client will get them.
    pub(super) async fn check_call(&self, call: &ModelCall) -> Result<(), Error> {
        self.check_offered(call, true)?;
        if call.run_by_provider { Ok(()) } else { self.check_arguments(&call.call).await }
    }

    pub(crate) async fn check_arguments(&self, call: &ToolCall) -> Result<(), Error> {
        for (plugin, guardrail) in self.set.with(|plugin| &plugin.tool_call_guardrail) {
            let concealed = (plugin.summary.networked && !self.masks.is_empty())
                .then(|| self.conceal(call))
                .transpose()?;
            let check = guardrail.check_tool_call(&self.info, concealed.as_ref().unwrap_or(call));
            if let Some(verdict) = self.run(plugin, Hook::ToolCallGuardrail, check).await? {
                self.rule(plugin, &edits::tidy(verdict))?;
            }
        }
        Ok(())
    }

    fn conceal(&self, call: &ToolCall) -> Result<ToolCall, Error> {
        let mut text = Text::from(call.arguments.as_str());
        let mut texts = Texts::new(vec![Slot {
            place: Place::ANSWER.of(Kind::ToolArguments),
            key: None,
            text: &mut text,
        }])?;
        texts.apply(&self.masks.conceal(&texts.segments())?);
        Ok(ToolCall::new(&call.id, &call.name, text.as_str()))
    }
}
