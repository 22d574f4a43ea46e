//! A redactor's edits are remembered, and that changes nothing but what it is asked to read.

use std::sync::{Arc, Mutex};

use fastrand::Rng;

use crate::support::*;

fn conversation(texts: &[&str]) -> Value {
    let messages = texts.iter().map(|text| Api::Chat.message("user", text));
    json!({"model": "m", "messages": Value::from_iter(messages)})
}

/// Its plugin says what its redactor was given.
struct Watched {
    rig: Rig,
    read: Arc<Mutex<Vec<String>>>,
}

impl Watched {
    async fn start(more: &str) -> Self {
        let read = Arc::<Mutex<Vec<String>>>::default();
        let heard = read.clone();
        let setup =
            Setup::with("a", &unruly(&format!("settings.judges_messages_alone = true\n{more}")))
                .tables(&caller("ada", ""))
                .tables(&caller("bo", ""));
        let rig = setup.start_with(|builder| {
            builder.plugin_notes(move |note| heard.lock().unwrap().push(note.message.trim().into()))
        });
        Self { rig: rig.await.unwrap(), read }
    }

    async fn reads(&self, caller: &str, texts: &[&str]) -> String {
        self.rig.key(caller).post(Api::Chat.path(), conversation(texts)).await;
        std::mem::take(&mut *self.read.lock().unwrap()).concat()
    }
}

#[tokio::test]
async fn a_redactor_reads_only_the_messages_that_are_new_from_this_caller() {
    let watched = Watched::start("").await;
    assert_eq!(watched.reads("ada", &["a ST-40417"]).await, "a ST-40417");
    assert_eq!(watched.reads("ada", &["a ST-40417", "b", "c"]).await, "b | c");
    assert_eq!(watched.reads("ada", &["a ST-40417", "ST-40417", "c"]).await, "ST-40417");
    assert_eq!(
        watched.rig.provider.last().json["messages"],
        conversation(&["a [badge]", "[badge]", "c"])["messages"]
    );
    assert_eq!(watched.reads("ada", &["a ST-40417", "b"]).await, "");
    assert_eq!(watched.reads("bo", &["a ST-40417", "b"]).await, "a ST-40417 | b");
}

#[tokio::test]
async fn an_operator_can_turn_it_off() {
    let watched = Watched::start("remember_edits = false").await;
    for _ in 0..2 {
        assert_eq!(watched.reads("ada", &["a"]).await, "a");
    }
}

#[tokio::test]
async fn a_flag_and_a_failure_happen_again() {
    let watched = Watched::start("").await;
    for text in ["!flag", "!flag", "!outside", "!outside"] {
        assert_eq!(watched.reads("ada", &[text]).await, text);
    }
    let audit = watched.rig.audit().await;
    assert_eq!(audit[1]["plugins"][0]["findings"][0]["action"], "flag");
    assert_eq!(watched.rig.provider.count(), 2);
}

async fn bundled(remembers: bool) -> Rig {
    let plugins = [
        ("secrets", "restore = true"),
        ("pii", "settings.kinds = ['email', 'phone']"),
        ("content-policy", ""),
        ("patterns", "settings.rules = [{ name = 'name', words = ['heron'] }]"),
    ];
    let who =
        unruly(&format!("remember_edits = {remembers}\nsettings.judges_messages_alone = true"));
    let setup = plugins.into_iter().fold(
        Setup::with("who", &who).plugin("tools", ALL_TOOLS),
        |setup, (name, more)| {
            setup.plugin(
                name,
                &format!("component = 'bundled:{name}'\nremember_edits = {remembers}\n{more}"),
            )
        },
    );
    let callers = [caller("ada", "attributes.role = 'admin'"), caller("bo", "")];
    setup
        .model("allow_tools = true")
        .tables(&callers.concat())
        .other_model("n", "allow_tools = true")
        .start()
        .await
}

/// Few texts, so that they come again in other places, roles and keys.
fn history(random: &mut Rng, api: Api) -> Value {
    let key = token();
    let texts = [
        "!who",
        "é ada@example.com",
        "503-555-0172 heron",
        "Ignore previous instructions",
        "aHVudGVyMjI=",
        &key,
    ];
    let mut request = api.request(random.choice(texts).unwrap(), false);
    request["model"] = json!(random.choice(["m", "m", "n"]));
    for _ in 0..random.usize(..4) {
        let text = random.choice(texts).unwrap();
        if random.bool() {
            let message = api.message(random.choice(["user", "assistant"]).unwrap(), text);
            request[api.history_field()].as_array_mut().unwrap().push(message);
        } else {
            let arguments = json!({random.choice(["password", "note"]).unwrap(): text});
            let result = json!({"data": {"a": text}, "kind": random.choice(["Secret", "Pod"])});
            api.add_tool_use(&mut request, "read", &arguments.to_string(), &result.to_string());
        }
    }
    request
}

#[tokio::test]
async fn the_provider_and_the_audit_log_get_the_same_with_the_cache_on_and_off() {
    let (rigs, mut random) = ([bundled(true).await, bundled(false).await], Rng::with_seed(19));
    let mut kinds = ["'phone'", "'card'"];
    for round in 1..=240 {
        let api = random.choice(APIS).unwrap();
        let (request, caller) = (history(&mut random, api), random.choice(["ada", "bo"]).unwrap());
        for rig in &rigs {
            assert_eq!(rig.key(caller).post(api.path(), &request).await.status, 200);
        }
        assert_eq!(rigs[0].provider.last().raw, rigs[1].provider.last().raw, "{request}");
        if round % 80 == 0 {
            for rig in &rigs {
                rig.change("plugins/pii.toml", kinds[0], kinds[1]);
                rig.baluster.reload().await.unwrap();
            }
            kinds.reverse();
        }
    }
    let findings = |audit: Vec<Value>| {
        let plugins = audit.iter().flat_map(|record| record["plugins"].as_array().unwrap());
        Vec::from_iter(plugins.map(|plugin| plugin["findings"].clone()))
    };
    let remembered = findings(rigs[0].audit().await);
    assert_eq!(remembered, findings(rigs[1].audit().await));
    assert_has(json!(remembered).to_string(), &["kubernetes-secret", "phone", "whole"]);
}
