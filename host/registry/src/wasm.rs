//! The layout of a Wasm artifact, as the CNCF's Wasm working group specifies it.

use oci_client::client::{Config, ImageLayer};
use oci_client::manifest::{OCI_IMAGE_MEDIA_TYPE, OciImageManifest};

pub(crate) const LAYER: &str = "application/wasm";
const CONFIG: &str = "application/vnd.wasm.config.v0+json";

/// The interfaces of a component, by which registries index it.
#[derive(Debug, serde::Serialize)]
pub struct Interfaces {
    /// Those that it exports.
    pub exports: Vec<String>,
    /// Those that it imports.
    pub imports: Vec<String>,
}

pub(crate) fn parts(
    component: Vec<u8>,
    interfaces: &Interfaces,
) -> ([ImageLayer; 1], Config, OciImageManifest) {
    let layers = [ImageLayer::new(component, LAYER.into(), None)];
    let config = serde_json::json!({
        // With the real time in it, each push of one file would need a new signature.
        "created": "1970-01-01T00:00:00Z",
        "architecture": "wasm",
        "os": "wasip2",
        "layerDigests": [layers[0].sha256_digest()],
        "component": interfaces,
    });
    let config = Config::new(config.to_string().into_bytes(), CONFIG.into(), None);
    let mut manifest = OciImageManifest::build(&layers, &config, None);
    manifest.media_type = Some(OCI_IMAGE_MEDIA_TYPE.into());
    (layers, config, manifest)
}
