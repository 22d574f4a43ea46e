//! Sums up a stretch of the audit log.

use std::collections::BTreeMap;

use baluster::Coverage;
use baluster::store::Budget;
use serde::Serialize;
use serde_json::{Value, json};

use crate::log::{Index, Latencies, Mark, Query, Row, SLOT, now};

const DAY: u32 = 24 * 3600;
/// The lengths of a chart's bar, in seconds. The shortest is taken that gives at most `MOST_BARS`.
const STEPS: [u32; 8] = [60, 300, 1800, 3600, 3 * 3600, 12 * 3600, DAY, 7 * DAY];
const MOST_BARS: u32 = 60;
/// So many rules, callers and models are listed: those with the most calls.
const MOST_LISTED: usize = 50;

#[derive(Clone, Copy, Default, Serialize)]
struct Counts {
    calls: u64,
    blocked: u64,
    masked: u64,
    flagged: u64,
    errors: u64,
    tokens: u64,
}

impl Counts {
    fn add(&mut self, row: &Row, [masked, flagged]: [bool; 2]) {
        self.calls += 1;
        self.blocked += u64::from(row.outcome == b'b');
        self.errors += u64::from(row.outcome == b'e');
        self.masked += u64::from(masked);
        self.flagged += u64::from(flagged);
        self.tokens += u64::from(row.tokens);
    }
}

pub(crate) fn of(index: &Index, query: &Query, coverage: &[Coverage]) -> Value {
    let (now, range, matches) = (now(), query.range.unwrap_or(DAY), query.matcher(index));
    let step =
        STEPS.into_iter().find(|step| range / step <= MOST_BARS).unwrap_or(range / MOST_BARS);
    let since = now.saturating_sub(range);
    let start = since / step * step;

    let has = |marks: &[Mark], actions: &[&str]| {
        marks.iter().any(|mark| !mark.monitored && actions.contains(&index.name(mark.action)))
    };
    let sets = &index.mark_sets.values;
    let kinds =
        Vec::from_iter(sets.iter().map(|it| [has(it, &["mask", "redact"]), has(it, &["flag"])]));
    let (mut total, mut by_set) = (Counts::default(), vec![0u64; sets.len()]);
    let mut bars = vec![Counts::default(); ((now - start) / step + 1) as usize];
    let [mut callers, mut models] =
        [(); 2].map(|()| vec![Counts::default(); index.names.values.len()]);
    for row in index.rows.iter().filter(|row| row.time >= since && matches(row)) {
        let bar = &mut bars[((row.time.min(now) - start) / step) as usize];
        let (caller, model) = (usize::from(row.caller), usize::from(row.model));
        for counts in [&mut total, bar, &mut callers[caller], &mut models[model]] {
            counts.add(row, kinds[usize::from(row.marks)]);
        }
        by_set[usize::from(row.marks)] += 1;
    }
    let mut rules = BTreeMap::<Mark, u64>::new();
    for (marks, calls) in sets.iter().zip(by_set).filter(|(_, calls)| *calls > 0) {
        marks.iter().for_each(|mark| *rules.entry(*mark).or_default() += calls);
    }
    json!({
        "log": index.status(),
        "start": start,
        "step": step,
        "bars": bars,
        "total": total,
        "callers": ranked(index, &callers),
        "models": ranked(index, &models),
        "plugins": plugins(index, since, &rules),
        "rules": ranked_rules(index, rules.into_iter().filter(|(mark, _)| query.covers(index, mark))),
        "budgets": budgets(index, coverage, now),
    })
}

fn ranked(index: &Index, by_name: &[Counts]) -> Vec<Value> {
    let mut all =
        Vec::from_iter(index.names.values.iter().zip(by_name).filter(|it| it.1.calls > 0));
    all.sort_by_key(|(_, counts)| std::cmp::Reverse(counts.calls));
    all.iter()
        .take(MOST_LISTED)
        .map(|(name, counts)| json!({"name": name, "counts": counts}))
        .collect()
}

fn ranked_rules(index: &Index, rules: impl Iterator<Item = (Mark, u64)>) -> Vec<Value> {
    let mut all = Vec::from_iter(rules);
    all.sort_by_key(|(_, calls)| std::cmp::Reverse(*calls));
    let describe = |(mark, calls): &(Mark, u64)| {
        let [plugin, rule, action] = [mark.plugin, mark.rule, mark.action].map(|it| index.name(it));
        json!({"plugin": plugin, "rule": rule, "action": action, "monitored": mark.monitored, "calls": calls})
    };
    all.iter().take(MOST_LISTED).map(describe).collect()
}

fn plugins(index: &Index, since: u32, rules: &BTreeMap<Mark, u64>) -> Vec<Value> {
    let mut all = BTreeMap::<&str, (Latencies, u64)>::new();
    for ((_, plugin), latencies) in index.latencies.range((since / SLOT, 0)..) {
        all.entry(index.name(*plugin)).or_default().0.add(latencies);
    }
    for (mark, calls) in
        rules.iter().filter(|it| matches!(index.name(it.0.action), "fail" | "skip"))
    {
        all.entry(index.name(mark.plugin)).or_default().1 += calls;
    }
    let describe = |(name, (times, failures)): (&str, (Latencies, u64))| {
        let [median, slow] = [0.5, 0.99].map(|share| times.quantile(share));
        json!({"name": name, "calls": times.calls(), "median_us": median, "p99_us": slow, "failures": failures})
    };
    all.into_iter().map(describe).collect()
}

/// The tokens that this log has for each caller, within its budget's window.
fn budgets(index: &Index, coverage: &[Coverage], now: u32) -> Vec<Value> {
    let all =
        || coverage.iter().filter_map(|it| Some((&*it.caller.as_ref()?.name, it.token_budget?)));
    // For each name, when its window starts and what it has used.
    let mut spent = vec![(u64::MAX, 0); index.names.values.len()];
    let place = |caller: &str| index.names.find(caller).map(usize::from);
    for (at, budget) in all().filter_map(|(caller, budget)| Some((place(caller)?, budget))) {
        spent[at].0 = u64::from(now).saturating_sub(budget.window.as_secs());
    }
    for row in &index.rows {
        let (since, used) = &mut spent[usize::from(row.caller)];
        if u64::from(row.time) >= *since {
            *used += u64::from(row.tokens);
        }
    }
    let describe = |(caller, budget): (&str, Budget)| {
        let used = place(caller).map_or(0, |at| spent[at].1);
        let window = humantime::format_duration(budget.window).to_string();
        json!({"caller": caller, "used": used, "limit": budget.tokens, "window": window})
    };
    all().map(describe).collect()
}
