//! The Responses API.

mod answer;
mod codec;
mod replay;
mod request;
mod stream;
mod tables;

pub use codec::Responses;
