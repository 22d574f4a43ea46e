//! Talks to a registry.

use std::time::Duration;

use docker_credential::DockerCredential;
use futures_util::TryStreamExt;
use oci_client::client::{ClientConfig, ClientProtocol};
use oci_client::errors::{OciDistributionError, OciErrorCode};
use oci_client::manifest::{IMAGE_MANIFEST_MEDIA_TYPE, OCI_IMAGE_MEDIA_TYPE, OciDescriptor};
use oci_client::secrets::RegistryAuth;
use oci_client::{Client, Reference};

use crate::cosign::Signature;
use crate::{Address, Artifact, Error, Interfaces, wasm};

const MAX_COMPONENT: usize = 256 << 20;
const MAX_SIGNATURE: usize = 1 << 20;
/// Of each form.
const MAX_SIGNATURES: usize = 32;
/// For a connection, and then for each read.
const PATIENCE: Duration = Duration::from_secs(10);
/// A registry that trickles must not hold a start or a reload for ever.
const DEADLINE: Duration = Duration::from_secs(300);

pub(crate) struct Registry<'a> {
    client: Client,
    reference: &'a Reference,
    login: RegistryAuth,
}

impl<'a> Registry<'a> {
    pub(crate) async fn open(address: &'a Address) -> Result<Self, Error> {
        let config = ClientConfig {
            protocol: if address.is_loopback() {
                ClientProtocol::Http
            } else {
                ClientProtocol::Https
            },
            connect_timeout: Some(PATIENCE),
            read_timeout: Some(PATIENCE),
            // Google's Artifact Registry takes a blob only in one piece.
            use_monolithic_push: true,
            ..ClientConfig::default()
        };
        let client = Client::try_from(config).map_err(explain)?;
        Ok(Self { client, reference: &address.0, login: login(address.0.registry()).await })
    }

    pub(crate) async fn push(
        &self,
        component: Vec<u8>,
        interfaces: &Interfaces,
    ) -> Result<Artifact, Error> {
        let (layers, config, manifest) = wasm::parts(component.clone(), interfaces);
        let pushed = self.client.push(self.reference, &layers, config, &self.login, Some(manifest));
        pushed.await.map_err(explain)?;
        // The digest that this gives will be signed, so it must be of what was pushed.
        let artifact = Artifact { component, ..self.manifest().await? };
        artifact.verify(&Address(self.reference.clone()), &crate::Trust::default())
    }

    /// Nothing is verified yet. What is `known` already is not downloaded again.
    pub(crate) async fn pull(
        &self,
        with_signatures: bool,
        known: Option<&Artifact>,
    ) -> Result<Artifact, Error> {
        let pull = async {
            let mut artifact = self.manifest().await?;
            if let Some(known) = known.filter(|known| known.manifest == artifact.manifest) {
                return Ok(known.clone());
            }
            artifact.component = self.blob(&artifact.layer()?, MAX_COMPONENT).await?;
            if with_signatures {
                let digest = artifact.manifest_digest();
                artifact.signatures = self.simple_signatures(&digest).await?;
                artifact.signatures.extend(self.bundles(digest).await?);
            }
            Ok(artifact)
        };
        let late = |_| {
            Error::Unavailable(format!(
                "did not arrive in {} seconds; try again",
                DEADLINE.as_secs()
            ))
        };
        tokio::time::timeout(DEADLINE, pull).await.map_err(late)?
    }

    async fn manifest(&self) -> Result<Artifact, Error> {
        let accepted = [OCI_IMAGE_MEDIA_TYPE, IMAGE_MANIFEST_MEDIA_TYPE];
        let (bytes, _) = self
            .client
            .pull_manifest_raw(self.reference, &self.login, &accepted)
            .await
            .map_err(explain)?;
        Ok(Artifact { manifest: text(&bytes), signatures: Vec::new(), component: Vec::new() })
    }

    async fn blob(&self, layer: &OciDescriptor, limit: usize) -> Result<Vec<u8>, Error> {
        // By its digest alone: an unverified manifest may list other URLs for it.
        let stream = self.client.pull_blob_stream(self.reference, layer.digest.as_str()).await;
        let (mut stream, mut bytes) = (stream.map_err(explain)?, Vec::new());
        let broken = |error| {
            Error::Untrusted(format!(
                "arrived damaged or in part ({error}); try again, or push it again"
            ))
        };
        while let Some(more) = stream.try_next().await.map_err(broken)? {
            if bytes.len() + more.len() > limit {
                return Err(Error::Invalid(format!(
                    "has a part of more than {limit} bytes; push a smaller one"
                )));
            }
            bytes.extend(more);
        }
        Ok(bytes)
    }

