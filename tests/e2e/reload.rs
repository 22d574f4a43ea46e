//! Changing policy by changing files.

use std::fs;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use crate::support::*;

async fn sent(rig: &Rig, text: &str) -> String {
    assert_eq!(rig.chat(text).await.status, 200);
    rig.provider.last().text().into()
}

#[tokio::test]
async fn the_watcher_picks_up_a_plugin_that_is_added_changed_or_removed() {
    let rig = Setup::with_pii().start().await;
    let _watcher = rig.baluster.watch();
    fs::copy(root().join("tests/plugins/unruly.wasm"), rig.path("plugins/badges.wasm")).unwrap();
    eventually("it acts", async || sent(&rig, "ST-40417").await == "[badge]").await;
    fs::write(rig.path("plugins/badges.toml"), "mode = 'monitor'").unwrap();
    eventually("it only monitors", async || sent(&rig, "ST-40417").await == "ST-40417").await;
    ["toml", "wasm"]
        .iter()
        .for_each(|ending| fs::remove_file(rig.path(&format!("plugins/badges.{ending}"))).unwrap());
    eventually("it is gone", async || rig.baluster.plugins().len() == 1).await;
}

#[cfg(unix)]
#[tokio::test]
async fn a_kubernetes_style_symlink_swap_is_noticed() {
    use std::os::unix::fs::symlink;

    let rig = Setup::with_pii()
        .file("plugins/..1/more.toml", "mode = 'off'")
        .file("plugins/..2/more.toml", unruly(""))
        .start()
        .await;
    symlink("..1", rig.path("plugins/..data")).unwrap();
    symlink("..data/more.toml", rig.path("plugins/more.toml")).unwrap();
    rig.baluster.reload().await.unwrap();
    let _watcher = rig.baluster.watch();
    symlink("..2", rig.path("plugins/..next")).unwrap();
    fs::rename(rig.path("plugins/..next"), rig.path("plugins/..data")).unwrap();
    eventually("the new version acts", async || sent(&rig, "ST-40417").await == "[badge]").await;
}

#[tokio::test]
async fn a_bad_set_leaves_the_last_good_one_in_force() {
    let rig = Setup::with_pii()
        .plugin("other", &unruly(""))
        .top("required_plugins = ['pii']")
        .start()
        .await;
    let path = rig.path("plugins/pii.toml");
    for bad in [
        Some(""),
        Some("\u{feff}\r\n"),
        Some("component = "),
        Some("component = 'gone.wasm'"),
        Some("mode = 'off'"),
        None,
    ] {
        bad.map_or_else(|| fs::remove_file(&path), |text| fs::write(&path, text)).unwrap();
        assert_has(rig.baluster.reload().await.unwrap_err().to_string(), &["pii"]);
        assert_eq!(sent(&rig, "ada@example.com").await, "[redacted-email]");
    }
    assert_eq!(rig.metric("baluster_reloads_total", &["error"]).await, Some(6.0));
    assert_eq!(rig.metric("baluster_reload_failed", &[]).await, Some(1.0));
    fs::write(&path, PII).unwrap();
    rig.baluster.reload().await.unwrap();
    assert_eq!(rig.metric("baluster_reload_failed", &[]).await, Some(0.0));
}

#[tokio::test]
async fn the_log_names_a_changed_setting_that_takes_a_restart() {
    let folder = Setup::with_pii().top("cache_ttl = '31s'").write("http://127.0.0.1:1");
    let (server, path) =
        (Server::start(folder.path(), &[]).await, folder.path().join("baluster.toml"));
    let changed = fs::read_to_string(&path).unwrap().replace("31s", "32s");
    fs::write(path, changed + "\n" + &caller("web", "")).unwrap();
    let warning = r#""these changes take a restart","settings":"cache_ttl""#;
    eventually("it warns", async || server.log().contains(warning)).await;
}

#[tokio::test]
async fn a_running_call_finishes_on_the_set_that_it_started_with() {
    let rig = Setup::with("pii", PII_ANSWERS).start().await;
    rig.provider.will_say(&[says(&["odile@example.org"])]);
    let unread =
        baluster::Client::stream(&rig.models()[0], &baluster::Request::user("hi")).await.unwrap();
    fs::write(rig.path("plugins/pii.toml"), PII).unwrap();
    rig.baluster.reload().await.unwrap();
    assert_lacks(
        format!("{:?}", futures_util::StreamExt::collect::<Vec<_>>(unread).await),
        &["odile", "Err"],
    );
    assert_has(rig.chat("hi").await.body, &["odile"]);
}

#[tokio::test]
async fn a_hundred_swaps_under_load_drop_no_request_and_let_no_address_through() {
    let provider = Provider::start().await;
    let folder = Setup::with_pii().top("required_plugins = ['pii']").write(&provider.url);
    let (server, done) = (Server::start(folder.path(), &[]).await, AtomicBool::new(false));
    let load = async || {
        while !done.load(SeqCst) {
            assert_eq!(server.door.chat("ada@example.com").await.status, 200);
        }
    };
    let swaps = async {
        for manifest in [PII_ANSWERS, "", PII, "component = 'baluster.toml'", "mode = 'off'"]
            .iter()
            .cycle()
            .take(100)
        {
            let reloads = || server.log().matches("\"message\":\"reload").count();
            let before = reloads();
            fs::write(folder.path().join("plugins/pii.toml"), manifest).unwrap();
            server.signal("HUP");
            eventually("it reloads", async || reloads() > before).await;
        }
        done.store(true, SeqCst);
    };
    tokio::join!(load(), load(), swaps);
    assert!(
        provider.count() >= 100
            && provider.sent().iter().all(|sent| sent.text() == "[redacted-email]")
    );
    assert_has(server.log(), &["the last good set stays in force", "\"reloaded\""]);
}
