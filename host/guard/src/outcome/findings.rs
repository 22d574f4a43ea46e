//! What the plugins did in one call, counted by rule.

use std::collections::BTreeMap;
use std::sync::Arc;

use baluster_chat::Role;
use baluster_chat::api::Origin;

/// Further rules of one call are counted together.
const MAX_RULES: usize = 256;
/// So many places are kept for each rule: the last ones, which are a conversation's newest.
const MAX_PLACES: usize = 16;

/// Where a finding stood.
#[derive(Clone, Copy, PartialEq)]
pub struct Place {
    /// Whose text it was.
    pub role: Role,
    /// The position of its message.
    pub message: Option<u32>,
}

impl From<Origin> for Place {
    fn from(origin: Origin) -> Self {
        Self { role: origin.role, message: origin.message }
    }
}

/// By plugin, action and rule.
#[derive(Default)]
pub(crate) struct Findings(BTreeMap<(Arc<str>, &'static str, String), Tally>);

#[derive(Default)]
struct Tally {
    count: usize,
    places: Vec<Place>,
    /// The highest, for a flag.
    score: Option<f64>,
}

/// What one plugin did by one rule.
pub struct RuleTally<'a> {
    /// The plugin's name.
    pub plugin: &'a str,
    /// Such as `mask`, `block` or `flag`.
    pub action: &'static str,
    /// The rule's name.
    pub rule: &'a str,
    /// How often.
    pub count: usize,
    /// The highest score, for a flag.
    pub score: Option<f64>,
    /// Where the last few findings stood.
    pub places: &'a [Place],
}

impl Findings {
    pub(crate) fn add(
        &mut self,
        plugin: &Arc<str>,
        action: &'static str,
        rule: &str,
        count: usize,
        places: impl IntoIterator<Item = Place>,
    ) {
        let tally = self.tally(plugin, action, rule);
        tally.count += count;
        tally.places.extend(places);
        tally.places.dedup();
        tally.places.drain(..tally.places.len().saturating_sub(MAX_PLACES));
    }

    /// Says whether the flag is new.
    pub(crate) fn flag(&mut self, plugin: &Arc<str>, rule: &str, score: f64) -> bool {
        let tally = self.tally(plugin, "flag", rule);
        tally.score = Some(tally.score.map_or(score, |highest| highest.max(score)));
        std::mem::replace(&mut tally.count, 1) == 0
    }

    /// Counts one more flag that is certain.
    pub(crate) fn add_flag(&mut self, plugin: &Arc<str>, rule: &str) {
        let tally = self.tally(plugin, "flag", rule);
        tally.score = Some(1.0);
        tally.count += 1;
    }

    fn tally(&mut self, plugin: &Arc<str>, action: &'static str, rule: &str) -> &mut Tally {
        let mut key = (Arc::clone(plugin), action, rule.to_owned());
        if self.0.len() >= MAX_RULES && !self.0.contains_key(&key) {
            key.2 = "other".into();
        }
        self.0.entry(key).or_default()
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = RuleTally<'_>> {
        self.0.iter().map(|((plugin, action, rule), Tally { count, places, score })| RuleTally {
            plugin,
            action,
            rule,
            count: *count,
            score: *score,
            places,
        })
    }
}