    /// The layers of a manifest that need not exist.
    async fn layers(&self, reference: &Reference) -> Result<Vec<OciDescriptor>, Error> {
        match self.client.pull_image_manifest(reference, &self.login).await {
            Ok((manifest, _)) => Ok(manifest.layers),
            Err(error) if is_missing(&error) => Ok(Vec::new()),
            Err(error) => Err(explain(error)),
        }
    }

    async fn simple_signatures(&self, digest: &str) -> Result<Vec<Signature>, Error> {
        let tag = format!("{}.sig", digest.replace(':', "-"));
        let place = Reference::with_tag(
            self.reference.registry().into(),
            self.reference.repository().into(),
            tag,
        );
        let mut found = Vec::new();
        for layer in self.layers(&place).await?.iter().rev().take(MAX_SIGNATURES) {
            if let Some(signature) = layer
                .annotations
                .as_ref()
                .and_then(|it| it.get("dev.cosignproject.cosign/signature"))
            {
                let payload = text(&self.blob(layer, MAX_SIGNATURE).await?);
                found.push(Signature::Simple { payload, signature: signature.clone() });
            }
        }
        Ok(found)
    }

    async fn bundles(&self, digest: String) -> Result<Vec<Signature>, Error> {
        // Cosign lists a bundle under another artifact type than its own, so none is asked for.
        let referrers = self
            .client
            .pull_referrers(&self.reference.clone_with_digest(digest), None)
            .await
            .map_err(explain)?;
        let mut found = Vec::new();
        for entry in referrers.manifests.into_iter().rev().take(MAX_SIGNATURES) {
            let layers = self.layers(&self.reference.clone_with_digest(entry.digest)).await?;
            let is_bundle = |it: &&OciDescriptor| {
                it.media_type.starts_with("application/vnd.dev.sigstore.bundle")
                    && it.size <= MAX_SIGNATURE as i64
            };
            if let Some(layer) = layers.iter().find(is_bundle) {
                found.push(Signature::Bundle(text(&self.blob(layer, MAX_SIGNATURE).await?)));
            }
        }
        Ok(found)
    }
}

fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}

/// It may run a credential helper. Without a login, a public plugin can still be pulled.
async fn login(registry: &str) -> RegistryAuth {
    let server =
        if registry == "docker.io" { "https://index.docker.io/v1/" } else { registry }.to_owned();
    match tokio::task::spawn_blocking(move || docker_credential::get_credential(&server)).await {
        Ok(Ok(DockerCredential::UsernamePassword(name, password))) => {
            RegistryAuth::Basic(name, password)
        }
        _ => RegistryAuth::Anonymous,
    }
}

fn is_missing(error: &OciDistributionError) -> bool {
    use OciErrorCode::{ManifestUnknown, NameUnknown, NotFound};
    match error {
        OciDistributionError::RegistryError { envelope, .. } => envelope
            .errors
            .iter()
            .any(|it| matches!(it.code, ManifestUnknown | NameUnknown | NotFound)),
        OciDistributionError::ImageManifestNotFoundError(_)
        | OciDistributionError::ServerError { code: 404, .. } => true,
        _ => false,
    }
}

fn explain(error: OciDistributionError) -> Error {
    use OciDistributionError::{
        AuthenticationFailure, DigestError, RequestError, ServerError, UnauthorizedError,
    };
    Error::Unavailable(match error {
        DigestError(error) => return Error::Untrusted(format!("was damaged or changed ({error}); push it again")),
        _ if is_missing(&error) => "is not in its registry; check its name and tag".into(),
        AuthenticationFailure(_) | UnauthorizedError { .. } | ServerError { code: 401 | 403, .. } => {
            "needs a login that Docker's config.json does not give; run `docker login` with a name and a password or token".into()
        }
        RequestError(error) => {
            let causes = std::iter::successors(Some(&error as &dyn std::error::Error), |it| it.source());
            format!("cannot be reached: {}; check that its registry is up", causes.last().unwrap_or(&error))
        }
        other => format!("was refused by its registry: {:.300}", other.to_string().replace(char::is_control, " ")),
    })
}
