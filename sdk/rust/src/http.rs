//! Calls an origin in the plugin's `http` grant. The host adds the key and keeps the deadline.

/// A whole response.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Response {
    /// Its status. An error status is a response too.
    pub status: u16,
    /// Its body.
    pub body: String,
}

/// Sends a request from a hook, and waits. An error says why there is no response.
pub fn send(
    method: &str,
    url: &str,
    headers: &[(&str, &str)],
    body: &str,
) -> Result<Response, String> {
    crate::host::send(method, url, headers, body).map(|(status, body)| Response { status, body })
}
