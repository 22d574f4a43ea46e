//! What the plugins did in one call, counted by rule.

use std::collections::BTreeMap;
use std::sync::Arc;

use baluster_chat::api::Origin;
use baluster_chat::{Flag, RuleCount};
use serde::Serialize;

/// Further rules of one call are counted together.
const MAX_RULES: usize = 256;
/// So many places are kept for each rule: the last ones, which are a conversation's newest.
const MAX_PLACES: usize = 16;

/// Where a finding stood.
#[derive(Clone, Copy, PartialEq, Serialize)]
pub(crate) struct Place {
    role: &'static str,
    message: Option<u32>,
}

impl From<Origin> for Place {
    fn from(origin: Origin) -> Self {
        Self { role: origin.role.as_str(), message: origin.message }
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

#[derive(Serialize)]
pub(crate) struct FindingLine<'a> {
    rule: &'a str,
    action: &'a str,
    count: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    score: Option<f64>,
    #[serde(flatten)]
    last: Option<&'a Place>,
    #[serde(skip_serializing_if = "<[Place]>::is_empty")]
    earlier: &'a [Place],
}

impl Findings {
    pub(crate) fn add(
        &mut self,
        plugin: &Arc<str>,
        action: &'static str,
        rule: &str,
        count: usize,
        place: Option<Place>,
    ) {
        let tally = self.tally(plugin, action, rule);
        tally.count += count;
        tally.places.extend(place.filter(|place| tally.places.last() != Some(place)));
        tally.places.drain(..tally.places.len().saturating_sub(MAX_PLACES));
    }

    /// Says whether the flag is new.
    pub(crate) fn flag(&mut self, plugin: &Arc<str>, rule: &str, score: f64) -> bool {
        let tally = self.tally(plugin, "flag", rule);
        tally.score = Some(tally.score.map_or(score, |highest| highest.max(score)));
        std::mem::replace(&mut tally.count, 1) == 0
    }

    fn tally(&mut self, plugin: &Arc<str>, action: &'static str, rule: &str) -> &mut Tally {
        let mut key = (Arc::clone(plugin), action, rule.to_owned());
        if self.0.len() >= MAX_RULES && !self.0.contains_key(&key) {
            key.2 = "other".into();
        }
        self.0.entry(key).or_default()
    }

    /// By plugin and rule.
    pub(crate) fn flags(&self) -> Vec<Flag> {
        let all = self.0.iter();
        all.filter_map(|((plugin, _, rule), tally)| Some(Flag::new(plugin, rule, tally.score?)))
            .collect()
    }

    pub(crate) fn counts(&self, monitors: impl Fn(&str) -> bool) -> Vec<RuleCount> {
        let counts = self.0.iter().map(|((plugin, action, rule), tally)| {
            let mut own = RuleCount::default();
            (own.plugin, own.rule, own.action) = (plugin.to_string(), rule.clone(), action);
            (own.count, own.monitored) = (tally.count, monitors(plugin));
            own
        });
        counts.collect()
    }

    /// One plugin's findings, as the audit log has them.
    pub(crate) fn lines(&self, plugin: &str) -> Vec<FindingLine<'_>> {
        let own = self.0.iter().filter(|((name, ..), _)| **name == *plugin);
        own.map(|((_, action, rule), Tally { count, places, score })| {
            let (last, earlier) = places.split_last().unzip();
            FindingLine {
                rule,
                action,
                count: *count,
                score: *score,
                last,
                earlier: earlier.unwrap_or_default(),
            }
        })
        .collect()
    }
}
