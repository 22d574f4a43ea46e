//! What is remembered of one call. It never holds text.

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant, SystemTime};

use baluster_chat::hooks::CallInfo;
use baluster_chat::{
    Adjustment, Block, Caller, Error, Flag, PromptIdentity, RuleCount, Skip, Usage,
};
use opentelemetry::KeyValue;
use serde::Serialize;

use crate::audit::AuditLog;
use crate::findings::{FindingLine, Findings};
use crate::metrics::Metrics;
use crate::plugins::{Mode, PluginSet};

/// The name under which the host's own rules block.
pub(crate) const HOST: &str = "baluster";
/// The version of an audit line's format.
const FORMAT: u32 = 1;
const MAX_REFUSED_NAME: usize = 100;

pub(crate) type RecordListener = Box<dyn Fn(&str) + Send + Sync>;

/// Where the records of a deployment go.
pub(crate) struct Records {
    pub(crate) metrics: Arc<Metrics>,
    pub(crate) audit: Option<AuditLog>,
    pub(crate) listener: Option<RecordListener>,
    /// `on_audit_error = "block"`.
    pub(crate) needs_audit: bool,
    /// How many are still held by somebody.
    pub(crate) open: AtomicUsize,
}

/// The record of one call, which is counted and audited when it is [closed](Self::close).
///
/// Dropping its last clone closes it too: as canceled, unless it was given an end.
#[derive(Clone)]
pub struct Record(Arc<Inner>);

struct Inner {
    records: Arc<Records>,
    id: String,
    api: &'static str,
    time: SystemTime,
    began: Instant,
    report: Mutex<Report>,
}

#[derive(Default)]
pub(crate) struct Report {
    pub(crate) info: CallInfo,
    pub(crate) plugins: Option<Arc<PluginSet>>,
    /// The name or pattern of the model's entry. Unlike `info.model`, no caller chooses it.
    pub(crate) entry: Option<Arc<str>>,
    /// The start of a model's name that was refused.
    pub(crate) requested_model: Option<String>,
    pub(crate) findings: Findings,
    /// How long each plugin's hooks have taken in all.
    times: Vec<(Arc<str>, Duration)>,
    /// The block that the caller got a `reply` for.
    pub(crate) replied: Option<Block>,
    /// Kept for a check alone.
    pub(crate) monitored_blocks: Vec<Block>,
    pub(crate) adjustments: Vec<Adjustment>,
    pub(crate) unconfirmed_tools: Vec<String>,
    skipped: Vec<Skip>,
    /// It got as far as the pipeline or the plugins.
    admitted: bool,
    pub(crate) uninspected: usize,
    pub(crate) usage: Usage,
    pub(crate) cached: bool,
    /// It has been counted and audited, or it is no call and never will be.
    pub(crate) published: bool,
    closed: bool,
    /// How many calls the pipeline is running under it.
    running: usize,
    /// An error's code.
    pub(crate) end: Option<Result<(), &'static str>>,
}

impl Report {
    pub(crate) fn skip(&mut self, skip: Skip) {
        if !self.skipped.contains(&skip) {
            self.skipped.push(skip);
        }
    }

    pub(crate) fn count(
        &mut self,
        plugin: &Arc<str>,
        action: &'static str,
        rule: &str,
        count: usize,
    ) {
        self.findings.add(plugin, action, rule, count, None);
    }

    pub(crate) fn add_time(&mut self, plugin: &Arc<str>, more: Duration) {
        match self.times.iter_mut().find(|(name, _)| name == plugin) {
            Some((_, time)) => *time += more,
            None => self.times.push((Arc::clone(plugin), more)),
        }
    }

    /// Forgets what happened with a model that failed, since the call goes to another.
    pub(crate) fn fall_back(&mut self) {
        let from = self.info.model.as_deref().unwrap_or_default().into();
        self.adjustments.retain(|it| matches!(it, Adjustment::FellBack { .. }));
        self.adjustments.push(Adjustment::FellBack { from });
        (self.findings, self.unconfirmed_tools, self.skipped, self.uninspected, self.end) =
            Default::default();
    }
}

