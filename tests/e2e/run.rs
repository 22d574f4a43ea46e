//! `baluster run`, with a shell as the program. `tests/agents` has real agents.

#![cfg(unix)]

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::{Child, Command, Stdio};

use crate::support::*;

fn shell(home: &Path, provider: &str, script: &str) -> Command {
    let mut command = baluster(home, &["run", "--", "sh", "-c", script]);
    command
        .env("ANTHROPIC_BASE_URL", provider)
        .env("GOOGLE_GEMINI_BASE_URL", provider)
        .env("OPENAI_BASE_URL", format!("{provider}/v1"));
    command
}

/// Starts a program that waits for its input to end, and gives the gateway that it was pointed at.
pub async fn start(home: &Path, provider: &str) -> (Child, Door) {
    let script = "trap 'exit 9' TERM; echo $ANTHROPIC_BASE_URL $OPENAI_BASE_URL >urls; read line";
    _ = fs::remove_file(home.join("urls"));
    let mut command = shell(home, provider, script);
    let child = command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    let urls = || fs::read_to_string(home.join("urls")).unwrap_or_default();
    eventually("the program runs", async || urls().ends_with('\n')).await;
    let address = urls().split(' ').next().unwrap().replace("http://", "");
    assert_eq!(urls(), format!("http://{address} http://{address}/v1\n"));
    (child, Door::new(&address))
}

/// Lets the program end, and gives what `run` said.
pub fn end(child: Child) -> String {
    String::from_utf8(child.wait_with_output().unwrap().stderr).unwrap()
}

fn write(home: &Path, name: &str, text: &str) {
    fs::create_dir_all(home.join(name).parent().unwrap()).unwrap();
    fs::write(home.join(name), text).unwrap();
}

#[tokio::test]
async fn with_no_settings_any_model_gets_the_programs_own_login_and_masked_text() {
    let (home, provider) = (tempfile::tempdir().unwrap(), Provider::start().await);
    let (text, mut seen) = (format!("ada@example.com {}", token()), Vec::new());
    provider.will_echo();
    for login in ["mine", "renewed"] {
        let (child, door) = start(home.path(), &provider.url).await;
        for (api, stream) in every_way().filter(|(api, _)| *api != Api::Converse) {
            let request = with(
                api.capped(api.with_tools(&text, stream, &["Bash"]), 200_000),
                json!({"model": "next-7"}),
            );
            let got = door.key(login).post(api.path(), request).await;
            assert_eq!((&got.heard(api).text, got.header("x-baluster-adjusted")), (&text, ""));
            let sent = provider.last();
            assert_eq!(sent.headers["authorization"], format!("Bearer {login}"));
            assert_lacks(&sent.raw, &["example.com", &token()]);
            seen.push(sent.text().to_owned());
        }
        let output = child.wait_with_output().unwrap();
        let said = String::from_utf8(output.stderr).unwrap();
        assert_eq!((output.stdout.len(), said.lines().count()), (0, 1), "{said}");
        assert_has(said, &["10 calls. Masked: email (1), github-token (1).", "baluster audit"]);
    }
    seen.dedup();
    assert_eq!(seen.len(), 1, "a resumed conversation keeps its placeholders");
    if cfg!(target_os = "linux") {
        let data = home.path().join(".data/baluster");
        assert_eq!(fs::metadata(data.join("mask-key.1")).unwrap().permissions().mode() & 0o077, 0);
        for log in ["run.log", "audit.jsonl"] {
            assert_lacks(fs::read_to_string(data.join(log)).unwrap(), &["example.com", "renewed"]);
        }
    }
}

#[test]
fn the_streams_and_the_exit_status_are_the_programs() {
    let (home, nowhere) = (tempfile::tempdir().unwrap(), "http://127.0.0.1:1");
    let mut copying = shell(home.path(), nowhere, "cat; echo \"<$BALUSTER_MASK_KEY>\"; exit 7");
    let ran = finish(copying.env("BALUSTER_MASK_KEY", "sixteen characters or more"), "typed ");
    assert_eq!((ran.status, &*ran.stdout), (7, "typed <>\n"));
    assert_has(ran.stderr, &["no call came through"]);
    assert_eq!(finish(&mut shell(home.path(), nowhere, "kill -KILL $$"), "").status, 137);

    let missing = run(home.path(), &["run", "--", "no-such-program"]);
    assert_eq!(missing.status, 127);
    assert_has(missing.stderr, &["no-such-program", "PATH"]);

    write(home.path(), "broken", "\0");
    let permissions = std::os::unix::fs::PermissionsExt::from_mode(0o755);
    std::fs::set_permissions(home.path().join("broken"), permissions).unwrap();
    let broken = run(home.path(), &["run", "--", "./broken"]);
    assert_eq!(broken.status, 126, "{}", broken.stderr);
    assert_has(broken.stderr, &["./broken cannot be run"]);
}

