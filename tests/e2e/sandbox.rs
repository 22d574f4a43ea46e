//! What a plugin cannot do, and what cannot be loaded as one.

use baluster::{Client, Error, PluginFault, Request};

use crate::support::*;

/// Each command, and the reason that it fails for.
const FAULTS: [(&str, &str); 9] = [
    ("!trap ST-40417", "trap"),
    ("!exit", "trap"),
    ("!recurse", "trap"),
    ("!hog", "memory"),
    ("!error ST-40417", "error"),
    ("!edits", "bad_result"),
    ("!outside", "bad_result"),
    ("!split é", "bad_result"),
    ("!rule ST-40417", "bad_result"),
];

#[tokio::test]
async fn a_failure_is_typed_names_the_plugin_and_fails_its_own_call_closed() {
    let rig = Setup::with("bad", &unruly("timeout = '1m'")).start().await;
    for (command, reason) in FAULTS {
        let Err(Error::PluginFailed(failure)) =
            rig.models()[0].complete(&Request::user(command)).await
        else {
            panic!("{command}")
        };
        assert_eq!((&*failure.plugin, failure.fault.code()), ("bad", reason), "{command}");
        assert_lacks(format!("{failure} {failure:?}"), &["ST-40417"]);
    }
    assert_eq!(rig.chat("!trap").await.error(), (503, "plugin_failed"));
    assert_eq!(rig.provider.count(), 0);
    assert_eq!(rig.chat("!flood").await.status, 200);

    rig.provider.will_say(&[says(&["!tr", "ap"])]);
    for (api, stream) in every_way() {
        let heard = rig.ask(api, "hi", stream).await.heard(api);
        assert_eq!((&*heard.text, heard.error.as_deref()), ("", Some("plugin_failed")));
    }
}

#[tokio::test]
async fn a_plugin_that_loops_or_sleeps_is_stopped() {
    let rig = Setup::with("bad", &unruly("timeout = '50ms'")).start().await;
    for command in ["!loop", "!sleep"] {
        let failure = rig.models()[0].complete(&Request::user(command)).await;
        assert!(
            matches!(failure, Err(Error::PluginFailed(failure)) if matches!(failure.fault, PluginFault::Timeout(_)))
        );
    }
}

#[tokio::test]
async fn other_calls_are_answered_while_a_plugin_loops_on_the_same_thread() {
    let rig = Setup::with("bad", &unruly("timeout = '1h'")).model("timeout = '1h'").start().await;
    let healthy = async {
        for _ in 0..5 {
            assert_eq!(rig.chat("hi").await.status, 200);
        }
    };
    tokio::select! {
        _ = rig.chat("!loop") => panic!("the loop ended"),
        () = healthy => {}
    }
}

#[tokio::test]
async fn on_error_allow_skips_the_plugin_and_records_that() {
    for (command, timeout, reason) in [("!error", "1m", "error"), ("!sleep", "50ms", "timeout")] {
        let manifest = unruly(&format!("on_error = 'allow'\ntimeout = '{timeout}'"));
        let rig = Setup::with("bad", &manifest).plugin("pii", PII).start().await;
        assert_eq!(rig.chat(&format!("{command} ada@example.com")).await.status, 200);
        assert_eq!(rig.provider.last().text(), format!("{command} [redacted-email]"));
        let findings = rig.audit().await.pop().unwrap()["plugins"][0]["findings"].take();
        assert!(
            findings
                .as_array()
                .unwrap()
                .iter()
                .any(|finding| finding["rule"] == reason && finding["action"] == "skip")
        );
    }
}

#[tokio::test]
async fn a_plugin_cannot_read_in_one_call_what_it_stored_in_another() {
    for settings in ["", "settings.print_at_start = true"] {
        let rig = Setup::with("spy", &unruly(settings)).start().await;
        assert_eq!(rig.baluster.plugins()[0].no_snapshot.is_some(), !settings.is_empty());
        for secret in ["one", "two", "three"] {
            rig.chat(&format!("!remember {secret}")).await;
            assert_eq!(rig.provider.last().text(), "had []");
        }
    }
}

#[tokio::test]
async fn a_plugin_sees_its_call_and_no_files_or_variables() {
    let rig = Setup::with("spy", &unruly(""))
        .tables(&caller("web", "attributes.role = 'admin'"))
        .start()
        .await;
    rig.key("web").chat("!who").await;
    assert_eq!(rig.provider.last().text(), r#"[Some("m"), Some("web"), Some("admin")]"#);
    rig.key("web").chat("!files").await;
    assert_eq!(rig.provider.last().text(), "false 0");
}

#[tokio::test]
async fn a_file_that_is_no_plugin_stops_the_start_and_says_what_to_do() {
    let exporting = |name: &str| {
        wat::parse_str(format!("(component (instance $i) (export \"{name}\" (instance $i)))"))
            .unwrap()
    };
    let whole = std::fs::read(root().join("tests/plugins/unruly.wasm")).unwrap();
    let faults = Setup::with("pinned", &format!("{PII}\nsha256 = '{}'", sha256("")))
        .file("plugins/text.wasm", "hello")
        .file("plugins/core.wasm", wat::parse_str("(module)").unwrap())
        .file("plugins/idle.wasm", wat::parse_str("(component)").unwrap())
        .file("plugins/later.wasm", exporting("baluster:plugin/request-redactor@0.2.0"))
        .file("plugins/hollow.wasm", exporting("baluster:plugin/request-redactor@0.1.0"))
        .file("plugins/short.wasm", &whole[..whole.len() / 2]);
    assert_has(
        faults.faults().await,
        &[
            "pinned.toml: sha256: does not match the component, whose digest is",
            "text.wasm: is not a WebAssembly component",
            "core.wasm: is a core WebAssembly module, not a component; build it for the wasm32-wasip2",
            "idle.wasm: exports no hook",
            "later.wasm: targets version 0.2.0",
            "hollow.wasm: does not fit the host",
            "short.wasm: is not a valid component",
        ],
    );
}

#[tokio::test]
async fn plugins_run_in_file_name_order_and_other_files_are_ignored() {
    let component = std::fs::read(root().join("tests/plugins/unruly.wasm")).unwrap();
    let setup = Setup::default()
        .file("plugins/b.WASM", &component)
        .file(
            "plugins/b.toml",
            format!(
                "\u{feff}sha256 = '{}'\r\nmode = 'Enforce'\r\n",
                sha256(&component).to_uppercase()
            ),
        )
        .file("plugins/c.wasm", &component)
        .file("plugins/a.TOML", PII)
        .file("plugins/off.toml", "mode = 'off'\ncomponent = 'gone.wasm'")
        .file("plugins/.hidden.wasm", "x")
        .file("plugins/notes.txt", "x");
    let plugins = setup.start().await.baluster.plugins();
    assert_eq!(plugins.iter().map(|plugin| &*plugin.name).collect::<Vec<_>>(), ["a", "b", "c"]);
}