impl Record {
    pub(crate) fn new(records: &Arc<Records>, api: &'static str) -> Self {
        records.open.fetch_add(1, SeqCst);
        Self(Arc::new(Inner {
            records: Arc::clone(records),
            id: uuid::Uuid::new_v4().to_string(),
            api,
            time: SystemTime::now(),
            began: Instant::now(),
            report: Mutex::default(),
        }))
    }

    /// The request id in the audit log.
    pub fn id(&self) -> &str {
        &self.0.id
    }

    /// What the pipeline has changed in the request, besides redaction.
    pub fn adjustments(&self) -> Vec<Adjustment> {
        self.report().adjustments.clone()
    }

    /// The plugins that have failed so far, and that the call went on without.
    pub fn skipped(&self) -> Vec<Skip> {
        self.report().skipped.clone()
    }

    /// What plugins have flagged so far.
    pub fn flags(&self) -> Vec<Flag> {
        self.report().findings.flags()
    }

    /// What the plugins have done so far, by rule.
    pub fn findings(&self) -> Vec<RuleCount> {
        let report = self.report();
        let plugins = || report.plugins.iter().flat_map(|set| &set.plugins);
        report.findings.counts(|name| plugins().any(|it| it.name() == name && !it.enforces()))
    }

    /// The removed tools that would be offered if the request confirmed them.
    pub fn unconfirmed_tools(&self) -> Vec<String> {
        self.report().unconfirmed_tools.clone()
    }

    /// The block, if the caller was given a plugin's `reply` in place of an error.
    pub fn replied(&self) -> Option<Block> {
        self.report().replied.clone()
    }

    /// Notes the start of a model's name that is refused, and quotes it for the error.
    pub(crate) fn refuse_model(&self, name: &str) -> String {
        let start = &name[..name.floor_char_boundary(MAX_REFUSED_NAME)];
        self.report().requested_model = Some(start.into());
        format!("{start:?}")
    }

    /// Refuses a call whose record might be lost, if the operator wants none of those.
    pub(crate) fn admit(&self) -> Result<(), Error> {
        let Records { audit, needs_audit, .. } = &*self.0.records;
        if *needs_audit && audit.as_ref().is_some_and(|audit| !audit.keeps_up()) {
            let problem =
                "the audit log cannot be written, and on_audit_error is \"block\"; try again";
            return Err(Error::Overloaded(problem.into()));
        }
        self.report().admitted = true;
        Ok(())
    }

    /// Whether the response cache answered.
    pub fn cached(&self) -> bool {
        self.report().cached
    }

    /// Says who is calling, before the call reaches a model.
    pub fn identify(&self, caller: Option<Arc<Caller>>) {
        self.report().info.caller = caller;
    }

    /// Gives the call its end. An error stands, whatever comes before or after it.
    pub fn end(&self, result: Result<(), &Error>) {
        let mut report = self.report();
        if !matches!(report.end, Some(Err(_))) {
            report.end = Some(result.map_err(Error::code));
        }
    }

    /// Says that its holder has nothing to add. The call is counted and audited at once or, if its
    /// stream is still running, when that ends.
    pub fn close(&self) {
        self.update(|report| report.closed = true);
    }

    pub(crate) fn start_running(&self) {
        self.update(|report| report.running += 1);
    }

    pub(crate) fn stop_running(&self) {
        self.update(|report| report.running -= 1);
    }

    fn update(&self, change: impl FnOnce(&mut Report)) {
        let mut report = self.report();
        change(&mut report);
        if report.closed && report.running == 0 {
            self.0.publish(&mut report);
        }
    }

