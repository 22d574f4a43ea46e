//! Judges the tools that a request offers, and the calls that an answer makes.

use baluster_chat::api::{Api, ModelCall};
use baluster_chat::hooks::{Decision, OfferedTool, Segment};
use baluster_chat::{Block, Error, ToolCall};
use baluster_sandbox::Hook;

use super::probe::HookCall;
use super::{Guard, edits, labels};
use crate::record::HOST;

impl Guard {
    /// The strictest answer for each tool. With no answer, it is denied.
    pub(super) async fn judge_tools(
        &self,
        tools: &[OfferedTool],
        segments: &[Segment<'_>],
    ) -> Result<Vec<Decision>, Error> {
        let mut strictest = vec![None; tools.len()];
        for (plugin, policy) in self.set.with(|plugin| &plugin.tool_policy) {
            let Some(mut decisions) = self
                .run_hook(
                    plugin,
                    HookCall { tools, ..HookCall::on(Hook::ToolPolicy, segments) },
                    policy.judge_tools(self.scenes.of(plugin), tools, segments),
                )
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
                    self.guardrails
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
        api: &dyn Api,
        call: &ModelCall,
        name_is_complete: bool,
    ) -> Result<(), Error> {
        let covers = |tool: &OfferedTool| {
            let may_grow = !name_is_complete && call.family.is_none() && !call.run_by_provider;
            api.is_call_to(call, tool) || may_grow && tool.name.starts_with(&call.call.name)
        };
        if self.offered.iter().any(covers) {
            return Ok(());
        }
        self.record.report().count(&HOST.into(), "block", "tool-not-offered", 1);
        Err(Block::new(HOST, "tool-not-offered", "the model called a tool that it was not offered")
            .into())
    }

    /// Checks a complete call, whose arguments are as the client will get them.
    pub(super) async fn check_call(
        &mut self,
        api: &dyn Api,
        call: &ModelCall,
    ) -> Result<(), Error> {
        self.check_offered(api, call, true)?;
        if !call.run_by_provider {
            self.check_arguments(&call.call).await?;
        }
        self.show_call(call)
    }

    pub(crate) async fn check_arguments(&self, call: &ToolCall) -> Result<(), Error> {
        for (plugin, guardrail) in self.set.with(|plugin| &plugin.tool_call_guardrail) {
            let concealed = plugin.summary.networked.then(|| self.conceal(call)).transpose()?;
            let check = guardrail
                .check_tool_call(self.scenes.of(plugin), concealed.as_ref().unwrap_or(call));
            if let Some(verdict) = self
                .run_hook(
                    plugin,
                    HookCall {
                        tool_call: Some(call),
                        ..HookCall::on(Hook::ToolCallGuardrail, &[])
                    },
                    check,
                )
                .await?
            {
                self.act_on_verdict(plugin, &edits::tidy(verdict))?;
            }
        }
        Ok(())
    }
}
