//! `baluster plugin bench`.

use std::fs;
use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::{Duration, Instant};

use anyhow::{Context, bail};
use baluster::hooks::OfferedTool;
use baluster::{Baluster, Error, Role, Sample, ToolCall};
use bytesize::ByteSize;

use super::inspect::snapshot;
use super::subject::{Manifest, Subject, printable};

const PROSE: &str = "The parcel left our depot on 12 March and should reach the café by Friday. \
                     If order 4471 is still missing then, could you ask the carrier to trace it? ";
const DEFAULT_SIZE: ByteSize = ByteSize::kib(1);
const MAX_SIZE: ByteSize = ByteSize::mib(64);
/// Without `--calls`, a hook is called this often or for this long, whichever ends first.
const ENOUGH: (u32, Duration) = (10_000, Duration::from_secs(1));

#[derive(clap::Args)]
pub(crate) struct Bench {
    /// The component, or bundled:NAME
    file: String,
    #[command(flatten)]
    manifest: Manifest,
    /// The text to inspect [default: plain prose]
    #[arg(long, value_name = "FILE")]
    input: Option<PathBuf>,
    /// Repeat or cut the text to this size, such as 64KiB [default: the file's, or 1KiB]
    #[arg(long)]
    size: Option<ByteSize>,
    /// The calls to time for each hook [default: as many as take a second]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=10_000_000))]
    calls: Option<u32>,
}

pub(super) async fn run(bench: &Bench) -> anyhow::Result<ExitCode> {
    let (subject, text) = (Subject::find(&bench.file)?, bench.text()?);
    baluster_sandbox::bypass_cache();
    let loaded = subject.load(bench.manifest.enter()?).await;
    subject.show_notes();
    let baluster = loaded?;
    let plugin = baluster.plugins().pop().unwrap_or_default();

    let mut out = io::stdout();
    writeln!(out, "compile    {:.1?}", plugin.compile_time)?;
    writeln!(out, "configure  {:.1?}", plugin.configure_time)?;
    writeln!(out, "snapshot   {}", printable(&snapshot(&plugin)))?;
    writeln!(out, "input      {} bytes\n", text.len())?;
    writeln!(out, "{:<10} {:>10} {:>10} {:>9} {:>8}", "call", "median", "p99", "MB/s", "calls")?;
    for (label, sample) in samples(&plugin.hooks, &text) {
        let times = time(&baluster, &sample, bench.calls, &subject).await;
        subject.show_notes();
        let times = times?;
        let rank = |percent: usize| times[(times.len() * percent).div_ceil(100) - 1];
        let (median, p99, calls) = (rank(50), rank(99), times.len());
        let speed = match sample.texts.first() {
            Some((_, text)) => format!("{:.1}", text.len() as f64 / 1e6 / median.as_secs_f64()),
            None => "-".into(),
        };
        writeln!(out, "{label:<10} {median:>10.1?} {p99:>10.1?} {speed:>9} {calls:>8}")?;
    }
    Ok(ExitCode::SUCCESS)
}

impl Bench {
    fn text(&self) -> anyhow::Result<String> {
        let given = self.input.as_ref().map(|file| {
            fs::read_to_string(file).with_context(|| format!("{} cannot be read", file.display()))
        });
        let (text, size) = match given.transpose()? {
            Some(text) if text.is_empty() => bail!("the --input file is empty; give it some text"),
            Some(text) => (text, self.size),
            None => (PROSE.into(), self.size.or(Some(DEFAULT_SIZE))),
        };
        let Some(size) = size else { return Ok(text) };
        if size.as_u64() == 0 || size > MAX_SIZE {
            bail!("--size must be above zero and at most {MAX_SIZE}");
        }
        let size = size.as_u64() as usize;
        let mut text = text.repeat(size.div_ceil(text.len()));
        text.truncate(text.ceil_char_boundary(size));
        Ok(text)
    }
}

/// One sample for each kind of call that the active hooks take part in.
fn samples(hooks: &[&str], text: &str) -> Vec<(&'static str, Sample)> {
    let (mut offer, mut call) = (Sample::default(), Sample::default());
    offer.tools.push(OfferedTool::new("search", false));
    call.is_answer = true;
    call.tool_calls.push(ToolCall::new("call", "search", r#"{"query":"parcel 4471"}"#));
    let all = [
        ("request-", "request", Sample::request(Role::User, text)),
        ("answer-guardrail", "answer", Sample::answer(text)),
        ("tool-policy", "tools", offer),
        ("tool-call-guardrail", "tool call", call),
    ];
    let active = |prefix: &str| hooks.iter().any(|hook| hook.starts_with(prefix));
    all.into_iter().filter(|row| active(row.0)).map(|(_, label, sample)| (label, sample)).collect()
}

/// At least one time, in ascending order. Each includes a fresh instance.
async fn time(
    baluster: &Baluster,
    sample: &Sample,
    calls: Option<u32>,
    subject: &Subject,
) -> Result<Vec<Duration>, Error> {
    // The first call maps the snapshot's memory, which a running gateway has long done.
    baluster.check(sample).await?;
    let (calls, limit) = calls.map_or(ENOUGH, |calls| (calls, Duration::MAX));
    let (began, mut times) = (Instant::now(), Vec::new());
    while times.is_empty() || times.len() < calls as usize && began.elapsed() < limit {
        subject.take_notes();
        let call = Instant::now();
        baluster.check(sample).await?;
        times.push(call.elapsed());
    }
    times.sort();
    Ok(times)
}
