//! Baluster's own API. It lets a host's own [`Client`](crate::Client) stand behind the same stages
//! as a vendor.

mod codec;
mod provider;

pub use codec::Native;
pub use provider::ClientProvider;
