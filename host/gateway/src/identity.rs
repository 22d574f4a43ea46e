//! Tells a caller's key for Baluster from its own login at a provider.

use std::sync::Arc;

use baluster::{Baluster, Caller, Error};
use baluster_chat::wire::LOGIN_HEADERS;
use http::header::{Entry, HeaderMap, HeaderValue};
use http::request::Parts;

pub(crate) struct Identity {
    pub(crate) caller: Option<Arc<Caller>>,
    /// Its key came in `x-baluster-key`, or it needs none.
    pub(crate) has_own_header: bool,
    /// The credentials that are no key of Baluster's.
    pub(crate) login: HeaderMap,
}

impl Identity {
    /// Takes every credential out of a request's headers.
    pub(crate) fn take(baluster: &Baluster, head: &mut Parts) -> Result<Self, Error> {
        let own = head.headers.remove("x-baluster-key");
        let mut caller = baluster.authenticate(own.as_ref().and_then(key_in));
        let (has_own_header, mut login) = (caller.is_ok(), HeaderMap::new());
        for name in LOGIN_HEADERS {
            let Entry::Occupied(entry) = head.headers.entry(name) else { continue };
            for mut value in entry.remove_entry_mult().1 {
                if let Ok(Some(found)) = baluster.authenticate(key_in(&value)) {
                    caller = caller.or(Ok(Some(found)));
                } else {
                    value.set_sensitive(true);
                    login.append(name, value);
                }
            }
        }
        let caller = caller.or_else(|_| {
            let mut query =
                url::form_urlencoded::parse(head.uri.query().unwrap_or_default().as_bytes());
            baluster
                .authenticate(query.find(|(name, _)| name == "key").map(|(_, key)| key).as_deref())
        })?;
        Ok(Self { caller, has_own_header, login })
    }
}

fn key_in(value: &HeaderValue) -> Option<&str> {
    let text = value.to_str().ok()?;
    let bearer = text.split_once(' ').filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"));
    Some(bearer.map_or(text, |(_, key)| key.trim()))
}
