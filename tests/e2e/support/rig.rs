//! A deployment in a temporary folder, with its gateway and a provider on loopback.

use std::fs;
use std::path::PathBuf;

use baluster::{Baluster, Builder, Faults, Model, Settings};
use baluster_gateway::Gateway;
use opentelemetry::metrics::MeterProvider;
use opentelemetry_sdk::metrics::SdkMeterProvider;
use serde_json::{Value, json};
use tempfile::TempDir;

use super::{Api, Heard, PII, Provider, clouds, parse_sse};

pub const PROVIDER_KEY: &str = "providers-own-key";

/// Each with the path of its endpoint.
const VENDORS: [(&str, &str); 4] =
    [("openai", "/v1"), ("anthropic", ""), ("gemini", ""), ("bedrock", "")];

/// The model `m` is configured once for each vendor.
#[derive(Clone, Default)]
pub struct Setup {
    top: String,
    model: String,
    tables: String,
    files: Vec<(String, Vec<u8>)>,
}

impl Setup {
    pub fn with_pii() -> Self {
        Self::with("pii", PII)
    }

    pub fn with(name: &str, manifest: &str) -> Self {
        Self::default().plugin(name, manifest)
    }

    pub fn plugin(self, name: &str, manifest: &str) -> Self {
        self.file(&format!("plugins/{name}.toml"), manifest)
    }

    pub fn file(mut self, path: &str, content: impl AsRef<[u8]>) -> Self {
        self.files.push((path.into(), content.as_ref().into()));
        self
    }

    /// Adds top-level keys.
    pub fn top(self, lines: &str) -> Self {
        Self { top: self.top + lines + "\n", ..self }
    }

    /// Adds keys to each `m`.
    pub fn model(self, lines: &str) -> Self {
        Self { model: self.model + lines + "\n", ..self }
    }

    /// Adds tables at the end. `PROVIDER` stands for the provider's address.
    pub fn tables(self, lines: &str) -> Self {
        Self { tables: self.tables + lines + "\n", ..self }
    }

    /// Adds a model of each vendor.
    pub fn other_model(self, name: &str, more: &str) -> Self {
        VENDORS.into_iter().fold(self, |setup, (vendor, path)| {
            setup.tables(&format!(
                "[[models]]\nname = '{name}'\nprovider = '{vendor}'\nendpoint = 'PROVIDER{path}'\n{more}"
            ))
        })
    }

    pub fn write(&self, provider: &str) -> TempDir {
        let folder = tempfile::tempdir().unwrap();
        let model = |(vendor, path)| {
            format!(
                "[[models]]\nname = 'm'\nprovider = '{vendor}'\nendpoint = '{provider}{path}'\napi_key_env = 'TEST_KEY'\n{}",
                self.model
            )
        };
        let config = format!(
            "audit_log = 'audit.jsonl'\n{}{}{}",
            self.top,
            VENDORS.map(model).concat(),
            self.tables.replace("PROVIDER", provider)
        );
        fs::create_dir(folder.path().join("plugins")).unwrap();
        for (path, content) in [("baluster.toml".into(), config.into())].iter().chain(&self.files) {
            let path = folder.path().join(path);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, content).unwrap();
        }
        folder
    }

    pub async fn start(self) -> Rig {
        self.start_with(|builder| builder).await.unwrap()
    }

    pub async fn faults(self) -> String {
        self.start_with(|builder| builder).await.err().expect("it started").to_string()
    }

    pub async fn start_with(self, extend: impl FnOnce(Builder) -> Builder) -> Result<Rig, Faults> {
        let provider = Provider::start().await;
        let (folder, registry) = (self.write(&provider.url), prometheus::Registry::new());
        let reader = opentelemetry_prometheus::exporter()
            .with_registry(registry.clone())
            .scope_info_enabled(false);
        let meters = SdkMeterProvider::builder().with_reader(reader.build().unwrap()).build();
        let builder = Baluster::builder()
            .settings(Settings::from_file(folder.path().join("baluster.toml"))?)
            .provider(baluster_openai::OpenAi)
            .provider(baluster_anthropic::Anthropic)
            .provider(baluster_gemini::Gemini)
            .provider(baluster_bedrock::Bedrock)
            .secret("TEST_KEY", PROVIDER_KEY)
            .secret("BALUSTER_MASK_KEY", "sixteen characters or more")
            .meter(meters.meter("test"))
            .cache_in_memory();
        let baluster = extend(builder).build().await?;
        let gateway = Gateway::new(baluster.clone(), move || {
            let _alive = &meters;
            prometheus::TextEncoder::new().encode_to_string(&registry.gather()).unwrap()
        });
        let listener = gateway.listen("127.0.0.1:0").await.unwrap();
        let door = Door::new(&listener.local_addr().unwrap().to_string());
        tokio::spawn(async move { gateway.serve(listener, std::future::pending()).await });
        Ok(Rig { baluster, provider, door, folder })
    }
}

pub struct Rig {
    pub baluster: Baluster,
    pub provider: Provider,
    pub door: Door,
    folder: TempDir,
}

impl std::ops::Deref for Rig {
    type Target = Door;

    fn deref(&self) -> &Door {
        &self.door
    }
}

