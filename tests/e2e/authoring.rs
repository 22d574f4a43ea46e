//! The `plugin` commands, as far as they need no guest toolchain. `tests/authoring` has the rest.

use std::fs;
use std::path::Path;

use crate::support::{assert_has, baluster, finish, root, sha256};

const PROBE: &str = "tests/fixtures/probe/probe.wasm";
const FROZEN: &str = "tests/fixtures/frozen/frozen-0.1.0.wasm";

/// Runs `baluster plugin …` with no tools on the path. Returns its stdout and stderr.
#[track_caller]
fn plugin(arguments: &[&str], status: i32) -> (String, String) {
    let mut command = baluster(&root(), &["plugin"]);
    let ran = finish(command.args(arguments).env("PATH", root().join("wit")), "");
    assert_eq!(ran.status, status, "{}{}", ran.stdout, ran.stderr);
    (ran.stdout, ran.stderr)
}

/// Runs it with the path of a file that holds `text` as the last argument.
#[track_caller]
fn with_file(arguments: &[&str], text: &str, status: i32) -> (String, String) {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, text).unwrap();
    plugin(&[arguments, &[file.path().to_str().unwrap()]].concat(), status)
}

#[test]
fn the_bundled_plugins_pass_their_cases() {
    for (name, _) in baluster_bundled::ALL {
        let arguments = ["test", &format!("bundled:{name}"), &format!("plugins/{name}/cases.toml")];
        assert_has(plugin(&arguments, 0).0, &[" passed, 0 failed"]);
    }
}

#[test]
fn a_component_built_against_the_first_interface_still_works() {
    let digest = sha256(fs::read(root().join(FROZEN)).unwrap());
    assert_eq!(
        digest, "d59768fa5d4a3e824bcf5993b22de81c0161d68bd7e3623ad663d8c648370a46",
        "never rebuild it"
    );
    let (out, err) = plugin(&["test", FROZEN, "tests/fixtures/frozen/cases.toml"], 0);
    assert_has(&out, &["5 passed, 0 failed"]);
    assert_has(&err, &["frozen is configured"]);
}

#[test]
fn a_slow_load_says_what_it_is_doing() {
    let cases = tempfile::NamedTempFile::new().unwrap();
    let text =
        "settings.slow_start = true\ncases = [{ name = 'a', input = 'hi', expect.text = 'hi' }]";
    fs::write(&cases, text).unwrap();
    let mut command = baluster(&root(), &["plugin", "test", "tests/plugins/unruly.wasm"]);
    let stderr = command.arg(cases.path()).output().unwrap().stderr;
    assert_has(String::from_utf8(stderr).unwrap(), &["compiling the plugin \"unruly\""]);
}

#[test]
fn every_unmet_expectation_is_reported() {
    let cases = r#"cases = [
        { input = "ice", expect.text = "steam" },
        { input = "ice", expect.verdict = "block" },
        { input = "ice", expect.rule = "snow" },
        { input = "ice", expect.fault = "melted" },
        { expect.tools.oven = "allow" },
        { tool_calls = [{ name = "a", arguments = "defrost" }], expect.verdict = "allow" },
        { tool_calls = [{ name = "a", arguments = "defrost" }], expect.rule = "other" },
        { input = "ice", expect.text = "water" },
    ]"#;
    let (out, _) = with_file(&["test", FROZEN], cases, 1);
    assert_has(&out, &["- \"steam\"", "+ \"water\"", "expected allow for oven, but it got deny"]);
    assert_has(&out, &["1 passed, 7 failed"]);
}

