//! One `[[models]]` entry.

use std::sync::Arc;
use std::time::Duration;

use baluster_chat::api::OutputCap;
use url::Url;

use super::Secrets;
use super::keys::{HOUR, Keys};

#[derive(Clone, Debug)]
pub(crate) struct ModelSettings {
    /// How this entry's keys begin, such as `models[0].`.
    pub(crate) prefix: String,
    pub(crate) name: Arc<str>,
    pub(crate) only_with_key: bool,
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
    pub(super) fn read(keys: &mut Keys<'_>) -> Option<Self> {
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
        let mut cap =
            OutputCap::new(keys.number("max_output_tokens", 1..=1_000_000).unwrap_or(1024));
        let spellings = ["max_tokens", "max_completion_tokens"].map(|field| (field, field));
        cap.field = keys.choice("output_cap_field", &spellings).map(str::to_owned);
        cap.own_endpoint = endpoint.is_some();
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
            name: name?.into(),
            provider: provider?.to_lowercase(),
        })
    }

    pub(crate) fn key(&self, key: &str) -> String {
        format!("{}{key}", self.prefix)
    }
}

fn endpoint(text: String) -> Result<Url, String> {
    let url = Url::parse(&text).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    let url = url.ok_or("must be an absolute URL that starts with http:// or https://")?;
    if !url.username().is_empty() || url.password().is_some() {
        return Err("must not hold a credential; name the key's variable in api_key_env".into());
    }
    Ok(url)
}
