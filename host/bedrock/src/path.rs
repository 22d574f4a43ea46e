//! The two paths, which name the model and the streaming.

use baluster_chat::api::Target;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};

/// An ARN's `:` and `/` are among these.
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

/// Reads `/model/NAME/converse` or `/model/NAME/converse-stream`.
pub fn parse_path(path: &str) -> Option<Target> {
    let (name, action) = path.strip_prefix("/model/")?.rsplit_once('/')?;
    let mut target = Target::default();
    target.model = Some(percent_decode_str(name).decode_utf8().ok()?.into());
    target.stream = action == "converse-stream";
    (target.stream || action == "converse").then_some(target)
}

pub(crate) fn path_of(target: &Target) -> String {
    let name = utf8_percent_encode(target.model.as_deref().unwrap_or_default(), ESCAPED);
    format!("model/{name}/converse{}", if target.stream { "-stream" } else { "" })
}
