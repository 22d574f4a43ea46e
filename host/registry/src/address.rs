//! Where a plugin is.

use std::fmt;
use std::str::FromStr;

use oci_client::Reference;
use url::{Host, Url};

use crate::Error;

/// `oci://HOST/NAME`, with `:TAG`, `@sha256:DIGEST` or both.
#[derive(Clone, Debug)]
pub struct Address(pub(crate) Reference);

impl FromStr for Address {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let rest =
            text.trim().split_once("://").filter(|(scheme, _)| scheme.eq_ignore_ascii_case("oci"));
        let reference = rest.and_then(|(_, rest)| {
            let (host, _) = rest.split_once('/')?;
            // The parser would send a name with no host to Docker Hub.
            rest.parse()
                .ok()
                .filter(|it: &Reference| it.registry() == host || host == "index.docker.io")
        });
        reference.map(Self).ok_or_else(|| {
            Error::Invalid(
                "is not like oci://registry.example/guards/badge:1.2, with the name in lower case"
                    .into(),
            )
        })
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "oci://{}", self.0)
    }
}

impl Address {
    /// The last part of the repository's name.
    pub fn name(&self) -> &str {
        self.0.repository().rsplit('/').next().unwrap_or_default()
    }

    /// Whether it holds a digest.
    pub fn is_pinned(&self) -> bool {
        self.0.digest().is_some()
    }

    pub(crate) fn is_loopback(&self) -> bool {
        Url::parse(&format!("http://{}", self.0.registry())).is_ok_and(|url| match url.host() {
            Some(Host::Domain(name)) => name == "localhost",
            Some(Host::Ipv4(ip)) => ip.is_loopback(),
            Some(Host::Ipv6(ip)) => ip.is_loopback(),
            None => false,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_address_names_its_host_and_only_loopback_is_plain() {
        let is_loopback = |text: &str| text.parse::<Address>().ok().map(|it| it.is_loopback());
        assert_eq!(is_loopback("OCI://127.0.0.1:5000/badge:1"), Some(true));
        assert_eq!(is_loopback("oci://localhost/guards/badge"), Some(true));
        assert_eq!(is_loopback("oci://127.0.0.1.registry.example/badge:1"), Some(false));
        for text in [
            "oci://badge:1",
            "oci://guards/badge:1",
            "registry.example/badge",
            "oci://registry.example/Badge",
        ] {
            assert_eq!(is_loopback(text), None, "{text}");
        }
    }
}
