//! Installs the process's log, metrics and traces. The library itself installs no global.

use std::fs::File;
use std::io::{self, IsTerminal};
use std::time::Duration;

use anyhow::{Context, bail};
use opentelemetry::global;
use opentelemetry_otlp::{
    MetricExporter, Protocol, SpanExporter, WithExportConfig, WithHttpConfig,
};
use opentelemetry_sdk::Resource;
use opentelemetry_sdk::metrics::SdkMeterProvider;
use opentelemetry_sdk::trace::SdkTracerProvider;
use prometheus::{Registry, TextEncoder};
use tracing::{Level, level_filters::LevelFilter};
use tracing_subscriber::filter::filter_fn;
use tracing_subscriber::fmt::MakeWriter;
use tracing_subscriber::prelude::*;
use tracing_subscriber::{EnvFilter, fmt};

use crate::log_queue::LogQueue;
use crate::notices::Notices;

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub(crate) enum LogFormat {
    Text,
    Json,
}

#[derive(Default)]
pub(crate) struct Telemetry {
    registry: Registry,
    meters: Option<SdkMeterProvider>,
    tracers: Option<SdkTracerProvider>,
    log: Option<LogQueue>,
}

impl Telemetry {
    pub(crate) fn none() -> Self {
        install_log(LogFormat::Text, LevelFilter::WARN, Some(Notices), io::stderr);
        Self::default()
    }

    /// The library's log would repeat, for an operator, each failure that an author is shown in full.
    pub(crate) fn for_author() -> Self {
        install_log(LogFormat::Text, LevelFilter::OFF, Some(Notices), io::sink);
        Self::default()
    }

    pub(crate) fn for_call() -> anyhow::Result<Self> {
        Self::none().export(false)
    }

    pub(crate) fn for_server(format: Option<LogFormat>) -> anyhow::Result<Self> {
        let default = if io::stderr().is_terminal() { LogFormat::Text } else { LogFormat::Json };
        let log = LogQueue::start(io::stderr())?;
        install_log(format.unwrap_or(default), LevelFilter::INFO, None, log.clone());
        let telemetry = Self { log: Some(log.clone()), ..Self::default() }.export(true)?;
        global::meter("baluster")
            .u64_observable_counter("baluster.log.dropped")
            .with_unit("{line}")
            .with_description("Log lines that stderr did not take")
            .with_callback(move |counter| counter.observe(log.dropped(), &[]))
            .build();
        Ok(telemetry)
    }

    /// Exports nothing, since any `OTEL_*` variables are meant for the program that is run.
    pub(crate) fn for_run(file: File) -> anyhow::Result<Self> {
        let log = LogQueue::start(file)?;
        install_log(LogFormat::Json, LevelFilter::INFO, Some(Notices), log.clone());
        Ok(Self { log: Some(log), ..Self::default() })
    }

    fn export(mut self, prometheus: bool) -> anyhow::Result<Self> {
        let mut resource = Resource::builder();
        if variable("SERVICE_NAME").is_none()
            && !variable("RESOURCE_ATTRIBUTES").is_some_and(|list| list.contains("service.name="))
        {
            resource = resource.with_service_name("baluster");
        }
        let resource = resource.build();
        let mut meters = SdkMeterProvider::builder().with_resource(resource.clone());
        if prometheus {
            let reader = opentelemetry_prometheus::exporter()
                .with_registry(self.registry.clone())
                .scope_info_enabled(false);
            meters = meters.with_reader(reader.build()?);
        }
        let unusable = "the OTEL_EXPORTER_OTLP_* variables are not usable";
        if let Some(protocol) = otlp_protocol("METRICS")? {
            meters = meters.with_periodic_exporter(
                MetricExporter::builder()
                    .with_http()
                    .with_http_client(otlp_client("METRICS")?)
                    .with_protocol(protocol)
                    .build()
                    .context(unusable)?,
            );
        }
        global::set_meter_provider(self.meters.insert(meters.build()).clone());
        if let Some(protocol) = otlp_protocol("TRACES")? {
            let exporter = SpanExporter::builder()
                .with_http()
                .with_http_client(otlp_client("TRACES")?)
                .with_protocol(protocol)
                .build()
                .context(unusable)?;
            let tracers =
                SdkTracerProvider::builder().with_resource(resource).with_batch_exporter(exporter);
            global::set_tracer_provider(self.tracers.insert(tracers.build()).clone());
        }
        Ok(self)
    }

