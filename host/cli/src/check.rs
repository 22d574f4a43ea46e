//! `baluster check`.

use std::fs::File;
use std::io::{self, BufRead, BufReader, BufWriter, IsTerminal, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Arc;

use anyhow::Context;
use baluster::{Baluster, Caller, Flag, Role, Sample};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use indicatif::{ProgressBar, ProgressStyle};
use serde_json::{Value, json};

use crate::deployment::{self, Source};
use crate::{ERROR, FAILED};

#[derive(clap::Args)]
pub(crate) struct Check {
    /// The text [default: standard input]
    text: Option<String>,
    /// Who says it
    #[arg(long, default_value = "user", ignore_case = true, value_parser = role())]
    role: Role,
    /// Treat it as a model's answer
    #[arg(long)]
    answer: bool,
    /// Run the plugins that this caller gets
    #[arg(long, value_name = "NAME")]
    caller: Option<String>,
    /// Run the plugins that this model gets
    #[arg(long, value_name = "NAME")]
    model: Option<String>,
    /// Print the verdict and findings as JSON
    #[arg(long)]
    json: bool,
    /// Check rows of {"id", "text"}, and print one JSON result on each line
    #[arg(long, value_name = "FILE", conflicts_with = "text")]
    jsonl: Option<PathBuf>,
}

fn role() -> impl TypedValueParser<Value = Role> {
    let names = PossibleValuesParser::new(["user", "system", "assistant", "tool", "instructions"]);
    names.try_map(|name| serde_json::from_value(name.to_lowercase().into()))
}

impl Check {
    fn sample(&self, text: &str, caller: Option<&Arc<Caller>>) -> Sample {
        let mut sample =
            if self.answer { Sample::answer(text) } else { Sample::request(self.role, text) };
        (sample.caller, sample.model) = (caller.cloned(), self.model.as_deref().map(Into::into));
        sample
    }

    fn caller(&self, baluster: &Baluster) -> anyhow::Result<Option<Arc<Caller>>> {
        let Some(name) = &self.caller else { return Ok(None) };
        let found =
            baluster.coverage().into_iter().filter_map(|it| it.caller).find(|it| it.name == *name);
        found
            .map(Some)
            .with_context(|| format!("no caller is named {name}; `baluster validate` lists them"))
    }
}

pub(crate) async fn run(source: &Source, check: Check) -> anyhow::Result<ExitCode> {
    let settings = source.settings()?;
    if let Some(name) = check.model.as_ref().filter(|name| !settings.has_model(name)) {
        settings.check()?;
        anyhow::bail!("no model is named {name}; `baluster validate` lists them");
    }
    let mut builder = deployment::builder(settings.plugins_only());
    if std::env::var_os(deployment::MASK_KEY).is_none() {
        // No model gets this text, and nothing is restored.
        builder = builder.secret(deployment::MASK_KEY, "a key that guards nothing");
    }
    let baluster = builder.build().await?;
    let caller = check.caller(&baluster)?;
    if let Some(path) = &check.jsonl {
        return rows(&baluster, |text| check.sample(text, caller.as_ref()), path).await;
    }
    let text = match &check.text {
        Some(text) => text.clone(),
        None => io::read_to_string(io::stdin())
            .context("standard input cannot be read as UTF-8 text")?,
    };
    let checked = baluster.check(&check.sample(&text, caller.as_ref())).await?;
    let mut out = io::stdout().lock();
    if check.json {
        writeln!(out, "{}", serde_json::to_string(&checked.report(None))?)?;
    } else if let Some(block) = &checked.block {
        eprintln!("{block}");
    } else {
        checked
            .skipped
            .iter()
            .for_each(|it| eprintln!("{} failed ({}), and was skipped", it.plugin, it.reason));
        checked.monitored_blocks.iter().for_each(|block| eprintln!("would have been {block}"));
        for Flag { plugin, rule, score, .. } in &checked.flags {
            eprintln!("flagged by {plugin} ({rule}), with a score of {score}");
        }
        // A filter in a pipe adds nothing.
        let text = checked.texts.concat();
        let ends_line = check.text.is_some() || out.is_terminal() && !text.ends_with('\n');
        write!(out, "{text}{}", if ends_line { "\n" } else { "" })?;
    }
    out.flush()?;
    Ok(if checked.block.is_some() { FAILED } else { ExitCode::SUCCESS })
}

/// A row that cannot be checked gets an error for its result, and the rest go on.
async fn rows(
    baluster: &Baluster,
    sample: impl Fn(&str) -> Sample,
    path: &Path,
) -> anyhow::Result<ExitCode> {
    let unreadable = || format!("{} cannot be read", path.display());
    let file = File::open(path).with_context(unreadable)?;
    let progress = ProgressBar::new(file.metadata()?.len());
    progress
        .set_style(ProgressStyle::with_template("{wide_bar} {bytes}/{total_bytes}, {eta} left")?);
    let (mut out, mut status) = (BufWriter::new(io::stdout().lock()), 0);
    for (number, line) in (1..).zip(BufReader::new(progress.wrap_read(file)).split(b'\n')) {
        let line = line.with_context(unreadable)?;
        let line = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&line);
        if line.trim_ascii().is_empty() {
            continue;
        }
        let row = serde_json::from_slice::<Value>(line);
        let id = row.as_ref().ok().and_then(|row| row.get("id"));
        let checked = match row.as_ref().map(|row| row["text"].as_str()) {
            Ok(Some(text)) => {
                baluster.check(&sample(text)).await.map_err(|error| error.to_string())
            }
            Ok(None) => Err("has no \"text\" string".into()),
            Err(error) => Err(format!(
                "is not JSON in UTF-8, from column {}; write one {{\"id\", \"text\"}} object on each line",
                error.column()
            )),
        };
        let result = match checked {
            Ok(checked) => {
                status = status.max(checked.block.is_some().into());
                serde_json::to_string(&checked.report(id))?
            }
            Err(problem) => {
                status = ERROR;
                progress
                    .suspend(|| eprintln!("error: {}: line {number}: {problem}", path.display()));
                json!({"id": id, "verdict": "error", "line": number, "error": problem}).to_string()
            }
        };
        writeln!(out, "{result}")?;
    }
    progress.finish_and_clear();
    out.flush()?;
    Ok(status.into())
}
