//! `baluster plugin test`.

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use baluster::{Baluster, Faults};
use toml::Table;

use super::cases::{self, Case};
use super::replay::replay;
use super::subject::{Subject, printable};

#[derive(clap::Args)]
pub(crate) struct Test {
    /// The component, or bundled:NAME
    file: String,
    /// The TOML file of cases
    cases: PathBuf,
}

pub(super) async fn run(test: &Test) -> anyhow::Result<ExitCode> {
    let subject = Subject::find(&test.file)?;
    let cases = cases::enter(&test.cases)?;
    let mut loaded: Vec<(&Table, Result<Baluster, Faults>)> = Vec::new();
    let (mut out, mut failed) = (io::stdout(), 0);
    for case in &cases {
        let known = loaded.iter().find(|(manifest, _)| **manifest == case.manifest);
        let deployment = match known {
            Some((_, deployment)) => deployment.clone(),
            None => {
                let deployment = subject.load(case.manifest.clone()).await;
                loaded.push((&case.manifest, deployment.clone()));
                deployment
            }
        };
        let outcome = match deployment {
            Ok(baluster) => judge(&subject, &baluster, case).await,
            Err(faults) => {
                let outcome = judge_fault(&subject, case, faults.to_string());
                // Refusing its settings is the plugin's result. Anything else is not.
                let refused =
                    faults.iter().all(|fault| fault.kind == baluster::FaultKind::PluginSettings);
                if outcome.is_err() && !refused {
                    return Err(faults.into());
                }
                outcome
            }
        };
        subject.show_notes();
        match outcome {
            Ok(0 | 1) => writeln!(out, "ok    {}", case.name)?,
            Ok(streams) => writeln!(out, "ok    {} ({streams} streams)", case.name)?,
            Err(problem) => {
                failed += 1;
                let problem = printable(&problem).replace('\n', "\n      ");
                writeln!(out, "FAIL  {}\n      {problem}", case.name)?;
            }
        }
    }
    writeln!(out, "{} passed, {failed} failed", cases.len() - failed)?;
    Ok(if failed == 0 { ExitCode::SUCCESS } else { crate::FAILED })
}

/// Returns the number of streams that were replayed.
async fn judge(subject: &Subject, baluster: &Baluster, case: &Case) -> Result<usize, String> {
    match baluster.check(&case.sample).await {
        Ok(checked) => {
            subject.show_notes();
            case.expect.compare(&checked)?;
            replay(subject, baluster, case, &checked).await
        }
        Err(error) => judge_fault(subject, case, error.to_string()),
    }
}

fn judge_fault(subject: &Subject, case: &Case, fault: String) -> Result<usize, String> {
    let notes = subject.take_notes();
    if case.expect.fault.as_ref().is_some_and(|part| fault.contains(part) || notes.contains(part)) {
        return Ok(0);
    }
    subject.show(&notes);
    // The library's advice is to run this command.
    let fault = fault.split("; reproduce it").next().unwrap_or_default();
    Err(match &case.expect.fault {
        Some(part) => format!("expected a fault with {part:?}, but got: {fault}"),
        None => fault.into(),
    })
}
