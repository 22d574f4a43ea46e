//! Finds a known value where no plugin would: with no label, and however it is quoted or encoded.

mod escapes;
mod filter;
mod forms;
mod index;
mod known;
mod prints;
mod runs;
mod search;
mod strength;

pub(crate) use self::index::Index;
pub(crate) use self::known::{Copy, Known, Sighting};
pub(crate) use self::prints::{Finder, Key, Value, ValueId};
pub(crate) use self::runs::runs;
