//! Judges the tools that a request offers.

use baluster_chat::Error;
use baluster_chat::api::Passage;
use baluster_chat::hooks::{Decision, Hook, OfferedTool};

use super::probe::HookCall;
use super::runner::Runner;
use crate::outcome::Act;
use crate::policy::Plugin;
use crate::text::Texts;

/// The strictest decision for each tool. With no decision, a tool is denied.
pub(super) async fn judge(
    runner: &Runner,
    tools: &[OfferedTool],
    passages: &[Passage],
) -> Result<Vec<Decision>, Error> {
    let mut policies = runner.policy.with(|plugin| &plugin.tool_policy);
    let are_read = policies.any(|(plugin, _)| !plugin.judges_tools_alone);
    let texts = Texts::new(if are_read { passages.to_vec() } else { Vec::new() }, false)?;
    let all_segments = texts.segments();
    let mut strictest = vec![None; tools.len()];
    for (plugin, policy) in runner.policy.with(|plugin| &plugin.tool_policy) {
        let segments = if plugin.judges_tools_alone { &[] } else { &all_segments[..] };
        let call = HookCall { tools, ..HookCall::on(Hook::ToolPolicy, segments) };
        let judging = policy.judge_tools(runner.views.of(plugin), tools, segments);
        let Some(mut decisions) = runner.run(plugin, call, judging).await? else { continue };
        decisions.resize(tools.len(), Decision::Deny);
        count(runner, plugin, &decisions);
        if plugin.enforces() {
            for (strictest, given) in strictest.iter_mut().zip(decisions) {
                *strictest = Some(given).max(*strictest);
            }
        }
    }
    let decide = |(tool, decision): (&OfferedTool, Option<Decision>)| {
        let least = if tool.consequential { Decision::Confirm } else { Decision::Allow };
        decision.unwrap_or(Decision::Deny).max(least)
    };
    Ok(tools.iter().zip(strictest).map(decide).collect())
}

fn count(runner: &Runner, plugin: &Plugin, decisions: &[Decision]) {
    let names =
        [(Decision::Allow, "allow"), (Decision::Confirm, "confirm"), (Decision::Deny, "deny")];
    for (decision, verdict) in names {
        let count = decisions.iter().filter(|given| **given == decision).count();
        if count > 0 {
            runner.observe(plugin, Act::Judged { verdict, rule: None, count });
            runner.outcome.lock().findings.add(&plugin.summary.name, verdict, "tool", count, None);
        }
    }
}