#[test]
fn a_wrong_hold_back_is_caught() {
    let cases = r#"cases = [
        { answer = true, input = "🦀 a secret", expect.text = "🦀 a ***" },
        { answer = true, input = "🦀 a forbidden word", expect.verdict = "block" },
    ]"#;
    assert_has(with_file(&["test", PROBE], cases, 0).0, &["2 passed"]);
    let (out, _) = with_file(&["test", PROBE], &format!("settings.hasty = true\n{cases}"), 1);
    assert_has(&out, &[r#"between "🦀 a s" and "ecret""#, r#"released: "🦀 a f""#, "2 failed"]);
}

#[test]
fn a_panic_message_reaches_the_author() {
    let cases = "[[cases]]\ninput = 'panic over these words'\nexpect.verdict = 'allow'";
    let (out, err) = with_file(&["test", PROBE], cases, 1);
    assert_has(&out, &["plugin probe crashed"]);
    assert_has(&err, &["probe | over these words"]);
}

#[test]
fn a_plugin_that_prints_during_configure_works_without_a_snapshot() {
    let cases = "settings.print = true\n[[cases]]\ninput = 'env all'\nexpect.rule = 'done'";
    assert_has(with_file(&["test", PROBE], cases, 0).1, &["probe | probe is configured"]);
    let (out, _) = with_file(&["inspect", PROBE, "--settings"], cases, 0);
    assert_has(&out, &["snapshot   no", "holds a WASI handle"]);
}

#[test]
fn cases_may_have_a_bom_and_crlf() {
    let cases =
        "\u{feff}[[cases]]\r\ninput = '''\r\nice\r\nice'''\r\nexpect.text = \"water\\nwater\"\r\n";
    assert_has(with_file(&["test", FROZEN], cases, 0).0, &["1 passed"]);
}

#[test]
fn cases_that_would_check_less_than_they_seem_to_are_errors() {
    for (cases, problem) in [
        ("", "has no cases"),
        ("mode = 'off'", "unknown field `mode`"),
        ("cases = [{ input = 'a', expect.txt = 'a' }]", "unknown field `txt`"),
        ("cases = [{ input = 'a' }]", "expects nothing"),
        ("cases = [{ expect.verdict = 'allow' }]", "has no input"),
        ("cases = [{ input = 'a', expect = { verdict = 'block', text = 'a' } }]", "has no text"),
        ("cases = [{ input = 'a', grants.reed = [], expect.text = 'a' }]", "grants.reed"),
    ] {
        let (out, err) = with_file(&["test", FROZEN], cases, 2);
        assert_eq!(out, "");
        assert_has(&err, &[problem]);
    }
}

#[test]
fn what_is_no_component_is_an_error() {
    let cases = "plugins/pii/cases.toml";
    assert_has(plugin(&["test", "absent.wasm", cases], 2).1, &["build it"]);
    assert_has(plugin(&["test", cases, cases], 2).1, &["not a WebAssembly component"]);
    assert_has(plugin(&["inspect", cases], 2).1, &["not a WebAssembly component"]);
    assert_has(plugin(&["bench", "bundled:pie"], 2).1, &["bundled:pii"]);
}

#[test]
fn inspect_says_what_a_component_is_and_needs() {
    let digest = sha256(fs::read(root().join(PROBE)).unwrap());
    let (out, _) = plugin(&["inspect", PROBE], 0);
    assert_has(&out, &["name       probe", "version    0.1.0", &digest, "baluster:plugin@0.1.1"]);
    assert_has(&out, &["active     request-guardrail, answer-guardrail", "snapshot   yes"]);
    assert_has(&out, &["http, if it calls out", "wasi:http/outgoing-handler"]);

    let arguments = ["inspect", "bundled:tool-rules", "--settings"];
    let (out, _) = with_file(&arguments, "settings.alow = []", 1);
    assert_has(&out, &["did you mean allow?", "grants     none", "\"confirm\": {"]);
}

#[test]
fn bench_has_a_row_for_each_kind_of_call() {
    let (out, _) =
        with_file(&["bench", FROZEN, "--calls", "7", "--size", "2KiB", "--input"], "é", 0);
    assert_has(&out, &["compile", "configure", "2048 bytes", "median", "p99", "MB/s"]);
    let rows: Vec<_> = out.lines().filter(|row| row.ends_with(" 7")).map(|row| &row[..9]).collect();
    assert_eq!(rows, ["request  ", "answer   ", "tools    ", "tool call"]);
}

#[test]
fn a_new_project_holds_its_whole_sdk() {
    fn assert_copied(from: &Path, to: &Path) {
        for entry in fs::read_dir(from).unwrap().map(Result::unwrap) {
            let (name, path) = (entry.file_name().into_string().unwrap(), entry.path());
            let copy = to.join(name.trim_end_matches(".in"));
            if !path.is_dir() {
                assert_eq!(fs::read(&copy).ok(), fs::read(&path).ok(), "{}", copy.display());
            } else if name != "__pycache__" && !name.starts_with("0.") {
                assert_copied(&path, &copy);
            }
        }
    }
    for language in ["rust", "python", "js"] {
        let folder = tempfile::tempdir().unwrap();
        plugin(&["new", folder.path().to_str().unwrap(), "--lang", language], 0);
        let vendor = root().join("sdk/templates").join(language).join("vendor");
        assert_copied(&vendor, &folder.path().join("vendor"));
    }
}

#[cfg(unix)]
#[test]
fn a_missing_tool_is_named_with_how_to_install_it() {
    for (language, remedy) in [("rust", "rustup"), ("python", "apt install"), ("js", "nvm install")]
    {
        let folder = tempfile::tempdir().unwrap();
        let (_, err) = plugin(&["new", folder.path().to_str().unwrap(), "--lang", language], 0);
        assert_has(&err, &["is missing", remedy]);
    }
}

#[test]
fn new_names_the_plugin_after_its_folder_and_overwrites_nothing() {
    let folder = tempfile::tempdir().unwrap();
    let project = folder.path().join("2 Big Guards");
    let arguments = ["new", project.to_str().unwrap(), "--lang", "rust"];
    assert_has(plugin(&arguments, 0).0, &["2 Big Guards'", "test plugin-2-big-guards.wasm"]);

    fs::write(project.join("src/lib.rs"), "mine").unwrap();
    fs::remove_file(project.join("README.md")).unwrap();
    assert_has(plugin(&arguments, 2).1, &["nothing was written"]);
    assert_eq!(fs::read_to_string(project.join("src/lib.rs")).unwrap(), "mine");
    assert!(!project.join("README.md").exists());
}

#[test]
fn a_case_checks_the_masking_of_a_conversation_and_of_arguments() {
    let cases = r#"settings.answers = true
        [[cases]]
        messages = [{ text = "Hi" }, { tool = "find", arguments.who = "ada@example.com", result = { mail = "bo@example.com" } }]
        expect.messages = [{ text = "Hi" }, { tool = "find", arguments.who = "[redacted-email]", result = '{"mail": "[redacted-email]"}' }]
        [[cases]]
        tool_calls = [{ name = "mail", arguments = { to = "ada@example.com", copies = 2 } }]
        expect.arguments = [{ copies = 2, to = "[redacted-email]" }]"#;
    assert_has(with_file(&["test", "bundled:pii"], cases, 0).0, &["2 passed"]);
    let (out, _) =
        with_file(&["test", "bundled:pii"], &cases.replace("[redacted-email]", "[gone]"), 1);
    assert_has(out, &["the messages differ", "the arguments differ", "0 passed"]);
    let (_, err) =
        with_file(&["test", "bundled:pii"], &cases.replace("{ text", "{ role = 'tool', text"), 2);
    assert_has(err, &["{ tool, arguments, result }"]);
}
