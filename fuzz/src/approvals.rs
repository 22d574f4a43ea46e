//! A call's arguments on the first line, and the approver's bytes after it: only a yes lets it pass.

use std::sync::LazyLock;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use async_trait::async_trait;
use baluster::hooks::{CallInfo, ToolCallGuardrail, Verdict};
use baluster::{Baluster, PluginFault, ToolCall};
use baluster_chat::object;
use baluster_openai::ChatCompletions;
use serde_json::{Value, json};

use crate::peer;
use crate::rig::{ANSWER, Fuzz, build, builder, call_through};

/// A request that came again would be taken for a retry, and get the earlier decision.
static CALLS: AtomicU64 = AtomicU64::new(0);

static BALUSTER: LazyLock<Baluster> = LazyLock::new(|| {
    let builder = builder(&format!("approvals.webhook = '{}'", *peer::URL));
    build(
        builder.redactor("word", Fuzz).tool_policy("first", Fuzz).tool_call_guardrail("asks", Asks),
    )
});

struct Asks;

#[async_trait]
impl ToolCallGuardrail for Asks {
    async fn check_tool_call(&self, _: &CallInfo, _: &ToolCall) -> Result<Verdict, PluginFault> {
        Ok(Verdict::ask("always", "each call needs a person"))
    }
}

pub(crate) fn run(data: &[u8]) {
    let (arguments, reply) = data.split_at(data.iter().position(|it| *it == b'\n').unwrap_or(0));
    let function = json!({"name": "refund", "arguments": String::from_utf8_lossy(arguments)});
    let message = json!({"tool_calls": [{"id": "c", "type": "function", "function": function}]});
    *ANSWER.lock().unwrap() = vec![json!({"choices": [{"message": message}]}).to_string().into()];
    *peer::REPLY.lock().unwrap() = reply.into();
    let request = object! {
        "messages": vec![object! {"role": "user", "content": CALLS.fetch_add(1, Relaxed).to_string()}],
        "tools": vec![object! {"type": "function", "function": object! {"name": "refund"}}],
    };
    if call_through(&BALUSTER, &ChatCompletions, request).is_ok() {
        let decision: Value = serde_json::from_slice(reply).unwrap();
        assert_eq!(decision["approve"], true);
    }
}
