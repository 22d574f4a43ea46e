//! A value's position is its number when a document's values are counted in order, from zero.
//! That is enough to write an edit back, with no second walk through the tables.

use crate::json::Json;

/// A value's position, and what takes its place.
pub type Change = (usize, Json);

/// Replaces values of the document that the positions were read from.
pub fn write_back(document: &mut Json, mut changes: Vec<Change>) {
    changes.sort_by_key(|(position, _)| *position);
    visit(document, changes, |replacement, _, value| *value = replacement);
}

/// How many values lie inside this one.
pub(super) fn count_inside(value: &Json) -> usize {
    match value {
        Json::Array(items) => items.iter().map(|item| 1 + count_inside(item)).sum(),
        Json::Object(members) => members.iter().map(|(_, value)| 1 + count_inside(value)).sum(),
        _ => 0,
    }
}

/// Hands each wanted value to `found`, with the nearest key above it. `wanted` is sorted.
pub(crate) fn visit<'a, T>(
    document: &'a mut Json,
    wanted: Vec<(usize, T)>,
    found: impl FnMut(T, Option<&'a str>, &'a mut Json),
) {
    Visit { wanted: wanted.into_iter(), next: 0, found }.value(None, document);
}

struct Visit<T, F> {
    wanted: std::vec::IntoIter<(usize, T)>,
    next: usize,
    found: F,
}

impl<'a, T, F: FnMut(T, Option<&'a str>, &'a mut Json)> Visit<T, F> {
    fn next_wanted(&self) -> Option<usize> {
        self.wanted.as_slice().first().map(|(position, _)| *position)
    }

    fn value(&mut self, key: Option<&'a str>, value: &'a mut Json) {
        let position = self.next;
        self.next += 1;
        // One that lay inside a value already handed out must not hold up the rest.
        while self.next_wanted().is_some_and(|wanted| wanted < position) {
            self.wanted.next();
        }
        if self.next_wanted() == Some(position)
            && let Some((_, item)) = self.wanted.next()
        {
            self.next += count_inside(value);
            return (self.found)(item, key, value);
        }
        match value {
            _ if self.next_wanted().is_none() => {}
            Json::Array(items) => items.iter_mut().for_each(|item| self.value(key, item)),
            Json::Object(members) => {
                members.iter_mut().for_each(|(key, value)| self.value(Some(key), value));
            }
            _ => {}
        }
    }
}

/// Cuts an event down to the value at `kept`, which becomes `text`, and the labels around it.
/// `dropped` holds the positions of all its other texts, sorted.
pub(super) fn prune(event: &mut Json, kept: usize, text: &str, dropped: &[usize]) {
    Prune { kept, text, dropped, next: 0 }.keeps(event, "", 0);
}

struct Prune<'a> {
    kept: usize,
    text: &'a str,
    dropped: &'a [usize],
    next: usize,
}

impl Prune<'_> {
    fn keeps(&mut self, value: &mut Json, key: &str, depth: usize) -> bool {
        let position = self.next;
        self.next += 1;
        match value {
            _ if position == self.kept => *value = self.text.into(),
            Json::Array(items) => items.retain_mut(|item| self.keeps(item, "[]", depth + 1)),
            Json::Object(members) => {
                members.retain_mut(|(key, value)| self.keeps(value, key, depth + 1));
            }
            // Deeper down, a client would join any other string to the one that it has.
            scalar => {
                let is_label = depth == 1 || matches!(key, "index" | "type");
                let is_text = self.dropped.binary_search(&position).is_ok();
                return key != "[]" && !is_text && (is_label || scalar.is_null());
            }
        }
        (position..self.next).contains(&self.kept)
    }
}
