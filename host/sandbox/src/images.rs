//! What each instance of a plugin starts from.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use crate::interface::Linked;

/// A snapshot, the component as it was built, or both.
///
/// A language's runtime keeps the granted folders open once it has read a file, and a snapshot
/// cannot hold such handles. Most plugins never use them again. So the snapshot is tried first, and
/// given up when a hook turns out to need them.
pub(crate) struct Images {
    first: Image,
    fallback: Option<Image>,
    has_fallen_back: AtomicBool,
}

pub(crate) struct Image {
    pub(crate) linked: Linked,
    /// Otherwise each instance has to be configured.
    pub(crate) is_snapshot: bool,
}

impl Images {
    pub(crate) fn snapshot(snapshot: Linked, fallback: Option<Linked>) -> Self {
        let fallback = fallback.map(|linked| Image { linked, is_snapshot: false });
        let first = Image { linked: snapshot, is_snapshot: true };
        Self { first, fallback, has_fallen_back: AtomicBool::new(false) }
    }

    pub(crate) fn unconfigured(linked: Linked) -> Self {
        let first = Image { linked, is_snapshot: false };
        Self { first, fallback: None, has_fallen_back: AtomicBool::new(false) }
    }

    pub(crate) fn current(&self) -> &Image {
        self.fallback.as_ref().filter(|_| self.has_fallen_back.load(Relaxed)).unwrap_or(&self.first)
    }

    /// Gives up an image whose instance the host has refused a call, and says whether another is left.
    pub(crate) fn give_up(&self, image: &Image) -> bool {
        let has_another = image.is_snapshot && self.fallback.is_some();
        self.has_fallen_back.fetch_or(has_another, Relaxed);
        has_another
    }
}
