//! A loaded plugin.

use std::borrow::Cow;
use std::sync::Arc;

use crate::context::Context;
use crate::error::LoadError;
use crate::images::Images;
use crate::load;
use crate::options::Options;
use crate::profile::{Description, Profile};
use crate::trigger::Trigger;

/// A configured component. It implements every trait of [`baluster_chat::hooks`]; call those in
/// [`Profile::active`].
pub struct Plugin {
    pub(crate) profile: Profile,
    pub(crate) images: Images,
    pub(crate) context: Arc<Context>,
    pub(crate) trigger: Option<Trigger>,
}

impl Plugin {
    /// Compiles and configures a component on a blocking thread.
    pub async fn load(component: Cow<'static, [u8]>, options: Options) -> Result<Self, LoadError> {
        blocking(move || Self::from_bytes(&component, options, true)).await
    }

    /// Like [`Self::load`], but runs `configure` even if its snapshot is cached.
    pub async fn load_afresh(
        component: Cow<'static, [u8]>,
        options: Options,
    ) -> Result<Self, LoadError> {
        blocking(move || Self::from_bytes(&component, options, false)).await
    }

    fn from_bytes(component: &[u8], options: Options, use_cache: bool) -> Result<Self, LoadError> {
        let (profile, images, context) = load::load(component, options, use_cache)?;
        let trigger = profile.declared.trigger.as_deref().map(Trigger::new).transpose()?;
        Ok(Self { profile, images, context, trigger })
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
