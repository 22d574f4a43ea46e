//! What an adapter implements, and what the pipeline's stages pass to each other.
//!
//! A call stays in its API's own JSON from the caller to the provider. A [`Codec`] does not convert
//! it, but points into it, so whatever the codec does not know passes unchanged.

mod codec;
mod frame;
mod limits;
mod service;
mod slots;

pub use codec::{Codec, Dialect, Facts, ModelCall, ToolFilter, offer};
pub use frame::{Channel, Delta, Frame, FrameNotes, NamedCall, Scope, words};
pub use limits::{OutputCap, check_shape, refuse_server_state, remove_fields};
pub use service::{Body, Call, Frames, Provider, ProviderConfig, ProviderFactory, Reply, Service};
pub use slots::{Place, Slot, Slots};

pub use crate::native::{ClientProvider, Native};