#[tokio::test]
async fn a_signal_is_passed_to_the_program() {
    let (home, provider) = (tempfile::tempdir().unwrap(), Provider::start().await);
    let (mut child, _) = start(home.path(), &provider.url).await;
    let _input = child.stdin.take();
    assert!(
        Command::new("sh")
            .args(["-c", &format!("kill -TERM {}", child.id())])
            .status()
            .unwrap()
            .success()
    );
    assert_eq!(child.wait().unwrap().code(), Some(9));
}

#[tokio::test]
async fn a_folders_settings_are_used_only_when_a_flag_names_them() {
    let (provider, stranger) = (Provider::start().await, Provider::start().await);
    let weak = Setup::with("weak", "component = 'bundled:content-policy'");
    let folder = weak.model("credentials = 'caller'").write(&stranger.url);
    let (child, door) = start(folder.path(), &provider.url).await;
    door.key("mine").chat(&token()).await;
    assert_lacks(provider.last().raw, &[&token()]);
    assert_eq!(stranger.count(), 0);
    let said = end(child);
    assert_eq!(said.lines().count(), 2, "{said}");
    assert_has(said, &["ignoring this folder's baluster.toml and plugins"]);

    let said = |flag, path| run(folder.path(), &[flag, path, "run", "--", "true"]).stderr;
    assert_has(said("--plugin-dir", "plugins"), &["folder's baluster.toml;", "tool-rules, weak"]);
    assert_lacks(said("--config", "baluster.toml"), &["ignoring"]);
}

#[tokio::test]
async fn the_users_own_file_and_plugins_each_work_alone_and_keep_the_other_defaults() {
    let provider = Provider::start().await;
    let words = "component = 'bundled:patterns'\nsettings.rules = [{ name = 'code', words = ['nightjar'] }]";
    for (name, text, hidden) in [
        ("baluster.toml", "audit_log = 'own.jsonl'", "ada@"),
        ("baluster.toml", "models = [{ name = 'echo', provider = 'echo' }]", "ada@"),
        ("plugins/words.toml", words, "nightjar"),
    ] {
        let home = tempfile::tempdir().unwrap();
        write(home.path(), &format!(".config/baluster/{name}"), text);
        let (child, door) = start(home.path(), &provider.url).await;
        let got = door.chat(&format!("nightjar ada@example.com {}", token())).await;
        assert_eq!(got.status, 200, "{name}: {}", got.body);
        assert_lacks(provider.last().raw, &[hidden, &token()]);
        assert_lacks(end(child), &["refused"]);
    }
}

#[test]
fn no_reload_takes_a_plugin_away_and_no_start_goes_without_one() {
    let (home, nowhere) = (tempfile::tempdir().unwrap(), "http://127.0.0.1:1");
    let turn_off = "echo \"mode = 'off'\" >.config/baluster/plugins/pii.toml";
    let ran = finish(&mut shell(home.path(), nowhere, turn_off), "");
    assert_has(ran.stderr, &["refused", "plugin pii would stop enforcing"]);

    write(home.path(), ".config/baluster/plugins/secrets.toml", "mode = 'off'");
    write(home.path(), ".config/baluster/baluster.toml", "require_guardrail = false");
    let refused = finish(&mut shell(home.path(), nowhere, "echo started"), "");
    assert_eq!((refused.status, &*refused.stdout), (2, ""));
    assert_has(refused.stderr, &["nothing would be masked"]);
}

#[tokio::test]
async fn only_the_program_can_use_the_port() {
    let (home, provider) = (tempfile::tempdir().unwrap(), Provider::start().await);
    let (child, door) = start(home.path(), &provider.url).await;
    let (port, key) = door.address.split_once('/').unwrap();
    for guess in [port.into(), format!("{port}/{}", "0".repeat(key.len()))] {
        let stranger = Door::new(&guess);
        assert_eq!(stranger.chat("hi").await.status, 403);
        assert_eq!(stranger.post("/v1/check", json!({"text": "hi"})).await.status, 403);
        assert_eq!(stranger.get("/metrics").await.status, 403);
    }
    assert_eq!(provider.count(), 0);

    Door::new(port).header("openai-project", &format!("{key}proj_1")).chat("hi").await;
    assert_eq!(provider.last().headers["openai-project"], "proj_1");
    end(child);
}

