//! `baluster plugin push` and `baluster plugin pull`.

use std::fs;
use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, anyhow, bail};
use baluster_guard::loading::announced;
use baluster_registry::{Address, Artifact, Interfaces, PublicKey, Trust};
use baluster_sandbox::Plugin;

use super::subject::Subject;

#[derive(clap::Args)]
pub(crate) struct Push {
    /// The component, or bundled:NAME
    file: String,
    /// Where to put it, as oci://HOST/NAME:TAG
    address: Address,
}

#[derive(clap::Args)]
pub(crate) struct Pull {
    /// Where it is, as oci://HOST/NAME:TAG
    address: Address,
    /// The file to write [default: NAME.wasm]
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Refuse a component with any other digest
    #[arg(long, value_name = "DIGEST")]
    sha256: Option<String>,
    /// Refuse a component that this cosign public key has not signed
    #[arg(long, value_name = "FILE")]
    signed_by: Option<PathBuf>,
}

pub(super) async fn push(Push { file, address }: &Push) -> anyhow::Result<ExitCode> {
    let bytes = Subject::find(file)?.bytes;
    let described = announced(file, Plugin::describe(bytes.clone())).await;
    let described = described.map_err(|error| anyhow!("{file}: {error}"))?;
    let names = described.exported.iter().map(|hook| hook.as_str()).chain(["lifecycle"]);
    let exports = names.map(|name| format!("baluster:plugin/{name}@{}", described.interface));
    let interfaces = Interfaces { exports: exports.collect(), imports: described.imports };
    let artifact = address
        .push(bytes.into(), &interfaces)
        .await
        .map_err(|error| anyhow!("{address} {error}"))?;
    report(address, &artifact)
}

pub(super) async fn pull(
    Pull { address, output, sha256, signed_by }: Pull,
) -> anyhow::Result<ExitCode> {
    let mut trust = Trust::default();
    trust.sha256 = sha256;
    if let Some(path) = signed_by {
        let shown = path.display();
        let text = fs::read_to_string(&path).with_context(|| format!("{shown} cannot be read"))?;
        trust.signed_by =
            Some(text.parse::<PublicKey>().map_err(|error| anyhow!("{shown} {error}"))?);
    }
    let artifact = address.pull(&trust).await.map_err(|error| anyhow!("{address} {error}"))?;
    let path = output.clone().unwrap_or_else(|| format!("{}.wasm", address.name()).into());
    let shown = path.display();
    if output.is_none() && fs::read(&path).is_ok_and(|old| old != artifact.component()) {
        bail!("{shown} holds another component; to replace it, pass --output {shown}");
    }
    fs::write(&path, artifact.component()).with_context(|| format!("{shown} cannot be written"))?;
    writeln!(io::stdout(), "file       {shown}")?;
    report(&address, &artifact)
}

fn report(address: &Address, artifact: &Artifact) -> anyhow::Result<ExitCode> {
    writeln!(
        io::stdout(),
        "address    {}\nsha256     {}",
        address.pinned_to(artifact),
        artifact.sha256()
    )?;
    Ok(ExitCode::SUCCESS)
}
