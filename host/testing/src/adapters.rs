//! Keeps a vendor's adapter at the edge of a host's workspace.

use std::path::Path;
use std::process::Command;

use serde::Deserialize;

use crate::Failure;

const ADAPTERS: [&str; 4] =
    ["baluster-anthropic", "baluster-bedrock", "baluster-gemini", "baluster-openai"];

#[derive(Deserialize)]
struct Workspace {
    packages: Vec<Package>,
}

#[derive(Deserialize)]
struct Package {
    name: String,
    dependencies: Vec<Dependency>,
}

#[derive(Deserialize)]
struct Dependency {
    /// The crate's own name, even where it is renamed.
    name: String,
    kind: Option<String>,
}

/// Fails if a crate that is not `allowed` depends directly on a vendor's adapter, other than for its
/// tests. `folder` is any folder of the workspace, such as `env!("CARGO_MANIFEST_DIR")`.
pub fn check_adapter_users(folder: impl AsRef<Path>, allowed: &[&str]) -> Result<(), Failure> {
    let folder = folder.as_ref();
    let output = Command::new(std::env::var_os("CARGO").unwrap_or("cargo".into()))
        .args(["metadata", "--no-deps", "--offline", "--format-version", "1"])
        .current_dir(folder)
        .output()
        .map_err(|error| Failure::in_file(folder, format!("cargo cannot be run there: {error}")))?;
    let Workspace { packages } = serde_json::from_slice(&output.stdout)
        .map_err(|_| Failure::in_file(folder, String::from_utf8_lossy(&output.stderr).trim()))?;

    let unknown = allowed.iter().filter(|name| packages.iter().all(|it| it.name != **name));
    let mut problems = Vec::from_iter(
        unknown.map(|name| format!("{name} is no crate of this workspace; correct the list")),
    );
    for Package { name, dependencies } in packages.iter().filter(|it| !allowed.contains(&&*it.name))
    {
        let adapters = dependencies
            .iter()
            .filter(|it| ADAPTERS.contains(&&*it.name) && it.kind.as_deref() != Some("dev"));
        problems.extend(adapters.map(|adapter| {
            format!(
                "{name} depends on {}; have it take a baluster::Client, or add it to the list",
                adapter.name
            )
        }));
    }
    Failure::unless_empty(problems)
}
