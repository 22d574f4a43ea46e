//! The values of one request: those that its plugins find, and those that its owner's earlier
//! requests had. Turns their other copies into edits.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use baluster_chat::hooks::{Edit, Segment};
use baluster_chat::{Error, Role};

use super::placed;
use super::runner::Runner;
use crate::copies::{Copy, Finder, Index, Key, Known, Sighting, Value, ValueId};
use crate::masks::is_placeholder;
use crate::memory::OwnersMemory;
use crate::policy::Plugin;

/// Whose values a session has.
pub(super) struct Owner {
    pub(super) key: Key,
    /// Present if the session makes restorable masks.
    pub(super) memory: Option<OwnersMemory>,
}

impl Owner {
    fn remembered<T>(&self, work: impl FnOnce(&Index) -> T) -> T {
        match &self.memory {
            Some(memory) => memory.with_index(work),
            None => work(&Index::default()),
        }
    }
}

/// What is known of the value under an edit.
#[derive(Clone, Default)]
pub(super) struct Noted {
    /// Its rule names the placeholder, which so stays the same under any label.
    pub(super) first_finder: Option<Arc<Finder>>,
    /// The model can have written only a placeholder here, so a mask gives its words back.
    pub(super) was_restored: bool,
    /// No plugin has found it before this place.
    pub(super) is_first: bool,
}

pub(super) struct Values<'a> {
    runner: &'a Runner,
    owner: &'a Owner,
    /// The journal has answered in this call, so a write will not be a second wait in vain.
    may_share: bool,
    /// Tells the values that were remembered when the request came from any other set.
    pub(super) checksum: u64,
    known: Known,
    finders: HashSet<Arc<Finder>>,
    /// The remembered values that this request holds.
    used: HashSet<ValueId>,
    /// Those of them that the search has come upon, and no plugin.
    pub(super) copied: Vec<ValueId>,
    /// The first message that the provider has read with a value that is masked now.
    pub(super) exposed_in: Option<u32>,
}

impl<'a> Values<'a> {
    pub(super) async fn open(runner: &'a Runner, owner: &'a Owner) -> Result<Self, Error> {
        let may_share = match &owner.memory {
            Some(memory) => memory.catch_up().await?,
            None => false,
        };
        Ok(Self::empty(runner, owner, may_share))
    }

    fn empty(runner: &'a Runner, owner: &'a Owner, may_share: bool) -> Self {
        Self {
            runner,
            owner,
            may_share,
            checksum: owner.remembered(Index::checksum),
            known: Known::new(owner.key.clone()),
            finders: HashSet::new(),
            used: HashSet::new(),
            copied: Vec::new(),
            exposed_in: None,
        }
    }

    /// Forgets what has been noted in this request.
    pub(super) fn clear(&mut self) {
        *self = Self::empty(self.runner, self.owner, self.may_share);
    }

    pub(super) fn is_empty(&self) -> bool {
        self.known.sightings.is_empty() && self.owner.remembered(|index| index.len() == 0)
    }

    /// Notes the value of a plugin's edit, in the message that starts with the passage `place`.
    pub(super) fn note(
        &mut self,
        plugin: usize,
        edit: &Edit,
        segment: &Segment<'_>,
        place: usize,
    ) -> Noted {
        let value = &segment.text[edit.range.clone()];
        let by = &self.runner.policy.plugins[plugin];
        let restores = self.runner.restores(by);
        let hides = restores || placed::hides(edit, segment.text);
        let stands_in =
            edit.replacement.len() <= placed::LONGEST && !edit.replacement.contains(value);
        if value.is_empty() || !hides && !stands_in {
            return Noted::default();
        }
        let mut is_first = false;
        let sighting = |remembered: Option<&Value>| {
            is_first = true;
            let earlier = remembered.filter(|it| restores && it.finder.plugin == by.name());
            let finder = match earlier {
                Some(earlier) => Arc::clone(&earlier.finder),
                None => finder(&mut self.finders, by, &edit.rule),
            };
            let came_late = segment.role == Role::Assistant;
            Sighting {
                plugin,
                finder,
                replacement: edit.replacement.clone(),
                message: segment.message,
                place,
                has_weak_forms: hides,
                came_late: remembered.map_or(came_late, |it| it.came_late),
                is_new: remembered.is_none(),
            }
        };
        let (id, sighting) = self.owner.remembered(|index| self.known.note(value, index, sighting));
        self.used.extend((!sighting.is_new).then_some(id));
        Noted {
            first_finder: (sighting.plugin == plugin).then(|| Arc::clone(&sighting.finder)),
            was_restored: !sighting.is_new && !sighting.came_late,
            is_first: is_first || (plugin, place) < (sighting.plugin, sighting.place),
        }
    }

