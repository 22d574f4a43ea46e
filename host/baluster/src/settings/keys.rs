//! Reads a TOML table key by key, so that every fault is found and not just the first.

use std::fmt::Display;
use std::fs;
use std::ops::RangeInclusive;
use std::path::Path;
use std::time::Duration;

use bytesize::ByteSize;
use serde::de::DeserializeOwned;
use toml::{Table, Value};

use crate::Faults;

pub(crate) const HOUR: Duration = Duration::from_secs(3600);

pub(crate) fn read_text(file: &Path) -> Result<String, Faults> {
    fs::read_to_string(file).map_err(|error| Faults::of(file, format!("cannot be read: {error}")))
}

pub(crate) fn parse(file: &Path, text: &str) -> Result<Table, Faults> {
    // The parser's own display quotes the line, which may hold a password.
    text.parse().map_err(|error: toml::de::Error| {
        let before = &text.as_bytes()[..error.span().map_or(0, |span| span.start).min(text.len())];
        let line = memchr::memchr_iter(b'\n', before).count() + 1;
        Faults::of(file, format!("line {line} is not valid TOML: {}", error.message()))
    })
}

/// A table that is being read. Dropping it reports the keys that nobody asked for.
pub(crate) struct Keys<'a> {
    table: Table,
    prefix: String,
    known: Vec<&'static str>,
    /// The keys that come from another table, with its name.
    inherited: Vec<(String, &'static str)>,
    file: &'a Path,
    faults: &'a mut Faults,
}

impl<'a> Keys<'a> {
    pub(crate) fn new(table: Table, file: &'a Path, faults: &'a mut Faults) -> Self {
        Self {
            table,
            prefix: String::new(),
            known: Vec::new(),
            inherited: Vec::new(),
            file,
            faults,
        }
    }

    /// The full name of a key, for a message.
    pub(crate) fn name(&self, key: &str) -> String {
        match self.inherited.iter().find(|(inherited, _)| inherited == key) {
            Some((_, table)) => format!("{table}.{key}"),
            None => format!("{}{key}", self.prefix),
        }
    }

    pub(crate) fn fault(&mut self, key: &str, problem: impl Display) {
        self.faults.add(self.file, &self.name(key), problem);
    }

    pub(crate) fn ignore_rest(&mut self) {
        self.table.clear();
    }

    /// Reads a key as `T`, and converts it.
    pub(crate) fn with<T: DeserializeOwned, U>(
        &mut self,
        key: &'static str,
        convert: impl FnOnce(T) -> Result<U, String>,
    ) -> Option<U> {
        self.known.push(key);
        let value = self.table.remove(key)?.try_into().map_err(|error| error.message().to_owned());
        value.and_then(convert).map_err(|problem| self.fault(key, problem)).ok()
    }

    pub(crate) fn get<T: DeserializeOwned>(&mut self, key: &'static str) -> Option<T> {
        self.with(key, Ok)
    }

    /// A string that is not blank.
    pub(crate) fn text(&mut self, key: &'static str) -> Option<String> {
        self.with(key, |text: String| {
            if text.trim().is_empty() { Err("is blank; give it a value".into()) } else { Ok(text) }
        })
    }

    /// Reports a key that is missing, with the value that it might have.
    pub(crate) fn require(&mut self, key: &'static str, example: &str) -> &mut Self {
        if !self.table.contains_key(key) {
            self.fault(key, format!("is missing; add {key} = {example}"));
        }
        self
    }

    /// Takes the key if its value is this word, in any letter case.
    pub(crate) fn is_word(&mut self, key: &str, word: &str) -> bool {
        let is_word = self
            .table
            .get(key)
            .and_then(Value::as_str)
            .is_some_and(|it| it.eq_ignore_ascii_case(word));
        is_word && self.table.remove(key).is_some()
    }

    /// Fills in the keys that this table lacks from `defaults`, which is the table called `name`.
    pub(crate) fn inherit(&mut self, name: &'static str, defaults: &Table) {
        for (key, value) in defaults {
            if !self.table.contains_key(key) {
                self.table.insert(key.clone(), value.clone());
                self.inherited.push((key.clone(), name));
            }
        }
    }

