//! Stands in for `bundled.rs` where there is no sandbox to run it in.

use baluster_chat::Error;
use baluster_chat::hooks::{Extraction, File};

use crate::Observer;

pub(crate) async fn extract(_: &File, _: Option<&dyn Observer>) -> Result<Extraction, Error> {
    Ok(Extraction::Unknown)
}
