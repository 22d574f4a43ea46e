//! A call on its way to a provider, and the provider that an adapter puts at the end.
//!
//! [`api`](crate::api) has the rest of an adapter: how to read its API's documents.

mod any_api;
mod as_codec;
mod codec;
mod headers;
mod lease;
mod service;
mod slots;

pub use any_api::AnyApi;
pub use codec::{Codec, Dialect, Embedder};
pub use headers::{LOGIN_HEADERS, is_reserved_header};
pub use lease::{Buffers, Lease, Purpose};
pub use service::{Body, Call, Frames, Provider, ProviderConfig, ProviderFactory, Reply, Service};
pub use slots::{Channel, Delta, FrameNotes, Place, Slot, Slots};

pub use crate::api::{
    Facts, Frame, ModelCall, NamedCall, OutputCap, Scope, ToolFilter, check_shape, offer,
    refuse_server_state, remove_fields, words,
};
pub use crate::native::{ClientProvider, Native};
