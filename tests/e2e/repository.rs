//! The layering of the crates, and files that must not go stale.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use crate::support::*;

const ADAPTERS: [&str; 4] = ["openai", "anthropic", "gemini", "bedrock"];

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
    for folder in
        [["chat", "sandbox", "baluster", "testing", "http"].as_slice(), &ADAPTERS].concat()
    {
        assert_lacks(dependencies(folder).join(" "), &[ADAPTERS.as_slice(), &["gateway"]].concat());
    }
    for folder in
        ["chat", "baluster", "testing", "http", "gateway", "cli"].into_iter().chain(ADAPTERS)
    {
        assert_lacks(dependencies(folder).join(" "), &["wasmtime"]);
    }
}

fn files(path: &Path) -> Vec<PathBuf> {
    let Ok(entries) = fs::read_dir(root().join(path)) else { return vec![path.into()] };
    entries.flat_map(|entry| files(&path.join(entry.unwrap().file_name()))).collect()
}

#[test]
fn the_bundled_components_were_built_from_these_sources() {
    let crates = baluster_bundled::ALL
        .iter()
        .map(|(name, _)| format!("plugins/{name}"))
        .chain(["sdk/rust".into()]);
    let roots = crates
        .flat_map(|folder| [format!("{folder}/Cargo.toml"), format!("{folder}/src")])
        .chain(["wit".into(), "plugins/people/model".into()]);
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

/// The names in a file's `use crate::…`, `use super::…` and `use self::…`, apart from re-exports.
fn imported_names(source: &str) -> Vec<&str> {
    let code = source.split("#[cfg(test)]\nmod tests {").next().unwrap();
    let imports = ["\nuse crate::", "\nuse super::", "\nuse self::"].into_iter();
    let lists = imports.flat_map(|start| code.split(start).skip(1));
    let paths = lists.flat_map(|rest| rest.split(';').next().unwrap().split(['{', '}', ',']));
    paths.filter_map(|path| path.trim().rsplit("::").next()).filter(|it| !it.is_empty()).collect()
}

fn defines(path: &Path, source: &str, name: &str) -> bool {
    let is_item = |line: &str| {
        let mut words = line.split(|c: char| !c.is_alphanumeric() && c != '_');
        let kinds = ["struct", "enum", "trait", "type", "fn", "const"];
        !line.starts_with([' ', '/'])
            && words.any(|it| kinds.contains(&it))
            && words.next() == Some(name)
    };
    path.file_stem().unwrap() == name || source.lines().any(is_item)
}

#[test]
fn no_files_of_a_crate_import_each_other_in_a_circle() {
    for folder in ["chat", "sandbox", "baluster", "http", "gateway", "registry", "console"]
        .into_iter()
        .chain(ADAPTERS)
    {
        let read = |path: PathBuf| (fs::read_to_string(root().join(&path)).unwrap(), path);
        let mut left: Vec<_> =
            files(&Path::new("host").join(folder).join("src")).into_iter().map(read).collect();
        let all = left.clone();
        // Of several definitions of one name, the nearest is meant.
        let home = |from: &Path, name: &str| {
            let shared = |path: &Path| path.iter().zip(from).take_while(|(a, b)| a == b).count();
            let homes =
                all.iter().filter(|(source, path)| path != from && defines(path, source, name));
            homes.map(|(_, path)| path).max_by_key(|path| shared(path))
        };
        while !left.is_empty() {
            let is_left = |path: &PathBuf| left.iter().any(|(_, other)| other == path);
            let bottom = left.iter().position(|(source, path)| {
                !imported_names(source).into_iter().filter_map(|name| home(path, name)).any(is_left)
            });
            let names: Vec<_> = left.iter().map(|(_, path)| path).collect();
            let bottom = bottom.unwrap_or_else(|| panic!("there is a circle among {names:#?}"));
            left.remove(bottom);
        }
    }
}