    pub(crate) fn report(&self) -> MutexGuard<'_, Report> {
        self.0.report.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[derive(Serialize)]
struct Line<'a> {
    format: u32,
    time: String,
    request_id: &'a str,
    api: &'a str,
    caller: Option<&'a str>,
    model: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    requested_model: Option<&'a str>,
    provider: Option<&'a str>,
    prompt: Option<&'a PromptIdentity>,
    plugins: Vec<PluginLine<'a>>,
    adjustments: &'a [Adjustment],
    #[serde(skip_serializing_if = "<[String]>::is_empty")]
    unconfirmed_tools: &'a [String],
    uninspected: usize,
    usage: Usage,
    cached: bool,
    duration_ms: u128,
    outcome: &'a str,
    error: Option<&'a str>,
}

#[derive(Serialize)]
struct PluginLine<'a> {
    name: &'a str,
    digest: Option<&'a str>,
    policy: Option<&'a str>,
    mode: Mode,
    #[serde(skip_serializing_if = "Option::is_none")]
    duration_us: Option<u128>,
    findings: Vec<FindingLine<'a>>,
}

impl Inner {
    fn line(&self, report: &Report, outcome: &str, error: Option<&str>) -> String {
        let findings = |name: &str| report.findings.lines(name);
        let time = |name: &str| report.times.iter().find(|it| *it.0 == *name).map(|it| it.1);
        let summaries =
            report.plugins.iter().flat_map(|set| &set.plugins).map(|plugin| &plugin.summary);
        let mut plugins: Vec<_> = summaries
            .map(|plugin| PluginLine {
                name: &plugin.name,
                digest: plugin.digest.as_deref(),
                policy: plugin.policy.as_deref(),
                mode: plugin.mode,
                duration_us: time(&plugin.name).map(|time| time.as_micros()),
                findings: findings(&plugin.name),
            })
            .collect();
        let host = PluginLine {
            name: HOST,
            digest: None,
            policy: None,
            mode: Mode::Enforce,
            duration_us: None,
            findings: findings(HOST),
        };
        plugins.extend((!host.findings.is_empty()).then_some(host));
        let line = Line {
            format: FORMAT,
            time: humantime::format_rfc3339_millis(self.time).to_string(),
            request_id: &self.id,
            api: self.api,
            caller: report.info.caller_name(),
            model: report.info.model.as_deref(),
            requested_model: report.requested_model.as_deref(),
            provider: report.info.provider.as_deref(),
            prompt: report.info.prompt.as_deref(),
            plugins,
            adjustments: &report.adjustments,
            unconfirmed_tools: &report.unconfirmed_tools,
            uninspected: report.uninspected,
            usage: report.usage,
            cached: report.cached,
            duration_ms: self.began.elapsed().as_millis(),
            outcome,
            error,
        };
        serde_json::to_string(&line).unwrap_or_default()
    }

    fn publish(&self, report: &mut Report) {
        if std::mem::replace(&mut report.published, true) {
            return;
        }
        let (outcome, error) = match report.end {
            None => ("canceled", None),
            Some(Ok(())) => ("success", None),
            Some(Err(code @ "guardrail_blocked")) => ("blocked", Some(code)),
            Some(Err(code)) => ("error", Some(code)),
        };
        let Records { metrics, audit, listener, .. } = &*self.records;
        let attributes = [
            KeyValue::new("api", self.api),
            KeyValue::new("caller", report.info.caller_name().unwrap_or("unknown").to_owned()),
            KeyValue::new("error", error.unwrap_or("none")),
            KeyValue::new("model", report.entry.clone().unwrap_or_else(|| "unknown".into())),
            KeyValue::new("outcome", outcome),
        ];
        metrics.requests.add(1, &attributes);
        if report.uninspected > 0 {
            metrics.uninspected.add(report.uninspected as u64, &attributes[3..4]);
        }
        listener.as_ref().inspect(|listener| listener(&self.line(report, outcome, error)));
        if let Some(audit) = audit {
            audit.write(self.line(report, outcome, error), report.admitted);
        }
    }
}

impl Drop for Inner {
    fn drop(&mut self) {
        let report = self.report.get_mut().unwrap_or_else(PoisonError::into_inner);
        let mut report = std::mem::take(report);
        self.publish(&mut report);
        self.records.open.fetch_sub(1, SeqCst);
    }
}