    /// Notes a remembered value that stands in a passage which is not searched.
    pub(super) fn renew(&mut self, id: ValueId) {
        self.used.insert(id);
    }

    /// An edit for each copy of a known value, with the position of the plugin that it belongs to.
    /// Weak values are sought only if `passage_of` says in which passage a segment lies.
    pub(super) fn copies(
        &mut self,
        segments: &[Segment<'_>],
        passage_of: Option<&dyn Fn(usize) -> usize>,
    ) -> Result<Vec<(usize, Edit)>, Error> {
        let maskable = segments.iter().enumerate();
        let maskable = maskable.filter(|(_, it)| it.is_editable() && it.role != Role::Instructions);
        self.owner.remembered(|index| {
            let mut copies = self.known.copies(index, maskable, passage_of.is_some())?;
            // An earlier call's placeholder may hold a word that is a weak value here.
            let mut placeholders = HashMap::new();
            copies.retain(|Copy { segment, range, value, is_weak }| {
                let Some(passage_of) = passage_of.filter(|_| *is_weak) else { return true };
                let found = || placed::bracketed(segments[*segment].text, is_placeholder);
                let placeholders = placeholders.entry(*segment).or_insert_with(found);
                self.known.sightings[value].place <= passage_of(*segment)
                    && placed::around(placeholders, range).is_some_and(|it| it == *range)
            });
            let edit = |copy: Copy| self.edit_of(&copy, &segments[copy.segment], index);
            Ok(copies.into_iter().filter_map(edit).collect())
        })
    }

    fn edit_of(
        &mut self,
        copy: &Copy,
        segment: &Segment<'_>,
        index: &Index,
    ) -> Option<(usize, Edit)> {
        let edit = |rule: &str, replacement: &str| {
            Edit::new(copy.segment, copy.range.clone(), rule, replacement)
        };
        if let Some(sighting) = self.known.sightings.get_mut(&copy.value) {
            let message = segment.message.unwrap_or(0);
            // Between two neighbouring messages the model has said nothing.
            let is_early = sighting.message.is_some_and(|named_in| message + 1 < named_in);
            if is_early && (sighting.is_new || sighting.came_late) {
                sighting.came_late = true;
                self.exposed_in = Some(self.exposed_in.map_or(message, |it| it.min(message)));
            }
            return Some((sighting.plugin, edit(&sighting.finder.rule, &sighting.replacement)));
        }
        let finder = &index.get(copy.value)?.finder;
        let plugin = self.plugin_of(finder)?;
        if self.runner.policy.plugins[plugin].allows(&segment.text[copy.range.clone()]) {
            return None;
        }
        if self.used.insert(copy.value) {
            self.copied.push(copy.value);
        }
        Some((plugin, edit(&finder.rule, &format!("[redacted-{}]", finder.rule))))
    }

    /// A remembered value is masked only where the plugin that found it is in force.
    fn plugin_of(&self, finder: &Finder) -> Option<usize> {
        let position = |is_it: &dyn Fn(&Plugin) -> bool| {
            let mut plugins = self.runner.policy.plugins.iter();
            plugins.position(|it| it.enforces() && it.redactor.is_some() && is_it(it))
        };
        let component = finder.component.as_deref();
        position(&|it| it.name() == finder.plugin)
            .or_else(|| position(&|it| component.is_some() && it.component_name() == component))
    }

    /// Remembers the new values that were masked restorably, before the provider can answer with them.
    /// Gives the memory's checksum with them.
    pub(super) async fn close(self) -> Result<u64, Error> {
        let Some(memory) = self.owner.memory.as_ref().filter(|_| self.runner.options.remembers)
        else {
            return Ok(self.checksum);
        };
        let mut new = self.known.new.into_values();
        new.retain_mut(|value| {
            let sighting = &self.known.sightings[&value.id];
            value.came_late = sighting.came_late;
            self.runner.restores(&self.runner.policy.plugins[sighting.plugin])
        });
        let checksum = new.iter().fold(self.checksum, |sum, value| sum.wrapping_add(value.id));
        memory.learn(new, &self.used);
        if self.may_share {
            memory.share().await?;
        }
        Ok(checksum)
    }
}

/// Values that one rule has found share their finder.
fn finder(finders: &mut HashSet<Arc<Finder>>, plugin: &Plugin, rule: &str) -> Arc<Finder> {
    let component = plugin.component_name().map(Into::into);
    let finder = Arc::new(Finder { plugin: plugin.name().into(), component, rule: rule.into() });
    finders.get(&finder).cloned().unwrap_or_else(|| {
        finders.insert(Arc::clone(&finder));
        finder
    })
}
