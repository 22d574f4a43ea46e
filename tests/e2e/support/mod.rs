//! What the tests share.

mod binary;
mod budget;
mod clouds;
mod hearing;
mod interactions;
mod provider;
mod rig;
mod valkey;
mod wire;

pub use binary::*;
pub use budget::*;
pub use clouds::{aws_message, to_aws};
pub use hearing::*;
pub use provider::*;
pub use rig::*;
pub use serde_json::{Value, json};
pub use valkey::*;
pub use wire::*;

pub const PII: &str = "component = 'bundled:pii'";
pub const PII_ANSWERS: &str = "component = 'bundled:pii'\nsettings.answers = true";
pub const PII_RESTORED: &str = "component = 'bundled:pii'\nrestore = true";
pub const SECRETS: &str = "component = 'bundled:secrets'";
pub const ALL_TOOLS: &str = "component = 'bundled:tool-rules'\nsettings.allow = ['*']";
pub const BLOCKING_POLICY: &str = r"component = 'bundled:content-policy'
[settings]
injection_mode = 'block'
latest_turn_only = true
additional_request_patterns = ['project\s+nightjar']
blocked_response_patterns = ['\blaunch code \d+\b', '^forbidden', 'the end$']";

pub fn root() -> std::path::PathBuf {
    std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

/// The settings of the plugin that misbehaves on command.
pub fn unruly(more: &str) -> String {
    format!("component = {:?}\n{more}", root().join("tests/plugins/unruly.wasm"))
}

/// A made-up GitHub token, in parts so that the source trips no scanner.
pub fn token() -> String {
    ["ghp", "_", "x7Kq2mVb9RtLw4Zc8NfHd3Js6PyGa1Ue5XoB"].concat()
}

pub fn sha256(bytes: impl AsRef<[u8]>) -> String {
    hex::encode(<sha2::Sha256 as sha2::Digest>::digest(bytes))
}

/// A `[[callers]]` entry whose key is its name.
pub fn caller(name: &str, more: &str) -> String {
    format!("[[callers]]\nname = '{name}'\nkey_sha256 = '{}'\n{more}\n", sha256(name))
}

/// Waits for something that happens in the background. The limit only ends a test that would hang.
pub async fn eventually(what: &str, mut holds: impl AsyncFnMut() -> bool) {
    for _ in 0..6000 {
        if holds().await {
            return;
        }
        tokio::time::sleep(std::time::Duration::from_millis(10)).await;
    }
    panic!("it never happened that {what}");
}

#[track_caller]
pub fn assert_has(text: impl AsRef<str>, wanted: &[&str]) {
    for part in wanted {
        assert!(text.as_ref().contains(part), "{part:?} is not in:\n{}", text.as_ref());
    }
}

#[track_caller]
pub fn assert_lacks(text: impl AsRef<str>, unwanted: &[&str]) {
    for part in unwanted {
        assert!(!text.as_ref().contains(part), "{part:?} is in:\n{}", text.as_ref());
    }
}

pub fn free_port() -> u16 {
    std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port()
}

/// The files at or below a path of the repository.
pub fn files(path: &std::path::Path) -> Vec<std::path::PathBuf> {
    let Ok(entries) = std::fs::read_dir(root().join(path)) else { return vec![path.into()] };
    entries.flat_map(|entry| files(&path.join(entry.unwrap().file_name()))).collect()
}
