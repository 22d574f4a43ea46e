//! The copy on disk: a line of JSON, then the component. It is verified like a download.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::{Address, Artifact, Trust};

/// The version of the file's layout.
const FORMAT: u32 = 1;

#[derive(Serialize, Deserialize)]
struct Head<A> {
    format: u32,
    artifact: A,
}

pub(crate) struct Kept(PathBuf);

impl Kept {
    /// Each pin has a file of its own, so that going back to an earlier one needs no registry.
    pub(crate) fn locate(folder: &Path, address: &Address, trust: &Trust) -> Self {
        let pin = trust.sha256.as_deref().unwrap_or_default().trim().to_ascii_lowercase();
        Self(folder.join(hex::encode(Sha256::digest(format!("{address} {pin}")))))
    }

    pub(crate) async fn read(&self) -> Option<Artifact> {
        let mut line = tokio::fs::read(&self.0).await.ok()?;
        let component = line.split_off(line.iter().position(|byte| *byte == b'\n')? + 1);
        let head: Head<Artifact> = serde_json::from_slice(&line).ok()?;
        (head.format == FORMAT).then_some(Artifact { component, ..head.artifact })
    }

    pub(crate) async fn write(self, artifact: &Artifact) -> io::Result<()> {
        let line = serde_json::to_vec(&Head { format: FORMAT, artifact })?;
        let content = [&line[..], b"\n", &artifact.component].concat();
        let write = move || {
            let folder = self.0.parent().unwrap_or(&self.0);
            std::fs::create_dir_all(folder)?;
            let mut file = tempfile::NamedTempFile::new_in(folder)?;
            file.write_all(&content)?;
            file.persist(&self.0)?.sync_all()
        };
        tokio::task::spawn_blocking(write).await?
    }
}
