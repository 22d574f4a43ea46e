//! Unpacks a compressed body, within the same limits as a plain one.

use std::io::{self, Read};

use baluster::Error;
use baluster_chat::wire::{Lease, Purpose};
use http::HeaderMap;
use http::header::CONTENT_ENCODING;

/// So much is unpacked before the limits are looked at again.
const STEP: usize = 256 << 10;

#[derive(Clone, Copy)]
pub(crate) enum Encoding {
    Gzip,
    Zstd,
}

impl Encoding {
    /// Gives none for a plain body.
    pub(crate) fn of(headers: &HeaderMap) -> Result<Option<Self>, Error> {
        let names = headers
            .get_all(CONTENT_ENCODING)
            .iter()
            .map(|name| name.as_bytes().to_ascii_lowercase());
        match &names.collect::<Vec<_>>().join(&b',')[..] {
            b"" | b"identity" => Ok(None),
            b"gzip" | b"x-gzip" => Ok(Some(Self::Gzip)),
            b"zstd" => Ok(Some(Self::Zstd)),
            _ => Err(Error::InvalidRequest("the request's content-encoding is not supported; send it plain, or as gzip or zstd".into())),
        }
    }

    /// This blocks. It stops soon after `limit` bytes, and leaves the refusal to its caller.
    pub(crate) fn unpack(
        self,
        packed: &[u8],
        limit: usize,
        lease: &Lease,
    ) -> Result<Vec<u8>, Error> {
        let broken = |error: io::Error| {
            Error::InvalidRequest(format!(
                "the request's body does not unpack as its content-encoding says: {error}"
            ))
        };
        let mut reader: Box<dyn Read> = match self {
            Self::Gzip => Box::new(flate2::bufread::MultiGzDecoder::new(packed)),
            Self::Zstd => Box::new(zstd::Decoder::with_buffer(packed).map_err(broken)?),
        };
        let mut plain = Vec::new();
        while plain.len() <= limit
            && (&mut reader).take(STEP as u64).read_to_end(&mut plain).map_err(broken)? > 0
        {
            // The decoder's window holds up to one more copy.
            lease.resize(packed.len() + Lease::COPIES * plain.len(), Purpose::Request)?;
        }
        Ok(plain)
    }
}