    /// The keys and values that have not been read, in one spelling.
    pub(crate) fn canonical(&self) -> String {
        self.table.to_string()
    }

    pub(crate) fn number(&mut self, key: &'static str, range: RangeInclusive<u64>) -> Option<u64> {
        self.with(key, |value: Value| {
            let number = value.as_integer().and_then(|number| u64::try_from(number).ok());
            number.filter(|number| range.contains(number)).ok_or_else(|| match range.into_inner() {
                (least, u64::MAX) => format!("must be a whole number, {least} or more"),
                (least, most) => format!("must be a whole number from {least} to {most}"),
            })
        })
    }

    pub(crate) fn duration(&mut self, key: &'static str, most: Duration) -> Option<Duration> {
        self.with(key, |value: Value| {
            let text = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
            if text.parse::<f64>().is_ok() {
                return Err(format!("needs a unit; write {key} = \"{text}s\""));
            }
            let duration = humantime::parse_duration(&text).map_err(
                |_| "is not a duration; write one such as \"500ms\", \"30s\" or \"48h\"",
            )?;
            let fits = !duration.is_zero() && duration <= most;
            fits.then_some(duration).ok_or_else(|| {
                format!("must be above zero and at most {}", humantime::format_duration(most))
            })
        })
    }

    pub(crate) fn size(&mut self, key: &'static str, most: ByteSize) -> Option<usize> {
        self.with(key, |value: Value| {
            let size = value
                .as_str()
                .filter(|text| text.parse::<f64>().is_err())
                .and_then(|text| text.parse::<ByteSize>().ok());
            let size =
                size.ok_or("is not a size with a unit; write one such as \"64KiB\" or \"32MiB\"")?;
            let fitting = usize::try_from(size.0).ok().filter(|_| size.0 > 0 && size <= most);
            fitting.ok_or_else(|| format!("must be above zero and at most {most}"))
        })
    }

    /// One of some words, in any letter case.
    pub(crate) fn choice<T: Copy>(
        &mut self,
        key: &'static str,
        choices: &[(&str, T)],
    ) -> Option<T> {
        self.with(key, |value: Value| {
            let word = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
            let chosen = choices.iter().find(|(name, _)| name.eq_ignore_ascii_case(&word));
            chosen.map(|(_, choice)| *choice).ok_or_else(|| {
                let names: Vec<_> = choices.iter().map(|(name, _)| *name).collect();
                format!("{value} is not one of {}", names.join(", "))
            })
        })
    }

    pub(crate) fn table<T>(
        &mut self,
        key: &'static str,
        read: impl FnOnce(&mut Keys<'_>) -> T,
    ) -> Option<T> {
        let table = self.get(key)?;
        Some(read(&mut self.nested(table, key)))
    }

    pub(crate) fn tables<T>(
        &mut self,
        key: &'static str,
        mut read: impl FnMut(&mut Keys<'_>) -> Option<T>,
    ) -> Vec<T> {
        let header = self.name(key);
        let tables = self.with(key, |value: Value| {
            value
                .try_into::<Vec<Table>>()
                .map_err(|_| format!("must be a list of tables; head each with [[{header}]]"))
        });
        let tables = tables.unwrap_or_default().into_iter().enumerate();
        tables
            .filter_map(|(index, table)| read(&mut self.nested(table, &format!("{key}[{index}]"))))
            .collect()
    }

    fn nested(&mut self, table: Table, key: &str) -> Keys<'_> {
        Keys {
            table,
            prefix: self.name(key) + ".",
            known: Vec::new(),
            inherited: Vec::new(),
            file: self.file,
            faults: self.faults,
        }
    }
}

impl Drop for Keys<'_> {
    fn drop(&mut self) {
        for key in std::mem::take(&mut self.table).keys() {
            let distance = |known: &&str| strsim::damerau_levenshtein(known, &key.to_lowercase());
            let nearest = self.known.iter().copied().min_by_key(distance).unwrap_or_default();
            // A key that is added at the end of a file lands in its last table.
            let is_stray = !self.prefix.is_empty() && distance(&nearest) > 2;
            let advice = if is_stray {
                " If it is not for this table, move it above the heading"
            } else {
                ""
            };
            self.fault(key, format!("unknown key; did you mean {nearest}?{advice}"));
        }
    }
}
