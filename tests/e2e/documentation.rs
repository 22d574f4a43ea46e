//! The manual's examples work. Its Rust examples are doctests of `examples/embedding`.

use std::fs;
use std::path::{Path, PathBuf};

use crate::support::*;

/// No example makes a call with these.
const KEYS: [(&str, &str); 5] = [
    ("GEMINI_API_KEY", "unused"),
    ("BALUSTER_MASK_KEY", "sixteen characters or more"),
    ("OPENAI_API_KEY", "unused"),
    ("ANTHROPIC_API_KEY", "unused"),
    ("AZURE_OPENAI_API_KEY", "unused"),
];

fn pages() -> Vec<(PathBuf, String)> {
    let manual = fs::read_dir(root().join("docs")).unwrap().map(|entry| entry.unwrap().path());
    let pages =
        manual.chain([root().join("README.md")]).filter(|path| path.extension().unwrap() == "md");
    pages.map(|path| (path.clone(), fs::read_to_string(path).unwrap())).collect()
}

/// The rest of the opening line, and the content, of each code block in this language.
fn blocks<'a>(page: &'a str, language: &'a str) -> impl Iterator<Item = (&'a str, &'a str)> {
    page.split("\n```")
        .skip(1)
        .step_by(2)
        .filter_map(move |block| block.strip_prefix(language)?.split_once('\n'))
}

#[test]
fn each_file_that_the_manual_shows_validates() {
    let mut shown = 0;
    for (path, page) in pages().iter().filter(|(path, _)| !is_task(path)) {
        for (name, content) in blocks(page, "toml ") {
            let folder = Setup::with_pii()
                .top("prompt_dir = 'prompts'")
                .file("prompts/.keep", "")
                .file(name, content)
                .write("http://127.0.0.1:1");
            let ran = finish(baluster(folder.path(), &["validate"]).envs(KEYS), "");
            assert_eq!(ran.status, 0, "{}: {}", path.display(), ran.stderr);
            shown += 1;
        }
    }
    assert!(shown >= 5);
}

/// The files of these pages make one deployment, in which their commands run.
fn is_task(page: &Path) -> bool {
    let plugins =
        ["pii", "people", "secrets", "patterns", "content-policy", "data-flow", "tool-rules"];
    let mut tasks = ["approvals", "files", "rag", "teams", "rollout"].into_iter().chain(plugins);
    tasks.any(|name| page.file_stem().unwrap() == name)
}

#[cfg(unix)]
#[test]
fn each_command_that_the_manual_shows_prints_what_it_says() {
    let mut shown = 0;
    for (path, page) in pages() {
        let folder = tempfile::tempdir().unwrap();
        if is_task(&path) {
            fs::create_dir(folder.path().join("plugins")).unwrap();
            let files = ["toml ", "jsonl ", "text "].map(|language| blocks(&page, language));
            for (name, content) in files.into_iter().flatten() {
                let file = folder.path().join(name);
                fs::create_dir_all(file.parent().unwrap()).unwrap();
                fs::write(file, content).unwrap();
            }
            let ran = finish(
                baluster(folder.path(), &["--plugin-dir", "plugins", "validate"]).envs(KEYS),
                "",
            );
            assert_eq!(ran.status, 0, "{}: {}", path.display(), ran.stderr);
        }
        for (_, session) in blocks(&page, "console") {
            let Some(session) =
                session.strip_prefix("$ cargo run -- ").or(session.strip_prefix("$ baluster "))
            else {
                continue;
            };
            let (arguments, output) = session.split_once('\n').unwrap();
            let mut shell = std::process::Command::new("sh");
            shell.args(["-c", &format!("\"$0\" {arguments}"), env!("CARGO_BIN_EXE_baluster")]);
            shell.current_dir(&folder).env("XDG_DATA_HOME", folder.path()).envs(KEYS);
            let ran = finish(&mut shell, "");
            let printed = if ran.stdout.is_empty() { ran.stderr } else { ran.stdout };
            assert_eq!(printed.trim_end(), output, "{}", path.display());
            shown += 1;
        }
    }
    assert!(shown >= 6);
}

/// A heading as it is spelled in a link.
fn anchor(heading: &str) -> String {
    let kept = heading.trim_start_matches('#').trim().replace(' ', "-").to_lowercase();
    kept.replace(|c: char| !c.is_alphanumeric() && !"-_".contains(c), "")
}

#[test]
fn links_lead_to_files_and_headings_that_exist() {
    for (path, page) in pages() {
        let prose: String = page.split("\n```").step_by(2).collect();
        let targets = prose.split("](").skip(1).filter_map(|rest| rest.split(')').next());
        for target in targets.filter(|target| !target.contains("://")) {
            let (file, heading) = target.split_once('#').unwrap_or((target, ""));
            let file = if file.is_empty() { path.clone() } else { path.with_file_name(file) };
            let is_heading = |line: &str| line.starts_with('#') && anchor(line) == heading;
            let has_heading = || fs::read_to_string(&file).unwrap().lines().any(is_heading);
            assert!(
                file.exists() && (heading.is_empty() || has_heading()),
                "{}: {target}",
                path.display()
            );
        }
    }
}

/// Appends a command's help, or that of each command below it. What every help repeats is left out.
fn reference(command: &[&str], page: &mut String) {
    let help = run(&root(), &[command, &["--help"]].concat()).stdout;
    let (own, shared) = help.split_once("\nSettings:").unwrap();
    let (about, rest) = own.split_once("\nUsage: ").unwrap();
    let (usage, details) = rest.split_once('\n').unwrap();
    let is_table = |line: &&str| line.starts_with(' ') && !line.contains("--help");
    let table = Vec::from_iter(details.lines().filter(is_table).map(str::trim_end));
    if command.is_empty() {
        *page += &format!("\n```text\nSettings:{}\n```\n", shared.trim_end());
    } else if !details.contains("Commands:") {
        *page += &format!("\n## `{}`\n\n{}.\n", usage.replace(" [OPTIONS]", ""), about.trim());
        if !table.is_empty() {
            *page += &format!("\n```text\n{}\n```\n", table.join("\n"));
        }
    }
    let listed = help
        .lines()
        .skip_while(|line| *line != "Commands:")
        .skip(1)
        .take_while(|line| !line.is_empty());
    for name in listed
        .filter_map(|line| line.strip_prefix("  ")?.split(' ').next())
        .filter(|name| !["", "help"].contains(name))
    {
        reference(&[command, &[name]].concat(), page);
    }
}

#[test]
fn the_command_reference_is_current() {
    let (path, mut page) = (
        root().join("docs/commands.md"),
        String::from(
            "# Commands\n\n`make docs` generates this page from `--help`. Every command takes these:\n",
        ),
    );
    reference(&[], &mut page);
    if std::env::var_os("BALUSTER_WRITE_DOCS").is_some() {
        fs::write(&path, &page).unwrap();
    }
    assert!(
        fs::read_to_string(path).unwrap() == page,
        "docs/commands.md is stale; run `make docs`"
    );
}
