//! A component with its proofs, and the check of them.

use oci_client::manifest::{OciDescriptor, OciImageManifest};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::cosign::Signature;
use crate::{Address, Error, PublicKey, wasm};

/// What a component must satisfy, beside any digest in its address.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Trust {
    /// The component's own digest, in hexadecimal.
    pub sha256: Option<String>,
    /// A key that has signed it.
    pub signed_by: Option<PublicKey>,
}

/// A component as a registry holds it.
#[derive(Clone, Serialize, Deserialize)]
pub struct Artifact {
    /// Byte for byte, since signatures cover its digest.
    pub(crate) manifest: String,
    pub(crate) signatures: Vec<Signature>,
    #[serde(skip)]
    pub(crate) component: Vec<u8>,
}

impl Artifact {
    /// The component.
    pub fn component(&self) -> &[u8] {
        &self.component
    }

    /// The component's digest, in hexadecimal.
    pub fn sha256(&self) -> String {
        hex::encode(Sha256::digest(&self.component))
    }

    pub(crate) fn manifest_digest(&self) -> String {
        format!("sha256:{}", hex::encode(Sha256::digest(&self.manifest)))
    }

    /// The manifest's entry for the component.
    pub(crate) fn layer(&self) -> Result<OciDescriptor, Error> {
        let manifest = serde_json::from_str::<OciImageManifest>(&self.manifest);
        match manifest.as_ref().map(|manifest| &manifest.layers[..]) {
            Ok([layer]) if layer.media_type == wasm::LAYER => Ok(layer.clone()),
            _ => Err(Error::Invalid(
                "is not a Wasm artifact; upload the plugin with `baluster plugin push`".into(),
            )),
        }
    }

    pub(crate) fn verify(self, address: &Address, trust: &Trust) -> Result<Self, Error> {
        let (digest, manifest) = (self.sha256(), self.manifest_digest());
        let is_pinned =
            |pin: &str| pin.trim().trim_start_matches("sha256:").eq_ignore_ascii_case(&digest);
        let is_signed =
            |key: &PublicKey| self.signatures.iter().any(|it| it.covers(&manifest, key));
        let problem = if self.layer()?.digest != format!("sha256:{digest}")
            || address.0.digest().is_some_and(|it| it != manifest)
        {
            "does not match its own digest, so it was damaged or changed; push it again".into()
        } else if !trust.sha256.as_deref().is_none_or(is_pinned) {
            format!(
                "does not match sha256, since its digest is {digest}; restore it, or pin that digest if you trust it"
            )
        } else if !trust.signed_by.as_ref().is_none_or(is_signed) {
            format!(
                "has no signature by that key; if you trust it, sign its digest, {manifest}, with `cosign sign --key`"
            )
        } else {
            return Ok(self);
        };
        Err(Error::Untrusted(problem))
    }
}
