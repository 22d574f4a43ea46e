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