    pub(crate) fn metrics_page(&self) -> impl Fn() -> String + Send + Sync + 'static {
        let registry = self.registry.clone();
        move || TextEncoder::new().encode_to_string(&registry.gather()).unwrap_or_default()
    }

    pub(crate) fn flush(self) {
        let results = [
            self.tracers.map(|tracers| tracers.shutdown()),
            self.meters.map(|meters| meters.shutdown()),
        ];
        for error in results.into_iter().flatten().filter_map(Result::err) {
            tracing::warn!(%error, "telemetry could not be exported");
        }
        self.log.inspect(|log| log.finish());
    }
}

fn variable(name: &str) -> Option<String> {
    std::env::var(format!("OTEL_{name}")).ok().filter(|value| !value.is_empty())
}

fn otlp_setting(signal: &str, name: &str) -> Option<String> {
    variable(&format!("EXPORTER_OTLP_{signal}_{name}"))
        .or_else(|| variable(&format!("EXPORTER_OTLP_{name}")))
}

/// The exporter's own client would ignore the variable that names an authority.
fn otlp_client(signal: &str) -> anyhow::Result<reqwest::blocking::Client> {
    let timeout = otlp_setting(signal, "TIMEOUT").and_then(|millis| millis.parse().ok());
    let mut client = reqwest::blocking::Client::builder()
        .timeout(Duration::from_millis(timeout.unwrap_or(10_000)));
    if let Some(path) = otlp_setting(signal, "CERTIFICATE") {
        let problem = "OTEL_EXPORTER_OTLP_CERTIFICATE must name a PEM file that can be read";
        let text = std::fs::read(path).context(problem)?;
        client =
            client.tls_certs_merge(reqwest::Certificate::from_pem_bundle(&text).context(problem)?);
    }
    // A blocking client cannot be made on a thread of the runtime.
    let built = std::thread::spawn(|| client.build()).join();
    Ok(built.map_err(|_| anyhow::anyhow!("the exporter's client could not be made"))??)
}

/// Nothing is exported unless a variable asks for it.
fn otlp_protocol(signal: &str) -> anyhow::Result<Option<Protocol>> {
    let setting = |name| otlp_setting(signal, name);
    let wanted = match variable(&format!("{signal}_EXPORTER")) {
        _ if variable("SDK_DISABLED").is_some_and(|value| value.eq_ignore_ascii_case("true")) => {
            false
        }
        Some(exporters) => exporters.to_lowercase().contains("otlp"),
        None => setting("ENDPOINT").is_some(),
    };
    match setting("PROTOCOL").unwrap_or_default().to_lowercase().as_str() {
        _ if !wanted => Ok(None),
        "grpc" => bail!(
            "OTLP is exported over HTTP, not gRPC; set OTEL_EXPORTER_OTLP_PROTOCOL=http/protobuf, and use the collector's port 4318"
        ),
        "http/json" => Ok(Some(Protocol::HttpJson)),
        _ => Ok(Some(Protocol::HttpBinary)),
    }
}

fn install_log(
    format: LogFormat,
    level: LevelFilter,
    notices: Option<Notices>,
    writer: impl for<'a> MakeWriter<'a> + Send + Sync + 'static,
) {
    let chosen = EnvFilter::builder().with_default_directive(level.into()).from_env_lossy();
    // Other crates' debug events hold bodies and what plugins print, whatever RUST_LOG asks for.
    let text_free =
        filter_fn(|event| event.target().starts_with("baluster") || *event.level() <= Level::WARN);
    let log = fmt::layer().with_writer(writer).with_ansi(io::stderr().is_terminal());
    let log = if format == LogFormat::Json {
        log.json().flatten_event(true).boxed()
    } else {
        log.boxed()
    };
    let log = log.with_filter(chosen);
    tracing_subscriber::registry()
        .with(text_free)
        .with(log)
        .with(notices.map(Notices::layer))
        .init();
    // Otherwise each of the compiler's million trace events would go through those filters.
    log::set_max_level(log::LevelFilter::Warn);
}
