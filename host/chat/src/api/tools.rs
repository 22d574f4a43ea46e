//! The tools that a request offers, and the calls that an answer makes.

use crate::ToolCall;
use crate::hooks::OfferedTool;
use crate::json::Json;

/// Sees each tool of a request, and says whether it stays.
pub type ToolFilter<'a> = dyn FnMut(OfferedTool) -> bool + 'a;

/// A tool call in an answer.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct ModelCall {
    /// The call.
    pub call: ToolCall,
    /// The provider has run it already, under a name that may not be that of its offer.
    pub run_by_provider: bool,
    /// For a built-in tool, the name of its offer, less any version.
    pub family: Option<String>,
}

impl ModelCall {
    /// A call that the client is asked to run.
    pub fn for_client(id: &str, name: &str, arguments: &Json) -> Self {
        let arguments = match arguments {
            Json::Null => String::new(),
            Json::String(text) => text.as_str().to_owned(),
            other => other.encode(),
        };
        Self { call: ToolCall::new(id, name, arguments), ..Self::default() }
    }

    /// Whether it calls this tool.
    pub fn is_to(&self, tool: &OfferedTool) -> bool {
        match &self.family {
            Some(family) => is_version_of(&tool.name, family),
            // One tool that the provider runs reports its work under many names.
            None if self.run_by_provider => tool.run_by_provider,
            None => tool.name == self.call.name,
        }
    }
}

/// Describes a tool's definition, and removes its `x-consequential` marker, which may also stand in
/// the member that its `type` names.
pub fn offer(definition: &mut Json, name: String, run_by_provider: bool) -> OfferedTool {
    let take_marker = |holder: &mut Json| {
        let present = holder.members().any(|(key, _)| key == "x-consequential");
        let marker = holder.remove("x-consequential");
        present && marker != Json::Bool(false) && !marker.text().eq_ignore_ascii_case("false")
    };
    let kind = definition["type"].as_str().unwrap_or("function").to_owned();
    let consequential =
        take_marker(definition) | definition.get_mut(&kind).is_some_and(take_marker);
    OfferedTool { name, run_by_provider, consequential }
}

/// Whether `name` is `family` or a release of it, as `web_search_preview_2025_03_11` is of
/// `web_search`. `shell_history` is another tool than `shell`.
fn is_version_of(name: &str, family: &str) -> bool {
    let is_version = |word: &str| {
        matches!(word, "use" | "preview" | "beta") || word.bytes().all(|byte| byte.is_ascii_digit())
    };
    name.strip_prefix(family).is_some_and(|rest| {
        rest.is_empty() || rest.starts_with('_') && rest[1..].split('_').all(is_version)
    })
}
