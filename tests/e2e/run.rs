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
        .env("XDG_DATA_HOME", home)
        .env("ANTHROPIC_BASE_URL", provider)
        .env("GOOGLE_GEMINI_BASE_URL", provider)
        .env("OPENAI_BASE_URL", format!("{provider}/v1"));
    command
}

/// Starts a program that waits for its input to end, and gives the gateway that it was pointed at.
async fn start(home: &Path, provider: &Provider) -> (Child, Door) {
    let script = "trap 'exit 9' TERM; echo $ANTHROPIC_BASE_URL $OPENAI_BASE_URL >urls; read line";
    _ = fs::remove_file(home.join("urls"));
    let mut command = shell(home, &provider.url, script);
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

#[tokio::test]
async fn with_no_settings_any_model_gets_the_programs_own_login_and_masked_text() {
    let (home, provider) = (tempfile::tempdir().unwrap(), Provider::start().await);
    let (text, mut seen) = (format!("ada@example.com {}", token()), Vec::new());
    provider.will_echo();
    for login in ["mine", "renewed"] {
        let (child, door) = start(home.path(), &provider).await;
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
        assert_has(said, &["8 calls. Masked: email (1), github-token (1).", "run.log"]);
    }
    seen.dedup();
    assert_eq!(seen.len(), 1, "a resumed conversation keeps its placeholders");
    if cfg!(target_os = "linux") {
        let data = home.path().join("baluster");
        assert_eq!(fs::metadata(data.join("mask-key.1")).unwrap().permissions().mode() & 0o077, 0);
        assert_lacks(
            fs::read_to_string(data.join("run.log")).unwrap(),
            &["example.com", "renewed"],
        );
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

    let missing = finish(
        baluster(home.path(), &["run", "--", "no-such-program"]).env("XDG_DATA_HOME", home.path()),
        "",
    );
    assert_eq!(missing.status, 127);
    assert_has(missing.stderr, &["no-such-program", "PATH"]);
}

#[tokio::test]
async fn a_signal_is_passed_to_the_program() {
    let (home, provider) = (tempfile::tempdir().unwrap(), Provider::start().await);
    let (mut child, _) = start(home.path(), &provider).await;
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

#[test]
fn a_projects_settings_are_named_and_cannot_leave_it_with_no_plugin() {
    let (home, nowhere) = (tempfile::tempdir().unwrap(), "http://127.0.0.1:1");
    fs::write(
        home.path().join("baluster.toml"),
        "require_guardrail = false\nmodels = [{ name = 'e', provider = 'echo' }]",
    )
    .unwrap();
    let refused = finish(&mut shell(home.path(), nowhere, "echo started"), "");
    assert_eq!((refused.status, &*refused.stdout), (2, ""));
    assert_has(refused.stderr, &["nothing would be masked"]);

    fs::create_dir(home.path().join("plugins")).unwrap();
    fs::write(home.path().join("plugins/pii.toml"), PII_RESTORED).unwrap();
    assert_has(run(home.path(), &["check", "ada@example.com"]).stdout, &["email"]);
    let ran = finish(&mut shell(home.path(), nowhere, "rm plugins/pii.toml"), "");
    assert_has(
        ran.stderr,
        &["plugins of baluster.toml: pii", "refused", "plugin pii would stop enforcing"],
    );
}
