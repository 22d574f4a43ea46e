//! The layering of the crates, and files that must not go stale.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use crate::support::*;

fn dependencies(folder: &str) -> Vec<String> {
    let manifest: toml::Table =
        fs::read_to_string(root().join("host").join(folder).join("Cargo.toml"))
            .unwrap()
            .parse()
            .unwrap();
    manifest["dependencies"].as_table().unwrap().keys().cloned().collect()
}

#[test]
fn the_core_names_no_vendor_and_no_adapter_names_the_gateway() {
    for folder in ["chat", "sandbox", "baluster", "testing", "http", "openai", "anthropic"] {
        assert_lacks(dependencies(folder).join(" "), &["openai", "anthropic", "gateway"]);
    }
    for folder in ["chat", "baluster", "testing", "http", "openai", "anthropic", "gateway", "cli"] {
        assert_lacks(dependencies(folder).join(" "), &["wasmtime"]);
    }
}

fn files(path: &Path) -> Vec<PathBuf> {
    let Ok(entries) = fs::read_dir(root().join(path)) else { return vec![path.into()] };
    entries.flat_map(|entry| files(&path.join(entry.unwrap().file_name()))).collect()
}

#[test]
fn the_bundled_components_were_built_from_these_sources() {
    let crates = baluster_bundled::COMPONENTS
        .iter()
        .map(|(name, _)| format!("plugins/{name}"))
        .chain(["sdk/rust".into()]);
    let roots = crates
        .flat_map(|folder| [format!("{folder}/Cargo.toml"), format!("{folder}/src")])
        .chain(["wit".into()]);
    let sources = roots
        .flat_map(|path| files(Path::new(&path)))
        .filter(|path| !path.iter().any(|step| step == "tests" || step == "tests.rs"));
    let current: BTreeSet<_> = sources
        .map(|path| {
            format!("{}  {}", sha256(fs::read(root().join(&path)).unwrap()), path.display())
        })
        .collect();
    let recorded = fs::read_to_string(root().join("plugins/bundled/sources.sha256"))
        .unwrap()
        .lines()
        .map(str::to_owned)
        .collect();
    let changed: Vec<_> = current.symmetric_difference(&recorded).collect();
    assert!(changed.is_empty(), "run `make plugins`: {changed:#?}");
}

/// Appends a command's help, and that of each command below it.
fn reference(command: &[&str], page: &mut String) {
    let help = run(&root(), &[command, &["--help"]].concat()).stdout;
    let shown = if command.is_empty() { &*help } else { help.split("\nSettings:").next().unwrap() };
    let lines: Vec<_> = shown.trim().lines().map(str::trim_end).collect();
    *page += &format!(
        "\n## {}\n\n```text\n{}\n```\n",
        [&["baluster"], command].concat().join(" "),
        lines.join("\n")
    );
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
        String::from("# Commands\n\n`make docs` generates this page from `--help`.\n"),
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
