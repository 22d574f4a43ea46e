//! Any conversation through the bundled redactors, turn by turn: remembering their work changes
//! nothing that the provider gets.

use std::sync::LazyLock;

use baluster::Baluster;
use baluster_chat::json::Json;
use baluster_chat::object;
use baluster_openai::ChatCompletions;

use crate::rig::{RECEIVED, build, builder, call_through};

const ROLES: [&str; 3] = ["user", "assistant", "tool"];
const MAX_TURNS: usize = 8;

/// Both have a memory of masks, which lasts from one input to the next.
static PAIR: LazyLock<[Baluster; 2]> = LazyLock::new(|| {
    [true, false].map(|remembers| {
        let file = |name, restores| {
            format!("component = 'bundled:{name}'\nrestore = {restores}\nremember_edits = {remembers}\ntimeout = '1m'")
        };
        let tools = "component = 'bundled:tool-rules'\nsettings.allow = ['*']";
        let builder = builder("").plugin("tools", tools).plugin("secrets", &file("secrets", true));
        build(builder.plugin("pii", &file("pii", false)))
    })
});

/// A `|` starts a message, whose first byte chooses its role.
pub(crate) fn run(data: &[u8]) {
    let Ok(text) = str::from_utf8(data) else { return };
    // A short conversation is redacted anew each time.
    let mut messages = vec![object! {"role": "system", "content": "Be kind. ".repeat(500)}];
    for turn in text.split('|').take(MAX_TURNS) {
        let Some((choice, content)) = turn.split_at_checked(1) else { continue };
        let role = ROLES[usize::from(choice.as_bytes()[0]) % ROLES.len()];
        messages.push(object! {"role": role, "content": content});
        let [with, without] = PAIR.each_ref().map(|baluster| {
            _ = call_through(baluster, &ChatCompletions, object! {"messages": messages.clone()});
            Json::encode(&std::mem::take(&mut *RECEIVED.lock().unwrap()))
        });
        assert_eq!(with, without);
    }
}
