//! Plugins in OCI registries, in the CNCF's layout for Wasm.
//!
//! Neither a registry nor the copy on disk is trusted. Both give an [`Artifact`], and one function
//! checks that against a [`Trust`]. Logins come from Docker's `config.json`.

mod address;
mod artifact;
mod client;
mod cosign;
mod error;
mod kept;
mod wasm;

use std::path::Path;

pub use address::Address;
pub use artifact::{Artifact, Trust};
pub use cosign::PublicKey;
pub use error::Error;
pub use wasm::Interfaces;

use crate::client::Registry;
use crate::kept::Kept;

impl Address {
    /// Uploads a component.
    pub async fn push(
        &self,
        component: Vec<u8>,
        interfaces: &Interfaces,
    ) -> Result<Artifact, Error> {
        Registry::open(self).await?.push(component, interfaces).await
    }

    /// Downloads a component, and checks it.
    pub async fn pull(&self, trust: &Trust) -> Result<Artifact, Error> {
        let artifact = Registry::open(self).await?.pull(trust.signed_by.is_some(), None).await?;
        artifact.verify(self, trust)
    }

    /// Like [`Self::pull`], with a copy kept in `folder`. A pinned component that is kept needs no
    /// registry. A signed tag is looked up again, and the copy serves while that fails.
    pub async fn pull_and_keep(
        &self,
        trust: &Trust,
        folder: Option<&Path>,
    ) -> Result<Artifact, Error> {
        let place = folder.map(|folder| Kept::locate(folder, self, trust));
        let kept = match &place {
            Some(place) => {
                place.read().await.and_then(|artifact| artifact.verify(self, trust).ok())
            }
            None => None,
        };
        let is_pinned = self.is_pinned() || trust.sha256.is_some();
        let kept = match kept {
            Some(kept) if is_pinned => return Ok(kept),
            other => other,
        };
        let pulled = async {
            Registry::open(self).await?.pull(trust.signed_by.is_some(), kept.as_ref()).await
        };
        let artifact = match (pulled.await, kept) {
            (Ok(artifact), _) => artifact.verify(self, trust)?,
            (Err(error @ Error::Unavailable(_)), Some(kept)) => {
                tracing::warn!(component = %self, %error, "the kept copy of a plugin is used");
                return Ok(kept);
            }
            (Err(error), _) => return Err(error),
        };
        if let Some(place) = place
            && let Err(error) = place.write(&artifact).await
        {
            tracing::warn!(component = %self, %error, "a plugin cannot be kept, so each start needs its registry; set BALUSTER_CACHE_DIR to a folder that can be written");
        }
        Ok(artifact)
    }

    /// The address that names just this artifact, as `cosign sign` wants it.
    #[must_use]
    pub fn pinned_to(&self, artifact: &Artifact) -> Self {
        Self(self.0.clone_with_digest(artifact.manifest_digest()))
    }
}