impl Rig {
    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    /// Replaces a text in one of its files.
    pub fn change(&self, name: &str, old: &str, new: &str) {
        let text = fs::read_to_string(self.path(name)).unwrap();
        assert!(text.contains(old), "{name} has no {old:?}");
        fs::write(self.path(name), text.replace(old, new)).unwrap();
    }

    /// Each vendor's `m`.
    pub fn models(&self) -> &[Model] {
        &self.baluster.models()[..VENDORS.len()]
    }

    pub async fn audit(&self) -> Vec<Value> {
        self.baluster.settled().await;
        let log = fs::read_to_string(self.path("audit.jsonl")).unwrap();
        log.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    /// The sum of the series that have this name and all these labels, if there are any.
    pub async fn metric(&self, name: &str, labels: &[&str]) -> Option<f64> {
        self.baluster.settled().await;
        let page = self.get("/metrics").await.body;
        let series = page.lines().filter(|line| {
            line.split(['{', ' ']).next() == Some(name)
                && labels.iter().all(|label| line.contains(label))
        });
        series
            .map(|line| line.rsplit(' ').next().unwrap().parse::<f64>().unwrap())
            .reduce(|a, b| a + b)
    }
}

/// An HTTP client of one gateway.
#[derive(Clone)]
pub struct Door {
    pub address: String,
    client: reqwest::Client,
    headers: Vec<(&'static str, String)>,
}

pub struct Got {
    pub status: u16,
    pub headers: reqwest::header::HeaderMap,
    pub body: String,
}

impl Got {
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.body).unwrap()
    }

    pub fn header(&self, name: &str) -> &str {
        self.headers.get(name).map_or("", |value| value.to_str().unwrap())
    }

    pub fn error(&self) -> (u16, &str) {
        (self.status, self.header("x-baluster-error"))
    }

    pub fn heard(&self, api: Api) -> Heard {
        if self.header("content-type").contains("stream") {
            api.hear_events(&parse_sse(&self.body))
        } else {
            api.hear_answer(&self.json())
        }
    }

    async fn read(response: reqwest::Response) -> Self {
        let (status, headers) = (response.status().as_u16(), response.headers().clone());
        let body = if headers
            .get("content-type")
            .is_some_and(|it| it == "application/vnd.amazon.eventstream")
        {
            clouds::from_aws(&response.bytes().await.unwrap())
        } else {
            response.text().await.unwrap()
        };
        Self { status, headers, body }
    }
}

impl Door {
    pub fn new(address: &str) -> Self {
        let client = reqwest::Client::builder().tls_certs_only([]).no_proxy().build().unwrap();
        Self { address: address.into(), client, headers: Vec::new() }
    }

    pub fn header(&self, name: &'static str, value: &str) -> Self {
        let mut door = self.clone();
        door.headers.push((name, value.into()));
        door
    }

    pub fn key(&self, key: &str) -> Self {
        self.header("authorization", &format!("Bearer {key}"))
    }

    async fn send(&self, method: reqwest::Method, path: &str, body: Vec<u8>) -> reqwest::Response {
        let request =
            self.client.request(method, format!("http://{}{path}", self.address)).body(body);
        self.headers
            .iter()
            .fold(request, |request, (name, value)| request.header(*name, value))
            .send()
            .await
            .unwrap()
    }

    pub async fn get(&self, path: &str) -> Got {
        Got::read(self.send(reqwest::Method::GET, path, Vec::new()).await).await
    }

    pub async fn open(&self, path: &str, body: impl ToString) -> reqwest::Response {
        let (path, body) = clouds::to_path(path, body.to_string());
        self.send(reqwest::Method::POST, &path, body.into()).await
    }

    pub async fn post(&self, path: &str, body: impl ToString) -> Got {
        Got::read(self.open(path, body).await).await
    }

    pub async fn post_bytes(&self, path: &str, body: Vec<u8>) -> Got {
        Got::read(self.send(reqwest::Method::POST, path, body).await).await
    }

    pub async fn ask_model(&self, model: &str, api: Api, text: &str, stream: bool) -> Got {
        self.post(api.path(), with(api.request(text, stream), json!({"model": model}))).await
    }

    pub async fn chat_with(&self, model: &str, text: &str) -> Got {
        self.ask_model(model, Api::Chat, text, false).await
    }

    pub async fn ask(&self, api: Api, text: &str, stream: bool) -> Got {
        self.post(api.path(), api.request(text, stream)).await
    }

    pub async fn chat(&self, text: &str) -> Got {
        self.ask(Api::Chat, text, false).await
    }
}

/// Every API, buffered and streamed.
pub fn every_way() -> impl Iterator<Item = (Api, bool)> {
    super::APIS.into_iter().flat_map(|api| [(api, false), (api, true)])
}

/// Reads a stream until its text so far holds `wanted`.
pub async fn read_until(response: &mut reqwest::Response, wanted: &str) -> String {
    let mut body = Vec::new();
    while !String::from_utf8_lossy(&body).contains(wanted) {
        body.extend(
            response
                .chunk()
                .await
                .unwrap()
                .unwrap_or_else(|| panic!("the stream ended without {wanted:?}")),
        );
    }
    String::from_utf8_lossy(&body).into()
}

/// Changes some top-level members of a request.
pub fn with(mut request: Value, members: Value) -> Value {
    request.as_object_mut().unwrap().extend(members.as_object().unwrap().clone());
    request
}
