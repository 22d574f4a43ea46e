//! Allows, denies or demands confirmation of tools by name, and checks the model's arguments.

mod arguments;

use baluster_sdk::{
    Call, Decision, Faults, Hook, Plugin, Result, Segment, Tool, ToolCall, ToolCallGuardrail,
    ToolPolicy, Verdict,
};
use schemars::JsonSchema;
use serde::Deserialize;
use wildmatch::WildMatch;

use crate::arguments::{Rule, RuleSettings};

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
struct Settings {
    /// Tools to offer. Names may hold `*` and `?`. A tool on no list is denied.
    allow: Vec<String>,
    /// Tools to offer, each of whose calls waits for a person's approval.
    approve: Vec<String>,
    /// Tools to offer only when the request confirms them. Wins over `allow`.
    confirm: Vec<String>,
    /// Tools to remove. Wins over the other lists.
    deny: Vec<String>,
    /// Conditions on the arguments of the model's calls.
    arguments: Vec<RuleSettings>,
}

struct ToolRules {
    /// Strictest first.
    names: Vec<(WildMatch, Decision)>,
    approved: Vec<WildMatch>,
    arguments: Vec<Rule>,
}

impl Plugin for ToolRules {
    type Settings = Settings;

    fn configure(settings: Settings) -> Result<Self, Faults> {
        let approved = settings.approve.iter().map(|glob| WildMatch::new(glob)).collect();
        let lists = [
            (settings.deny, Decision::Deny),
            (settings.confirm, Decision::Confirm),
            (settings.approve, Decision::Allow),
            (settings.allow, Decision::Allow),
        ];
        let names = lists
            .iter()
            .flat_map(|(globs, decision)| {
                globs.iter().map(|glob| (WildMatch::new(glob), *decision))
            })
            .collect();
        let mut faults = Faults::default();
        let rules = settings.arguments.into_iter().enumerate();
        let arguments = rules.filter_map(|(at, rule)| faults.keep(Rule::new(at, rule))).collect();
        if faults.is_empty() { Ok(Self { names, approved, arguments }) } else { Err(faults) }
    }

    fn uses(&self, hook: Hook) -> bool {
        hook == Hook::ToolPolicy || !self.arguments.is_empty() || !self.approved.is_empty()
    }

    fn judges_tools_alone(&self) -> bool {
        true
    }
}

impl ToolPolicy for ToolRules {
    fn judge_tool(&self, _: &Call, tool: &Tool, _: &[Segment]) -> Result<Decision> {
        // Nobody could be asked before such a call has run.
        if tool.run_by_provider && self.needs_approval(&tool.name) {
            return Ok(Decision::Deny);
        }
        let listed = self.names.iter().find(|(glob, _)| glob.matches(&tool.name));
        Ok(listed.map_or(Decision::Deny, |(_, decision)| *decision))
    }
}

impl ToolCallGuardrail for ToolRules {
    fn check_tool_call(&self, _: &Call, call: &ToolCall) -> Result<Verdict> {
        let rules = Vec::from_iter(self.arguments.iter().filter(|rule| rule.covers(&call.name)));
        let parsed = rules.first().and_then(|_| arguments::parse(&call.arguments));
        let violations =
            rules.iter().filter_map(|rule| rule.violation(&call.arguments, parsed.as_ref()));
        let question =
            || Verdict::ask("approve", "each call to this tool needs a person's approval");
        let verdicts = violations.chain(self.needs_approval(&call.name).then(question));
        // No approval lifts a block.
        let strictest = verdicts.min_by_key(|verdict| !matches!(verdict, Verdict::Block { .. }));
        Ok(strictest.unwrap_or(Verdict::Allow))
    }
}

impl ToolRules {
    fn needs_approval(&self, tool: &str) -> bool {
        self.approved.iter().any(|glob| glob.matches(tool))
    }
}

baluster_sdk::export!(ToolRules: ToolPolicy, ToolCallGuardrail);

#[cfg(test)]
mod tests;
