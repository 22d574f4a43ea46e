//! Checks the signatures that `cosign sign --key` makes. No transparency log is asked.

use std::str::FromStr;

use aws_lc_rs::signature::{ECDSA_P256_SHA256_ASN1, ParsedPublicKey};
use base64::prelude::{BASE64_STANDARD, Engine};
use rustls_pki_types::SubjectPublicKeyInfoDer;
use rustls_pki_types::pem::PemObject;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::Error;

const STATEMENT: &str = "application/vnd.in-toto+json";
/// Other statements by the same key, such as a scan's report, do not approve their subject.
const APPROVAL: &str = "https://sigstore.dev/cosign/sign/v1";

/// The content of a `cosign.pub`.
#[derive(Clone, Debug)]
pub struct PublicKey(ParsedPublicKey);

impl FromStr for PublicKey {
    type Err = Error;

    fn from_str(pem: &str) -> Result<Self, Error> {
        let der =
            SubjectPublicKeyInfoDer::from_pem_slice(pem.trim_start_matches('\u{feff}').as_bytes());
        let key = der.ok().and_then(|der| ParsedPublicKey::new(&ECDSA_P256_SHA256_ASN1, der).ok());
        key.map(Self).ok_or_else(|| {
            Error::Invalid("is not a P-256 public key in PEM; use the cosign.pub of `cosign generate-key-pair`".into())
        })
    }
}

impl PublicKey {
    fn has_signed(&self, message: &[u8], base64: &str) -> bool {
        BASE64_STANDARD
            .decode(base64)
            .is_ok_and(|signature| self.0.verify_sig(message, &signature).is_ok())
    }
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Signature {
    /// As cosign 2 stores it, under the tag `sha256-DIGEST.sig`.
    Simple { payload: String, signature: String },
    /// A Sigstore bundle, as cosign 3 attaches it.
    Bundle(String),
}

impl Signature {
    pub(crate) fn covers(&self, manifest_digest: &str, key: &PublicKey) -> bool {
        match self {
            Self::Simple { payload, signature } => {
                let claim = &serde_json::from_str::<Value>(payload).unwrap_or_default()["critical"];
                key.has_signed(payload.as_bytes(), signature)
                    && claim["image"]["docker-manifest-digest"] == manifest_digest
            }
            Self::Bundle(bundle) => signed_statement(bundle, key).is_some_and(|statement| {
                let mut subjects = statement["subject"].as_array().into_iter().flatten();
                let digest = manifest_digest.trim_start_matches("sha256:");
                statement["predicateType"] == APPROVAL
                    && subjects.any(|it| it["digest"]["sha256"] == digest)
            }),
        }
    }
}

fn signed_statement(bundle: &str, key: &PublicKey) -> Option<Value> {
    let envelope = &serde_json::from_str::<Value>(bundle).ok()?["dsseEnvelope"];
    let payload = BASE64_STANDARD.decode(envelope["payload"].as_str()?).ok()?;
    // DSSE signs the payload together with its type.
    let mut message =
        format!("DSSEv1 {} {STATEMENT} {} ", STATEMENT.len(), payload.len()).into_bytes();
    message.extend(&payload);
    let mut signatures =
        envelope["signatures"].as_array()?.iter().filter_map(|it| it["sig"].as_str());
    signatures
        .any(|it| key.has_signed(&message, it))
        .then(|| serde_json::from_slice(&payload).ok())?
}
