//! Turns Baluster's errors into the exceptions of `baluster_host.errors`.

use baluster::{Error, Faults};
use pyo3::{PyErr, import_exception};

import_exception!(baluster_host.errors, BalusterError);
import_exception!(baluster_host.errors, BlockedError);
import_exception!(baluster_host.errors, ForkError);
import_exception!(baluster_host.errors, OverloadedError);
import_exception!(baluster_host.errors, PluginError);
import_exception!(baluster_host.errors, SettingsError);

pub(crate) fn raise(error: Error) -> PyErr {
    let message = error.to_string();
    match error {
        Error::Blocked(block) => BlockedError::new_err((message, block.plugin, block.rule)),
        Error::PluginFailed(failure) => PluginError::new_err((message, failure.plugin)),
        Error::Overloaded(_) => OverloadedError::new_err(message),
        _ => BalusterError::new_err(message),
    }
}

pub(crate) fn refuse(faults: Faults) -> PyErr {
    SettingsError::new_err(Vec::from_iter(faults.iter().map(ToString::to_string)).join("\n"))
}
