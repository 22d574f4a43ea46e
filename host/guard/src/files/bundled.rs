//! The `documents` extractor. It is compiled when a process meets its first file.

use std::sync::Arc;
use std::time::Duration;

use baluster_chat::hooks::{CallInfo, Extraction, Extractor, File};
use baluster_chat::{Error, PluginFailure, PluginFault};
use baluster_sandbox::{Options, Plugin};
use tokio::sync::OnceCell;

use crate::Observer;
use crate::loading::announced;

const NAME: &str = "documents";

static LOADED: OnceCell<Arc<Plugin>> = OnceCell::const_new();

/// It fails only through the file that it is given, so a failure makes that file unreadable.
pub(crate) async fn extract(
    file: &File,
    observer: Option<&dyn Observer>,
) -> Result<Extraction, Error> {
    let why = match loaded(observer).await?.extract(&CallInfo::default(), file).await {
        Ok(extraction) => return Ok(extraction),
        Err(PluginFault::Overloaded) => {
            return Err(Error::Overloaded(
                "the sandbox has too many files to read; try again".into(),
            ));
        }
        Err(PluginFault::Memory(_)) => "takes too much memory to read; send a part of it",
        Err(PluginFault::Timeout(_)) => "takes too long to read; send a part of it",
        Err(_) => "is damaged; open it, and save it again",
    };
    Ok(Extraction::Unreadable(why.into()))
}

/// As a task, the compilation goes on if the call that began it ends.
async fn loaded(observer: Option<&dyn Observer>) -> Result<&'static Plugin, Error> {
    if let Some(plugin) = LOADED.get() {
        return Ok(plugin);
    }
    let load = async || {
        let mut options = Options::default();
        options.timeout = Duration::from_secs(10);
        options.memory = 384 << 20;
        announced(NAME, Plugin::load(baluster_bundled::DOCUMENTS.into(), options))
            .await
            .map(Arc::new)
    };
    observer.inspect(|observer| observer.pause());
    let loaded = tokio::spawn(LOADED.get_or_try_init(load)).await;
    observer.inspect(|observer| observer.resume());
    let problem = match loaded {
        Ok(Ok(plugin)) => return Ok(plugin),
        Ok(Err(error)) => error.to_string(),
        Err(error) => error.to_string(),
    };
    Err(PluginFailure::new(NAME, PluginFault::Trap(problem)).into())
}
