//! Web pages cannot call the gateway, and no default lets a secret through.

use std::process::Stdio;

use crate::support::*;

#[tokio::test]
async fn a_web_page_is_refused_unless_its_origin_is_allowed() {
    let allowed = "[server]\nallowed_origins = ['https://Chat.example/']";
    for callers in [String::new(), caller("web", "")] {
        let rig = Setup::with_pii().tables(allowed).tables(&callers).start().await;
        let page =
            |origin| rig.key("web").header("origin", origin).header("content-type", "text/plain");
        for origin in ["https://evil.example", "null", "https://chat.example.evil.example"] {
            assert_eq!(page(origin).chat("hi").await.status, 403);
            assert_eq!(page(origin).get("/metrics").await.status, 403);
        }
        assert_eq!(rig.provider.count(), 0);
        let got = page("https://chat.example").chat("hi").await;
        assert_eq!(
            (got.status, got.header("access-control-allow-origin")),
            (200, "https://chat.example")
        );
    }
    let rig = Setup::with_pii().start().await;
    assert_eq!(rig.header("origin", "http://127.0.0.1:9").chat("hi").await.status, 403);
    let own = rig.header("host", "localhost:7").header("origin", "http://localhost:7");
    assert_eq!(own.chat("hi").await.status, 200);

    let wild = Setup::with_pii().tables("[server]\nallowed_origins = ['*']");
    assert_has(wild.faults().await, &["server.allowed_origins", "is no origin"]);
}

#[tokio::test]
async fn with_no_callers_only_the_gateways_own_names_are_served() {
    for (tables, served, refused) in [
        (
            "",
            &["localhost:1", "127.0.0.1", "[::1]:8787"][..],
            &["evil.example", "localhost.evil.example", "10.0.0.1"][..],
        ),
        ("[server]\nallowed_hosts = ['LLM.example']", &["llm.example:443"], &["evil.example"]),
        (
            "[server]\nallow_anonymous = true",
            &["10.0.0.1:8787", "baluster", "b.ns.svc.cluster.local"],
            &["evil.example"],
        ),
        (&caller("web", ""), &["llm.example"], &[]),
    ] {
        let rig = Setup::with_pii().tables(tables).start().await;
        for host in served {
            assert_eq!(rig.key("web").header("host", host).chat("hi").await.status, 200, "{host}");
        }
        for door in refused.iter().map(|host| rig.header("host", host)) {
            assert_has(door.chat("hi").await.body, &["allowed_hosts"]);
            assert_eq!(door.get("/metrics").await.status, 403);
            assert_eq!(door.get("/healthz").await.status, 200);
        }
        assert_eq!(rig.provider.count(), served.len());
    }
}

#[tokio::test]
async fn a_route_that_is_not_governed_is_named() {
    let rig = Setup::with_pii().start().await;
    let got = rig.post("/v1/files?key=hush", "{}").await;
    assert_eq!(got.status, 404);
    assert_has(&got.body, &["POST /v1/files,"]);
    assert_lacks(&got.body, &["base URL", "hush"]);
    assert_has(rig.post("/chat/completions", "{}").await.body, &["base URL"]);
}

#[tokio::test]
async fn with_no_settings_every_command_masks_secrets() {
    let (folder, text) = (tempfile::tempdir().unwrap(), "DB_PASSWORD=Tr4mVwQz9bKp7xe");
    for command in ["check", "chat"] {
        assert_eq!(run(folder.path(), &[command, text]).stdout, "DB_PASSWORD=[redacted-secret]\n");
    }
    let server = Server::start(folder.path(), &[]).await;
    assert_has(server.door.chat_with("echo", text).await.body, &["[redacted-secret]"]);
}

#[cfg(target_os = "linux")]
#[test]
fn a_closed_or_full_stream_is_no_success_and_no_panic() {
    let folder = Setup::with("policy", BLOCKING_POLICY)
        .file("old/pii.toml", PII)
        .file("rows.jsonl", r#"{"text": "project nightjar"}"#)
        .write("http://127.0.0.1:1");
    for arguments in [
        &["check", "--json", "project nightjar"][..],
        &["check", "--jsonl", "rows.jsonl"],
        &["diff", "old", "plugins", "rows.jsonl"],
    ] {
        let closed = std::io::pipe().unwrap().1;
        let ran = baluster(folder.path(), arguments).stdout(closed).output().unwrap();
        assert_eq!((ran.status.code(), &*lasting(ran.stderr)), (Some(2), ""), "{arguments:?}");
    }
    for (arguments, status) in [(["check", "project nightjar"], 1), (["audit", "missing"], 2)] {
        let full = Stdio::from(std::fs::File::create("/dev/full").unwrap());
        assert_eq!(
            baluster(folder.path(), &arguments).stderr(full).status().unwrap().code(),
            Some(status)
        );
    }
}
