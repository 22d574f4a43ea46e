//! One `[[models]]` entry.

use std::sync::Arc;
use std::time::Duration;

use baluster_chat::api::OutputCap;
use http::HeaderMap;
use url::Url;

use super::keys::{HOUR, Keys};
use super::{Secrets, headers};
use crate::pattern::Pattern;

/// The longest name that a family admits.
const MAX_NAME: usize = 128;
/// What a budget reserves at most for a call whose cap is the client's business.
const LIKELY_CEILING: u64 = 128_000;

#[derive(Clone, Debug)]
pub(crate) struct ModelSettings {
    /// How this entry's keys begin, such as `models[0].`.
    pub(crate) prefix: String,
    pub(crate) name: Arc<str>,
    pattern: Pattern,
    pub(crate) upstream_model: Option<String>,
    pub(crate) fallback: Vec<Pattern>,
    pub(crate) only_with_key: bool,
    /// `credentials = "caller"`.
    pub(crate) forwards_login: bool,
    pub(crate) headers: HeaderMap,
    pub(crate) forward_headers: Vec<Pattern>,
    pub(crate) api_version: Option<String>,
    pub(crate) region: Option<String>,
    pub(crate) project: Option<String>,
    /// False with `max_output_tokens = "client"`.
    pub(crate) caps_output: bool,
    /// In lower case.
    pub(crate) provider: String,
    pub(crate) endpoint: Option<Url>,
    pub(crate) api_key_env: Option<String>,
    pub(crate) cap: OutputCap,
    pub(crate) timeout: Duration,
    pub(crate) retries: u32,
    pub(crate) input_token_budget: Option<u64>,
    pub(crate) allow_tools: bool,
    pub(crate) allow_server_state: bool,
    pub(crate) refuse_opaque: bool,
    /// False with `unknown_text = "pass"`.
    pub(crate) reads_unknown: bool,
    pub(crate) cache: bool,
    pub(crate) cached_input_weight: f64,
}

#[derive(Clone, Copy, PartialEq)]
enum Enabled {
    Yes,
    No,
    IfKey,
}

impl ModelSettings {
    pub(crate) fn read(keys: &mut Keys<'_>) -> Option<Self> {
        let enabled = keys.choice(
            "enabled",
            &[("true", Enabled::Yes), ("false", Enabled::No), ("if-key", Enabled::IfKey)],
        );
        if enabled == Some(Enabled::No) {
            keys.ignore_rest();
            return None;
        }
        let name = keys.require("name", "\"the provider's name for the model\"").text("name");
        let provider = keys.require("provider", "\"the adapter's name\"").text("provider");
        let endpoint = keys.with("endpoint", endpoint);
        let caps_output = !keys.is_word("max_output_tokens", "client");
        let ceiling = keys.number("max_output_tokens", 1..=1_000_000);
        let mut cap =
            OutputCap::new(ceiling.unwrap_or(if caps_output { 1024 } else { LIKELY_CEILING }));
        let spellings = ["max_tokens", "max_completion_tokens"].map(|field| (field, field));
        cap.field = keys.choice("output_cap_field", &spellings).map(str::to_owned);
        let only_with_key = enabled == Some(Enabled::IfKey);
        if only_with_key {
            keys.require("api_key_env", "\"THE_VARIABLE\", which enabled = \"if-key\" looks at");
        }
        let weight = |weight: f64| {
            (0.0..=1.0).contains(&weight).then_some(weight).ok_or("must be from 0 to 1".into())
        };
        Some(Self {
            prefix: keys.name(""),
            only_with_key,
            endpoint,
            cap,
            api_key_env: keys.with("api_key_env", Secrets::variable),
            timeout: keys.duration("timeout", HOUR).unwrap_or(Duration::from_secs(30)),
            retries: keys.number("retries", 0..=10).map_or(2, |retries| retries as u32),
            input_token_budget: keys.number("input_token_budget", 1..=u64::MAX),
            allow_tools: keys.get("allow_tools").unwrap_or(false),
            allow_server_state: keys.get("allow_server_state").unwrap_or(false),
            refuse_opaque: keys
                .choice("opaque", &[("pass", false), ("refuse", true)])
                .unwrap_or(false),
            reads_unknown: keys
                .choice("unknown_text", &[("inspect", true), ("pass", false)])
                .unwrap_or(true),
            cache: keys.get("cache").unwrap_or(false),
            cached_input_weight: keys.with("cached_input_weight", weight).unwrap_or(1.0),
            caps_output,
            upstream_model: keys.text("upstream_model"),
            fallback: keys
                .with("fallback", |names: Vec<String>| {
                    Ok(names.iter().map(|name| Pattern::new(name)).collect())
                })
                .unwrap_or_default(),
            forwards_login: keys
                .choice("credentials", &[("configured", false), ("caller", true)])
                .unwrap_or(false),
            headers: keys.with("headers", headers::added).unwrap_or_default(),
            forward_headers: keys.with("forward_headers", headers::forwarded).unwrap_or_default(),
            api_version: keys.text("api_version"),
            region: keys.with("region", |name| cloud_name(name, "-", "eu-west-1")),
            project: keys.with("project", |name| cloud_name(name, "-.:", "my-project")),
            pattern: Pattern::new(name.as_ref()?),
            name: name?.into(),
            provider: provider?.to_lowercase(),
        })
    }

    pub(crate) fn is_family(&self) -> bool {
        self.pattern.is_family()
    }

    /// Whether its name or pattern covers another name or pattern.
    pub(crate) fn covers(&self, name: &str) -> bool {
        self.pattern.matches(name)
    }

    /// Whether a call may ask for this name. No plugin reads it, so a family takes only what looks
    /// like a model's name.
    pub(crate) fn admits(&self, name: &str) -> bool {
        let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"-_.:/@+=~[]".contains(&byte);
        let is_name = || {
            name.len() <= MAX_NAME
                && name.bytes().all(is_plain)
                && !name.trim_matches('.').is_empty()
        };
        (!self.is_family() || is_name()) && self.covers(name)
    }

    /// Of the entries that admit a name, the one with the lowest rank gets the call.
    pub(crate) fn rank(&self) -> impl Ord + use<> {
        (self.is_family(), std::cmp::Reverse(self.name.len()))
    }

    pub(crate) fn key(&self, key: &str) -> String {
        format!("{}{key}", self.prefix)
    }
}

/// It becomes part of a URL.
fn cloud_name(name: String, marks: &str, example: &str) -> Result<String, String> {
    let name = name.trim().to_ascii_lowercase();
    let is_name = name.starts_with(|c: char| c.is_ascii_alphanumeric())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || marks.contains(c));
    is_name.then_some(name).ok_or_else(|| format!("must be an id, such as \"{example}\""))
}

fn endpoint(text: String) -> Result<Url, String> {
    let url = Url::parse(&text).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    let url = url.ok_or("must be an absolute URL that starts with http:// or https://")?;
    if !url.username().is_empty() || url.password().is_some() {
        return Err("must not hold a credential; name the key's variable in api_key_env".into());
    }
    Ok(url)
}
