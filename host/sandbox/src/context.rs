//! What every instance of one plugin shares.

use crate::options::Options;

pub(crate) struct Context {
    pub(crate) options: Options,
    /// The settings as JSON.
    pub(crate) settings: String,
    /// Present with an `http` grant.
    pub(crate) client: Option<reqwest::Client>,
}
