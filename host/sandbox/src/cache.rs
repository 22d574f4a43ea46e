//! Keeps compilations and snapshots in the user's cache folder. Losing them costs only time, so
//! every failure here is a miss.

use std::fs;
use std::io::Write;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use sha2::{Digest, Sha256};
use wasmtime::{Cache, CacheConfig};

use crate::Profile;
use crate::context::Context;

const MAX_SNAPSHOTS: usize = 64;

static BYPASSED: AtomicBool = AtomicBool::new(false);

/// Makes this process neither read nor write the cache, so that it can time a first start. Call it
/// before any plugin is loaded.
pub fn bypass_cache() {
    BYPASSED.store(true, Relaxed);
}

fn folder(name: &str) -> Option<PathBuf> {
    if BYPASSED.load(Relaxed) {
        return None;
    }
    let chosen = std::env::var_os("BALUSTER_CACHE_DIR").filter(|path| !path.is_empty());
    let root = chosen
        .map(PathBuf::from)
        .or_else(|| Some(directories_next::BaseDirs::new()?.cache_dir().join("baluster")))?;
    std::path::absolute(root.join(name)).ok()
}

pub(crate) fn compilations() -> Option<Cache> {
    let mut config = CacheConfig::new();
    // Recompressing a popular entry would take seconds of a processor that serves calls.
    config
        .with_directory(folder("compiled")?)
        .with_optimized_compression_usage_counter_threshold(u64::MAX);
    Cache::new(config).ok()
}

/// The file for one component with one set of settings: a line of JSON, then the snapshot.
pub(crate) struct Entry(PathBuf);

impl Entry {
    /// None if configuring may read files, which can change.
    pub(crate) fn locate(digest: &str, context: &Context) -> Option<Self> {
        let Context { options, settings, .. } = context;
        let key = format!("{} {digest} {} {settings}", env!("CARGO_PKG_VERSION"), options.memory);
        options
            .read
            .is_empty()
            .then_some(Self(folder("snapshots")?.join(hex::encode(Sha256::digest(key)))))
    }

    pub(crate) fn read(&self) -> Option<(Profile, Vec<u8>)> {
        let mut bytes = fs::read(&self.0).ok()?;
        let end = bytes.iter().position(|byte| *byte == b'\n')?;
        let profile = serde_json::from_slice(&bytes[..end]).ok()?;
        bytes.drain(..=end);
        Some((profile, bytes))
    }

    pub(crate) fn write(&self, profile: &Profile, snapshot: &[u8]) -> Option<()> {
        let folder = self.0.parent()?;
        fs::create_dir_all(folder).ok()?;
        let mut file = tempfile::NamedTempFile::new_in(folder).ok()?;
        file.write_all(&[&serde_json::to_vec(profile).ok()?[..], b"\n", snapshot].concat()).ok()?;
        file.as_file().sync_data().ok()?;
        file.persist(&self.0).ok()?;

        let dated =
            |entry: fs::DirEntry| Some((entry.metadata().ok()?.modified().ok()?, entry.path()));
        let mut entries: Vec<_> = fs::read_dir(folder).ok()?.flatten().filter_map(dated).collect();
        entries.sort();
        entries
            .iter()
            .rev()
            .skip(MAX_SNAPSHOTS)
            .try_for_each(|(_, path)| fs::remove_file(path))
            .ok()
    }
}
