//! The audit log: one JSON line for each call.

use std::fs::{File, OpenOptions};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

/// Lines are not buffered, so a crash loses none and there is nothing to flush.
pub(crate) struct AuditLog {
    path: PathBuf,
    file: Mutex<Open>,
}

struct Open {
    file: File,
    /// The last write failed, and may have left half a line.
    torn: bool,
}

impl AuditLog {
    pub(crate) fn open(path: &Path) -> io::Result<Self> {
        Ok(Self {
            path: path.into(),
            file: Mutex::new(Open { file: append_to(path)?, torn: false }),
        })
    }

    pub(crate) fn path(&self) -> &Path {
        &self.path
    }

    pub(crate) fn reopen(&self) -> io::Result<()> {
        let file = append_to(&self.path)?;
        self.file.lock().unwrap_or_else(PoisonError::into_inner).file = file;
        Ok(())
    }

    pub(crate) fn write(&self, line: &str) -> io::Result<()> {
        let mut open = self.file.lock().unwrap_or_else(PoisonError::into_inner);
        let start = if open.torn { "\n" } else { "" };
        let result = open.file.write_all([start, line, "\n"].concat().as_bytes());
        open.torn = result.is_err();
        result
    }
}

fn append_to(path: &Path) -> io::Result<File> {
    OpenOptions::new().create(true).append(true).open(path)
}