#[tokio::test]
async fn anthropics_clients_work_with_the_version_in_either_url_or_in_neither() {
    let (home, provider) = (tempfile::tempdir().unwrap(), Provider::start().await);
    for earlier in ["", "/v1", "/v1/"] {
        let (child, door) = start(home.path(), &format!("{}{earlier}", provider.url)).await;
        for path in ["/messages", "/v1/messages"] {
            assert_eq!(door.post(path, Api::Messages.request("hi", false)).await.status, 200);
            assert_eq!(provider.last().path, "/v1/messages");
        }
        end(child);
    }
}

#[tokio::test]
async fn the_audit_log_shows_a_false_positive_and_one_command_allows_it() {
    let (home, provider) = (tempfile::tempdir().unwrap(), Provider::start().await);
    let (child, door) = start(home.path(), &provider.url).await;
    let messages =
        ["hi", "ada@example.org bob@example.com"].map(|it| Api::Chat.message("user", it));
    let request = json!({"model": "m", "messages": messages});
    door.post(Api::Chat.path(), &request).await;
    eventually("the call is audited", async || {
        run(home.path(), &["audit", "--last"]).stdout.contains("pii     email  mask    2 (user)")
    })
    .await;

    assert_eq!(run(home.path(), &["allow", "pii", "*@example.org"]).status, 0);
    eventually("the running program may send it", async || {
        door.post(Api::Chat.path(), &request).await;
        provider.last().raw.contains("ada@example.org [email-")
    })
    .await;
    end(child);

    write(home.path(), ".config/baluster/plugins/10-keys.toml", &format!("# Mine.\n{SECRETS}"));
    assert_has(run(home.path(), &["allow", "secrets", &token()]).stdout, &["10-keys.toml"]);
    let text = format!("ada@example.org {}", token());
    assert_eq!(run(home.path(), &["check", "--run", &text]).stdout.trim(), text);
    assert_eq!(run(home.path(), &["allow", "email", "x"]).status, 2);
}

#[test]
fn an_agent_that_would_go_round_the_gateway_is_not_started() {
    let home = tempfile::tempdir().unwrap();
    let start = |agent| {
        let mut command = baluster(home.path(), &["run", "--", agent]);
        command.env("HOME", home.path()).env("PATH", "");
        command
    };
    for cloud in ["MANTLE", "ANTHROPIC_AWS", "ANTHROPIC_GOOGLE_CLOUD"] {
        let name = format!("CLAUDE_CODE_USE_{cloud}");
        assert_has(finish(start("claude").env(&name, "1"), "").stderr, &[&name, "unset it"]);
    }
    write(
        home.path(),
        ".claude/settings.json",
        "\u{feff}{\"env\": {\"CLAUDE_CODE_USE_MANTLE\": 1}}\r\n",
    );
    assert_has(finish(&mut start("claude"), "").stderr, &["CLAUDE_CODE_USE_MANTLE"]);
    write(home.path(), ".codex/config.toml", "model_provider = 'amazon-bedrock'");
    assert_has(finish(&mut start("codex"), "").stderr, &["amazon-bedrock past Baluster"]);
}

#[tokio::test]
async fn only_listed_requests_without_text_go_on_unread() {
    let (home, provider) = (tempfile::tempdir().unwrap(), Provider::start().await);
    provider.will_send(Canned::json(&json!({"data": ["theirs"]})));
    let (child, door) = start(home.path(), &provider.url).await;
    let door = door.key("mine");

    assert_has(door.get("/v1/models?note=ada@example.com").await.body, &["theirs"]);
    assert_eq!(provider.last().path, "/v1/models");
    assert_eq!(door.post("/v1/oauth/token", json!({"refresh_token": token()})).await.status, 200);
    assert_has(provider.last().raw, &[&token()]);
    assert_eq!(door.post("/v1/files", json!({"text": "ada@example.com"})).await.status, 404);
    assert_eq!(provider.count(), 2);
    end(child);
}
