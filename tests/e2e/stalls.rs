//! A log that nobody reads stops neither calls, health checks nor signals.

#![cfg(unix)]

use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};

use futures_util::future::join_all;

use crate::support::*;

fn make_pipe(path: &Path) {
    assert!(Command::new("mkfifo").arg(path).status().unwrap().success());
}

/// The statuses of so many calls, made sixteen at a time.
async fn call(door: &Door, calls: usize) -> Vec<u16> {
    let mut statuses = Vec::new();
    for _ in 0..calls / 16 {
        let batch = join_all((0..16).map(|_| door.post("/v1/check", "{\"text\":\"\"}"))).await;
        statuses.extend(batch.iter().map(|got| got.status));
    }
    statuses
}

fn unguarded() -> Setup {
    Setup::default().top("require_guardrail = false")
}

#[tokio::test]
async fn lines_that_stderr_does_not_take_are_dropped_and_counted() {
    // The name makes each call's line long.
    let name = "m".repeat(50_000);
    let folder = unguarded()
        .tables(&format!("[[models]]\nname = '{name}'\nprovider = 'echo'"))
        .write("http://127.0.0.1:1");
    let mut server = Server::spawn(folder.path(), Stdio::piped());
    server.listening().await;
    for _ in 0..100 {
        let request = with(Api::Chat.request("hi", false), json!({"model": name}));
        assert_eq!(server.door.post(Api::Chat.path(), request).await.status, 200);
    }
    assert_eq!(server.door.get("/healthz").await.status, 200);
    let metrics = server.door.get("/metrics").await.body;
    let dropped = metrics.lines().find_map(|line| line.strip_prefix("baluster_log_dropped_total "));
    assert!(dropped.unwrap().parse::<u32>().unwrap() > 0);
    server.stop().await;
}

#[tokio::test]
async fn records_wait_for_a_stalled_audit_log_and_past_the_queue_go_to_the_other_log() {
    let folder = unguarded().write("http://127.0.0.1:1");
    make_pipe(&folder.path().join("audit.jsonl"));
    let mut server = Server::start(folder.path(), &[]).await;
    assert_eq!(call(&server.door, 8192 + 16).await, [200; 8192 + 16]);
    assert_eq!(server.door.get("/healthz").await.status, 200);
    assert_has(server.door.get("/metrics").await.body, &["baluster_audit_failures_total 16"]);
    server.stop().await;
    assert_eq!(server.log().matches("\"record\"").count(), 16);
    assert_has(server.log(), &["the audit log has stalled", "\"records\":8192"]);
}

#[tokio::test]
async fn on_audit_error_block_refuses_calls_until_the_log_is_read() {
    let folder = unguarded().top("on_audit_error = 'block'").write("http://127.0.0.1:1");
    let log = folder.path().join("audit.jsonl");
    make_pipe(&log);
    let mut server = Server::start(folder.path(), &[]).await;
    let mut answered = call(&server.door, 4096).await.len();
    let refused = server.door.chat("hi").await;
    assert_eq!(refused.error(), (503, "overloaded"));
    assert_has(refused.body, &["on_audit_error"]);

    let reader = std::thread::spawn(|| fs::read_to_string(log).unwrap());
    eventually("calls are taken", async || {
        call(&server.door, 16)
            .await
            .iter()
            .filter(|it| **it == 200)
            .inspect(|_| answered += 1)
            .count()
            > 0
    })
    .await;
    server.stop().await;
    assert_eq!(reader.join().unwrap().matches("\"success\"").count(), answered);
}

#[tokio::test]
async fn a_hangup_during_the_start_does_not_end_it() {
    let folder = unguarded().write("http://127.0.0.1:1");
    let file = folder.path().join("baluster.toml");
    let settings = fs::read(&file).unwrap();
    fs::rename(&file, folder.path().join("kept")).unwrap();
    make_pipe(&file);
    let mut server = Server::spawn(folder.path(), Stdio::null());
    // This opens once the gateway is waiting for its settings.
    let mut pipe = fs::OpenOptions::new().write(true).open(&file).unwrap();
    server.signal("HUP");
    fs::rename(folder.path().join("kept"), file).unwrap();
    std::io::Write::write_all(&mut pipe, &settings).unwrap();
    drop(pipe);
    server.listening().await;
    server.stop().await;
}
