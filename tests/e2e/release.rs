//! What release 0.1.0 offered and stored still works. Its files are never edited.

#[allow(deprecated, clippy::all)]
#[rustfmt::skip]
#[path = "../fixtures/release-0.1.0/program.rs"]
mod program;

use std::fs;
use std::path::PathBuf;

use baluster::Client;
use tempfile::TempDir;

use self::program::hooks::Shelf;
use crate::support::*;

fn frozen(name: &str) -> PathBuf {
    root().join("tests/fixtures/release-0.1.0").join(name)
}

fn read(name: &str) -> String {
    fs::read_to_string(frozen(name)).unwrap()
}

fn deployment() -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    for (_, name) in read("SHA256SUMS").lines().filter_map(|line| line.split_once("  ")) {
        let copy = folder.path().join(name);
        fs::create_dir_all(copy.parent().unwrap()).unwrap();
        fs::copy(frozen(name), copy).unwrap();
    }
    folder
}

#[test]
fn the_frozen_files_are_unedited() {
    let sums = read("SHA256SUMS");
    assert_eq!(sha256(&sums), "7b8d7583920636e8e3dc7b32e9089df705c0a1c191887ab98eed1eeba19d0617");
    for (sum, name) in sums.lines().filter_map(|line| line.split_once("  ")) {
        assert_eq!(sha256(read(name)), sum, "{name} is frozen; mend the product instead");
    }
}

#[tokio::test]
async fn a_program_written_against_it_still_runs() {
    let folder = deployment();
    program::start(folder.path(), Shelf::default()).await.use_the_rest(folder.path()).await;
}

/// Whether `now` has every member of `then`. Later releases may add members and list items.
fn keeps(now: &Value, then: &Value) -> bool {
    let varies = |key: &str| matches!(key, "time" | "request_id" | "duration_ms" | "digest");
    match (now, then) {
        (Value::Object(now), Value::Object(then)) => then
            .iter()
            .all(|(key, then)| now.get(key).is_some_and(|now| varies(key) || keeps(now, then))),
        (Value::Array(now), Value::Array(then)) => {
            then.iter().all(|then| now.iter().any(|now| keeps(now, then)))
        }
        _ => now == then,
    }
}

#[tokio::test]
async fn its_audit_log_is_continued_in_the_same_format() {
    let (folder, earlier) = (deployment(), read("audit.jsonl"));
    let log = folder.path().join("written.jsonl");
    fs::write(&log, &earlier).unwrap();
    program::start(folder.path(), Shelf::default()).await.make_stored_calls().await;

    let log = fs::read_to_string(log).unwrap();
    let added = log.strip_prefix(&earlier).unwrap();
    assert_eq!(added.lines().count(), earlier.lines().count());
    for (now, then) in added.lines().zip(earlier.lines()) {
        let [parsed_now, parsed_then] = [now, then].map(|line| serde_json::from_str(line).unwrap());
        assert!(keeps(&parsed_now, &parsed_then), "{now}\nlost something of\n{then}");
    }
}

#[tokio::test]
async fn its_store_entries_are_found_under_the_same_keys() {
    let (folder, shelf) = (deployment(), Shelf::default());
    *shelf.0.lock().unwrap() = serde_json::from_str(&read("store.json")).unwrap();
    let before = shelf.0.lock().unwrap().clone();
    let host = program::start(folder.path(), shelf.clone()).await;
    assert_eq!(host.make_stored_calls().await, [true, true]);
    assert_eq!(*shelf.0.lock().unwrap(), before);

    host.model("parrot").complete(&host.ask("not cached")).await.unwrap();
    host.baluster.settled().await;
    let used = |store: &std::collections::BTreeMap<String, String>| {
        store["baluster:1:budget:web"].parse::<u64>().unwrap()
    };
    assert_eq!(used(&shelf.0.lock().unwrap()), used(&before) + 7);
}

#[tokio::test]
async fn its_placeholders_are_spelled_the_same() {
    let folder = deployment();
    let host = program::start(folder.path(), Shelf::default()).await;
    host.model("parrot").complete(&host.ask(program::CONTACT)).await.unwrap();
    let sent = host.parrot.0.lock().unwrap()[0]["lines"][0].text().to_owned();
    assert_eq!(sent, read("placeholders.txt").trim_end());
}
