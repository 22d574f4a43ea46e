//! Keeps snapshots in the user's cache folder. Losing them costs only time, so every failure here
//! is a miss, and so is any damage.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use sha2::{Digest, Sha256};

use crate::Profile;
use crate::context::Context;

/// The version of an entry's layout.
const FORMAT: u32 = 3;
const MAX_SNAPSHOTS: usize = 64;

static BYPASSED: AtomicBool = AtomicBool::new(false);

/// Makes this process neither read nor write the cache, so that it can time a first start. Call it
/// before any plugin is loaded.
pub fn bypass_cache() {
    BYPASSED.store(true, Relaxed);
}

/// A folder in the cache that only this user can enter, unless there is no cache.
pub fn folder(name: &str) -> Option<PathBuf> {
    if BYPASSED.load(Relaxed) {
        return None;
    }
    let chosen = std::env::var_os("BALUSTER_CACHE_DIR").filter(|path| !path.is_empty());
    let root = chosen
        .map(PathBuf::from)
        .or_else(|| Some(directories_next::BaseDirs::new()?.cache_dir().join("baluster")))?;
    let folder = std::path::absolute(root.join(name)).ok()?;
    match make_private(&folder) {
        // Nothing new can be exposed there, and what was built into an image is still of use.
        Err(error) if error.kind() == io::ErrorKind::ReadOnlyFilesystem => Some(folder),
        result => result.ok().map(|()| folder),
    }
}

/// Makes a folder, or closes one that is open. Entries hold plugins' settings and files.
#[cfg(unix)]
pub(crate) fn make_private(folder: &Path) -> io::Result<()> {
    use std::os::unix::fs::{DirBuilderExt, PermissionsExt};

    fs::DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
    fs::set_permissions(folder, fs::Permissions::from_mode(0o700))
}

/// A user's cache folder is private already.
#[cfg(not(unix))]
pub(crate) fn make_private(folder: &Path) -> io::Result<()> {
    fs::create_dir_all(folder)
}

/// The file for one component with one set of settings: a checksum, a line of JSON, and the snapshot.
pub(crate) struct Entry {
    path: PathBuf,
    key: String,
}

impl Entry {
    /// None if configuring may read files, which can change.
    pub(crate) fn locate(digest: &str, context: &Context) -> Option<Self> {
        let Context { options, settings, .. } = context;
        let key = format!(
            "{FORMAT} {} {digest} {} {settings}",
            env!("CARGO_PKG_VERSION"),
            options.memory
        );
        let path = folder("snapshots")?.join(hex::encode(Sha256::digest(&key)));
        options.read.is_empty().then_some(Self { path, key })
    }

    /// It covers the key too, so that one entry cannot stand in for another.
    fn checksum(&self, content: &[u8]) -> [u8; 32] {
        Sha256::new_with_prefix(&self.key).chain_update(content).finalize().into()
    }

    pub(crate) fn read(&self) -> Option<(Profile, Vec<u8>)> {
        let mut bytes = fs::read(&self.path).ok()?;
        let (checksum, content) = bytes.split_first_chunk()?;
        if *checksum != self.checksum(content) {
            return None;
        }
        let line = content.split(|byte| *byte == b'\n').next()?;
        let profile = serde_json::from_slice(line).ok()?;
        bytes.drain(..=checksum.len() + line.len());
        Some((profile, bytes))
    }

    pub(crate) fn write(&self, profile: &Profile, snapshot: &[u8]) -> Option<()> {
        let folder = self.path.parent()?;
        let mut file = tempfile::NamedTempFile::new_in(folder).ok()?;
        let content = [&serde_json::to_vec(profile).ok()?[..], b"\n", snapshot].concat();
        file.write_all(&self.checksum(&content)).and_then(|()| file.write_all(&content)).ok()?;
        file.persist(&self.path).ok()?;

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
