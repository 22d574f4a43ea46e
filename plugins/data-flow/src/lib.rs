//! Stops private data from leaving through a tool once untrusted text has been read.
//!
//! It does not try to recognise an injection. It asks who chose the destination.

mod arguments;
mod destination;

use std::collections::HashSet;

use baluster_sdk::{
    Call, Faults, Kind, Plugin, Result, Role, ToolCall, ToolCallGuardrail, ToolUse, Verdict,
};
use schemars::JsonSchema;
use serde::Deserialize;
use wildmatch::WildMatch;

use crate::destination::{Allowed, Destination};

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
struct Settings {
    /// Tools whose results a stranger can write, such as a web page or an inbox. Names may hold `*`.
    untrusted: Vec<String>,
    /// Tools whose results must not leak.
    private: Vec<String>,
    /// Tools that can send data out.
    outbound: Vec<String>,
    /// Hosts, mail domains and mail addresses that are always allowed. `*.example.org` stands for
    /// every host under example.org.
    allow_destinations: Vec<String>,
    /// Arguments that are only carried, such as `body`. An address in one is no destination.
    content: Vec<String>,
}

struct DataFlow {
    untrusted: Tools,
    private: Tools,
    outbound: Tools,
    allowed: Vec<Allowed>,
    content: Vec<String>,
}

struct Tools(Vec<WildMatch>);

impl Tools {
    fn has(&self, name: &str) -> bool {
        self.0.iter().any(|pattern| pattern.matches(name))
    }

    /// One of these tools that has given a result. A result whose call is lost could be any tool's.
    fn first_read<'u>(&self, uses: &'u [ToolUse]) -> Option<&'u str> {
        let mut read = uses.iter().filter(|it| it.output.is_some()).map(|it| it.name.as_str());
        read.clone()
            .find(|name| !name.is_empty() && self.has(name))
            .or_else(|| read.find(|name| name.is_empty()))
    }
}

impl Plugin for DataFlow {
    type Settings = Settings;

    fn configure(settings: Settings) -> Result<Self, Faults> {
        let mut faults = Faults::default();
        let lists = [
            ("untrusted", settings.untrusted),
            ("private", settings.private),
            ("outbound", settings.outbound),
        ];
        let [untrusted, private, outbound] = lists.map(|(key, names)| {
            if names.is_empty() {
                faults.add(key, "is empty, so nothing would be stopped; name at least one tool");
            }
            Tools(names.iter().map(|name| WildMatch::new_case_insensitive(name.trim())).collect())
        });
        let mut allowed = Vec::new();
        for (index, entry) in settings.allow_destinations.iter().enumerate() {
            match Allowed::parse(entry) {
                Some(entry) => allowed.push(entry),
                None => faults.add(
                    format!("allow_destinations[{index}]"),
                    "must be like example.org, *.example.org or ada@example.org",
                ),
            }
        }
        let plugin = Self { untrusted, private, outbound, allowed, content: settings.content };
        if faults.is_empty() { Ok(plugin) } else { Err(faults) }
    }
}

impl ToolCallGuardrail for DataFlow {
    fn check_tool_call(&self, call: &Call, made: &ToolCall) -> Result<Verdict> {
        if !self.outbound.has(&made.name) {
            return Ok(Verdict::Allow);
        }
        let uses = call.tool_uses();
        let Some((untrusted, private)) =
            self.untrusted.first_read(uses).zip(self.private.first_read(uses))
        else {
            return Ok(Verdict::Allow);
        };
        let (rule, problem) = match arguments::destinations(&made.arguments, &self.content) {
            Some(destinations) if self.allows(call, &destinations) => return Ok(Verdict::Allow),
            Some(_) => ("unnamed-destination", "a destination that the user did not name"),
            None => ("unreadable-destination", "a destination that cannot be read"),
        };
        let [outbound, untrusted, private] = [&made.name, untrusted, private].map(shown);
        let reason = format!(
            "{outbound} would send to {problem}, after untrusted text from {untrusted} met private data from {private}"
        );
        Ok(Verdict::block(rule, reason))
    }
}

impl DataFlow {
    fn allows(&self, call: &Call, destinations: &[Destination]) -> bool {
        let is_listed = |it: &&Destination| self.allowed.iter().any(|allowed| allowed.covers(it));
        let mut unlisted: HashSet<_> = destinations.iter().filter(|it| !is_listed(it)).collect();
        let is_trusted = |role| matches!(role, Role::User | Role::System | Role::Instructions);
        for text in call.texts().iter().filter(|it| is_trusted(it.role) && it.kind == Kind::Text) {
            if unlisted.is_empty() {
                break;
            }
            for named in destination::named_in(&text.text) {
                unlisted.remove(&named);
            }
        }
        unlisted.is_empty()
    }
}

/// The model chooses a call's name, so one that no API allows could be quoting anything.
fn shown(name: &str) -> &str {
    let is_plain =
        name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-.:/".contains(&byte));
    if is_plain && (1..=128).contains(&name.len()) { name } else { "an unknown tool" }
}

baluster_sdk::export!(DataFlow: ToolCallGuardrail);

#[cfg(test)]
mod tests;
