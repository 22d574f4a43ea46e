//! A loaded plugin, and what is known about it.

use std::borrow::Cow;
use std::sync::Arc;
use std::time::Duration;

use baluster_chat::hooks::Reading;
use serde::{Deserialize, Serialize};

use crate::interface::Linked;
use crate::state::Context;
use crate::{Hook, LoadError, Options, load};

/// A configured component. It implements every trait of [`baluster_chat::hooks`]; call those in
/// [`Profile::active`].
pub struct Plugin {
    pub(crate) profile: Profile,
    pub(crate) linked: Linked,
    pub(crate) context: Arc<Context>,
}

/// What a component is, whatever its settings.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Description {
    /// The name that it gives itself.
    pub name: String,
    /// Its own version.
    pub version: String,
    /// A JSON Schema of its settings.
    pub settings_schema: String,
    /// The SHA-256 of its file, in hex.
    pub digest: String,
    /// The hooks that it exports.
    pub exported: Vec<Hook>,
    /// The interfaces that it imports.
    pub imports: Vec<String>,
}

/// What a component is with its settings.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Profile {
    /// The component.
    pub description: Description,
    /// The hooks that these settings use.
    pub active: Vec<Hook>,
    /// How it reads a stream.
    pub reading: Reading,
    /// Why each instance is configured anew, if it is.
    pub no_snapshot: Option<String>,
    /// How long it and its snapshot took to compile, or to come from the compilation cache.
    pub compile_time: Duration,
    /// How long `configure` took.
    pub configure_time: Duration,
}

impl Plugin {
    /// Compiles and configures a component on a blocking thread.
    pub async fn load(component: Cow<'static, [u8]>, options: Options) -> Result<Self, LoadError> {
        blocking(move || load::load(&component, options, true)).await
    }

    /// Like [`Self::load`], but runs `configure` even if its snapshot is cached.
    pub async fn load_afresh(
        component: Cow<'static, [u8]>,
        options: Options,
    ) -> Result<Self, LoadError> {
        blocking(move || load::load(&component, options, false)).await
    }

    /// Asks a component what it is, without configuring it.
    pub async fn describe(component: Cow<'static, [u8]>) -> Result<Description, LoadError> {
        blocking(move || load::describe(&component)).await
    }

    /// What is known about it.
    pub fn profile(&self) -> &Profile {
        &self.profile
    }
}

async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, LoadError> + Send + 'static,
) -> Result<T, LoadError> {
    tokio::task::spawn_blocking(work)
        .await
        .map_err(|error| LoadError::Invalid(error.to_string()))?
}
