//! Points a program's clients at the gateway, and the gateway at where they pointed before.

use std::env;
use std::ffi::OsString;
use std::net::SocketAddr;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, bail};
use url::Url;

/// Settings that pass any model on, with the client's own login.
pub const ANY_MODEL: &str = include_str!("any-model.toml");

/// Each variable that clients read, with its provider and the gateway's path for it.
const VARIABLES: [(&str, &str, &str); 7] = [
    ("ANTHROPIC_BASE_URL", "anthropic", ""),
    ("ANTHROPIC_API_URL", "anthropic", ""),
    ("OPENAI_BASE_URL", "openai", "/v1"),
    ("OPENAI_API_BASE", "openai", "/v1"),
    ("GOOGLE_GEMINI_BASE_URL", "gemini", ""),
    ("GOOGLE_VERTEX_BASE_URL", "gemini", ""),
    (AZURE, "azure", ""),
];
const AZURE: &str = "AZURE_OPENAI_ENDPOINT";
/// With any of these, Claude Code does not read `ANTHROPIC_BASE_URL`.
const OTHER_CLOUDS: [&str; 3] =
    ["CLAUDE_CODE_USE_BEDROCK", "CLAUDE_CODE_USE_VERTEX", "CLAUDE_CODE_USE_FOUNDRY"];

fn variable(name: &str) -> Option<String> {
    env::var(name).ok().filter(|value| !value.trim().is_empty())
}

pub(super) fn settings() -> String {
    let azure = variable(AZURE).map_or("", |_| "[[models]]\nname = '*'\nprovider = 'azure'");
    [ANY_MODEL, azure].concat()
}

/// Where a provider has two, the one that counts comes last.
pub(super) fn earlier_endpoints() -> anyhow::Result<Vec<(&'static str, Url)>> {
    let mut endpoints = Vec::new();
    for (name, provider, _) in VARIABLES.into_iter().rev() {
        let Some(value) = variable(name) else { continue };
        let url = Url::parse(&value).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let url = url.with_context(|| {
            format!("{name} must start with http:// or https://; correct it, or unset it")
        })?;
        endpoints.push((provider, url));
    }
    Ok(endpoints)
}

pub(super) fn command(words: &[OsString], gateway: SocketAddr) -> anyhow::Result<Command> {
    let (program, arguments) = words.split_first().context("name a program to run")?;
    let mut command = Command::new(program);
    for (name, _, path) in VARIABLES {
        // Some programs choose Azure because its variable is set.
        if name != AZURE || variable(name).is_some() {
            command.env(name, format!("http://{gateway}{path}"));
        }
    }
    // A proxy would get the text before it is masked.
    let exempt = variable("no_proxy").or_else(|| variable("NO_PROXY"));
    let exempt = exempt.map_or(gateway.ip().to_string(), |list| {
        if list == "*" { list } else { format!("{list},{}", gateway.ip()) }
    });
    command.env("no_proxy", &exempt).env("NO_PROXY", exempt);

    let is_on = |name: &&str| variable(name).is_some_and(|value| !matches!(&*value, "0" | "false"));
    match Path::new(program).file_stem().and_then(|name| name.to_str()) {
        // Codex takes its base URL from its settings alone.
        Some("codex") => {
            _ = command.arg("-c").arg(format!("openai_base_url=\"http://{gateway}/v1\""))
        }
        Some("claude") if let Some(name) = OTHER_CLOUDS.into_iter().find(is_on) => {
            bail!("with {name}, Claude Code would send its calls past Baluster; unset it")
        }
        _ => {}
    }
    command.args(arguments);
    Ok(command)
}
