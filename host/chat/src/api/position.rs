//! A value's position is its number when a document's values are counted in order, from zero.
//! That is enough to write an edit back, with no second walk through the tables.

use crate::json::Json;

/// A value's position, and what takes its place.
pub type Change = (usize, Json);

/// Replaces values of the document that the positions were read from.
pub fn write_back(document: &mut Json, mut changes: Vec<Change>) {
    changes.sort_by_key(|(position, _)| *position);
    changes.reverse();
    Writer { changes, next: 0 }.visit(document);
}

/// The way down to one value. Unlike a position, it outlasts changes elsewhere in the document.
#[derive(Clone, Debug)]
pub struct Spot(Vec<usize>);

impl Spot {
    /// The spot of the value at a position.
    pub fn of(document: &Json, mut position: usize) -> Self {
        let mut steps = Vec::new();
        let mut value = document;
        while position > 0 {
            position -= 1;
            let mut children = (0..).map_while(|at| Some((at, child(value, at)?)));
            let holds_it = |(_, child): &(usize, &Json)| {
                let rest = position.checked_sub(1 + count_inside(child));
                rest.map(|rest| position = rest).is_none()
            };
            let Some((step, inner)) = children.find(holds_it) else { break };
            steps.push(step);
            value = inner;
        }
        Self(steps)
    }

    /// Replaces the innermost value round the spot for which `replacement` gives one. That is shown
    /// the values from the document down to the one in question.
    pub fn replace_around(
        &self,
        document: &mut Json,
        replacement: impl Fn(&[&Json]) -> Option<Json>,
    ) -> Option<()> {
        let mut around = vec![&*document];
        for step in &self.0 {
            around.push(child(around.last()?, *step)?);
        }
        let mut depths = (0..self.0.len()).rev();
        let (depth, new) =
            depths.find_map(|depth| Some((depth, replacement(&around[..=depth])?)))?;
        let old = self.0[..depth].iter().try_fold(document, |value, step| match value {
            Json::Array(items) => items.get_mut(*step),
            Json::Object(members) => members.get_mut(*step).map(|(_, value)| value),
            _ => None,
        });
        old.map(|old| *old = new)
    }
}

fn child(value: &Json, at: usize) -> Option<&Json> {
    match value {
        Json::Array(items) => items.get(at),
        Json::Object(members) => members.get(at).map(|(_, value)| value),
        _ => None,
    }
}

/// How many values lie inside this one.
pub(super) fn count_inside(value: &Json) -> usize {
    match value {
        Json::Array(items) => items.iter().map(|item| 1 + count_inside(item)).sum(),
        Json::Object(members) => members.iter().map(|(_, value)| 1 + count_inside(value)).sum(),
        _ => 0,
    }
}

struct Writer {
    /// The changes that are still to be made, with the next one last.
    changes: Vec<Change>,
    next: usize,
}

impl Writer {
    fn visit(&mut self, value: &mut Json) {
        let position = self.next;
        self.next += 1;
        // A change inside a value that has been replaced must not hold up the rest.
        while self.changes.last().is_some_and(|(at, _)| *at < position) {
            self.changes.pop();
        }
        if let Some((_, replacement)) = self.changes.pop_if(|(at, _)| *at == position) {
            self.next += count_inside(value);
            *value = replacement;
            return;
        }
        match value {
            _ if self.changes.is_empty() => {}
            Json::Array(items) => items.iter_mut().for_each(|item| self.visit(item)),
            Json::Object(members) => members.iter_mut().for_each(|(_, value)| self.visit(value)),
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
