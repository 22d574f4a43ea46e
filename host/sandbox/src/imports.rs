//! The functions of Baluster's own package that a plugin can call.

use baluster_chat::PluginFault;
use baluster_chat::hooks::{CallInfo, Segment, ToolDefinition, ToolUse};
use serde_json::Value;

use crate::bindings::{call, conversation, http, logging, types};
use crate::state::State;

impl call::Host for State {
    fn get(&mut self, name: String) -> Option<String> {
        let call = self.call.as_ref()?;
        let fact = match name.as_str() {
            "model" => call.model.as_deref()?,
            "provider" => call.provider.as_deref()?,
            "paths" => self.paths.as_deref()?,
            "caller" => call.caller_name()?,
            "prompt-name" => &call.prompt.as_ref()?.name,
            "prompt-version" => &call.prompt.as_ref()?.version,
            other => call.caller.as_ref()?.attributes.get(other.strip_prefix("attribute:")?)?,
        };
        Some(fact.to_owned())
    }

    fn flag(&mut self, rule: String, score: f64) {
        self.call.as_ref().inspect(|call| call.flag(&rule, score));
    }

    fn ask(&mut self) {
        self.asks = true;
    }

    fn declare(&mut self, name: String) -> wasmtime::Result<()> {
        if self.call.is_none() && self.declared.add(&name).is_some() {
            return Ok(());
        }
        // Ignoring it would run the plugin in another way than its author relies on.
        let problem = "a declaration that this host does not know, or made outside configure";
        Err(PluginFault::BadResult(problem.into()).into())
    }
}

impl conversation::Host for State {
    fn texts(&mut self) -> Vec<types::SegmentResult> {
        let lower =
            |Segment { role, kind, message, key, text, .. }: Segment<'_>| types::SegmentResult {
                role: role.as_str().into(),
                kind: kind.as_str().into(),
                message,
                key: key.map(Into::into),
                text: text.into(),
            };
        self.call.iter().flat_map(CallInfo::texts).map(lower).collect()
    }

    fn tool_uses(&mut self) -> Vec<conversation::ToolUse> {
        let lower = |ToolUse { call, output, .. }: ToolUse| conversation::ToolUse {
            id: call.id,
            name: call.name,
            arguments: call.arguments,
            output,
        };
        self.call.iter().flat_map(CallInfo::tool_uses).cloned().map(lower).collect()
    }

    fn tools(&mut self) -> Vec<conversation::ToolDefinition> {
        let lower = |tool: &ToolDefinition| conversation::ToolDefinition {
            name: tool.name.clone(),
            description: tool.description.clone(),
            schema: tool.schema.encode(),
        };
        self.call.iter().flat_map(CallInfo::tools).map(lower).collect()
    }

    fn options(&mut self) -> String {
        Value::Object(self.call.as_ref().map(CallInfo::options).unwrap_or_default()).to_string()
    }

    fn ending(&mut self) -> Option<String> {
        serde_json::to_string(self.call.as_ref()?.ending()?).ok()
    }
}

impl http::Host for State {
    async fn send(
        &mut self,
        method: String,
        url: String,
        headers: Vec<(String, String)>,
        body: String,
    ) -> Result<http::Response, String> {
        let request = ::http::Request::builder().method(method.as_str()).uri(url);
        let request =
            headers.into_iter().fold(request, |request, (name, value)| request.header(name, value));
        let request = request
            .body(body.into())
            .map_err(|error| format!("the request is malformed: {error}"))?;
        let response = self.network.send(request).await?;
        let body = String::from_utf8_lossy(response.body()).into_owned();
        Ok(http::Response { status: response.status().as_u16(), body })
    }
}

impl logging::Host for State {
    fn log(&mut self, message: String) {
        self.output.line(&message);
    }
}
