//! A plugin's `NAME.toml`.

use std::path::Path;

use baluster_chat::hooks::Reading;
use baluster_sandbox::{HttpGrant, Options, ReadGrant};
use bytesize::ByteSize;
use url::Url;

use super::component::Component;
use super::scope::Scope;
use super::{DEFAULT_WINDOW, Mode, PluginSummary, Source};
use crate::Faults;
use crate::settings::Secrets;
use crate::settings::keys::{self, HOUR, Keys};

pub(super) struct Manifest {
    /// What the settings alone say about the plugin.
    pub(super) summary: PluginSummary,
    pub(super) scope: Scope,
    /// The file without its comments and layout.
    pub(super) canonical: String,
    pub(super) remembers_edits: bool,
    pub(super) options: Options,
    pub(super) component: Component,
}

impl Manifest {
    /// None for a plugin that is off, or has a fault.
    pub(super) fn read(source: &Source, secrets: &Secrets, faults: &mut Faults) -> Option<Self> {
        let file =
            if source.file.as_os_str().is_empty() { Path::new(&source.name) } else { &source.file };
        if source.manifest.as_ref().is_some_and(|text| {
            text.trim_matches(|c: char| c.is_whitespace() || c == '\u{feff}').is_empty()
        }) {
            faults.add(file, "", "is empty, as a file is while it is being written; put a key or a comment in it, or remove it");
            return None;
        }
        let table =
            faults.keep(keys::parse(file, source.manifest.as_deref().unwrap_or_default()))?;
        let mut own = Faults::default();
        let manifest = Self::from_keys(&mut Keys::new(table, file, &mut own), source, secrets);
        faults.keep(own.or(manifest))?
    }

    fn from_keys(keys: &mut Keys<'_>, source: &Source, secrets: &Secrets) -> Option<Self> {
        let canonical = keys.canonical();
        let modes =
            [("enforce", Some(Mode::Enforce)), ("monitor", Some(Mode::Monitor)), ("off", None)];
        let Some(mode) = keys.choice("mode", &modes).unwrap_or(Some(Mode::Enforce)) else {
            keys.ignore_rest();
            return None;
        };
        let mut options = Options::default();
        options.timeout = keys.duration("timeout", HOUR).unwrap_or(options.timeout);
        options.memory =
            keys.size("memory", ByteSize::gib(4)).map_or(options.memory, |bytes| bytes as u64);
        options.monitors = mode == Mode::Monitor;
        options.settings = keys.get("settings").unwrap_or_default();
        keys.table("grants", |keys| {
            options.http = keys.tables("http", |keys| http_grant(keys, secrets));
            let folders =
                |paths: Vec<String>| paths.iter().map(|path| read_grant(source, path)).collect();
            options.read = keys.with("read", folders).unwrap_or_default();
        });
        let summary = PluginSummary {
            name: source.name.as_str().into(),
            mode,
            reading: keys
                .choice("reading", &[("window", Reading::Window), ("whole", Reading::Whole)]),
            window: keys.size("window", ByteSize::mib(1)).unwrap_or(DEFAULT_WINDOW),
            restores: keys.get("restore").unwrap_or(false),
            skipped_on_error: keys
                .choice("on_error", &[("block", false), ("allow", true)])
                .unwrap_or(false),
            reply: keys.text("reply"),
            networked: !options.http.is_empty(),
            ..PluginSummary::default()
        };
        let scope = Scope::read(keys);
        let remembers_edits = keys.get("remember_edits").unwrap_or(true);
        let component = Component::read(keys, source)?;
        Some(Self { summary, scope, canonical, remembers_edits, options, component })
    }
}

fn http_grant(keys: &mut Keys<'_>, secrets: &Secrets) -> Option<HttpGrant> {
    let origin = keys.require("origin", "\"https://HOST\"").with("origin", |text: String| {
        let bare = |url: &Url| {
            matches!(url.scheme(), "http" | "https")
                && url.as_str() == url.origin().ascii_serialization() + "/"
        };
        let url = Url::parse(&text).ok().filter(|url| bare(url) && !text.contains('*'));
        url.map(|url| url.origin()).ok_or(
            "must be a scheme, a host and maybe a port, such as \"https://classifier.example\""
                .into(),
        )
    });
    let bearer = keys.with("bearer_env", |name| {
        let name = Secrets::variable(name)?;
        secrets
            .get(&name)
            .ok_or(format!("the environment variable {name} is not set; set it to the key"))
    });
    Some(HttpGrant { origin: origin?, bearer })
}

/// The plugin finds a folder under the path that the grant gives, less any leading `./` or `../`.
fn read_grant(source: &Source, path: &str) -> Result<ReadGrant, String> {
    let host = source.resolve(path);
    if !host.is_dir() {
        return Err(format!("{} is not a folder; create it, or correct the path", host.display()));
    }
    let steps = path.split('/').filter(|step| !matches!(*step, "" | "." | ".."));
    Ok(ReadGrant { host, guest: format!("/{}", steps.collect::<Vec<_>>().join("/")) })
}
