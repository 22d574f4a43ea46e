//! Installs the process's log, metrics and traces. The library itself installs no global.

use std::io::{self, IsTerminal};

use anyhow::{Context, ensure};
use opentelemetry::global;
use opentelemetry_otlp::{MetricExporter, SpanExporter};
use opentelemetry_sdk::Resource;
use opentelemetry_sdk::metrics::SdkMeterProvider;
use opentelemetry_sdk::trace::SdkTracerProvider;
use prometheus::{Registry, TextEncoder};
use tracing::{Level, level_filters::LevelFilter};
use tracing_subscriber::filter::filter_fn;
use tracing_subscriber::prelude::*;
use tracing_subscriber::{EnvFilter, fmt};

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
}

impl Telemetry {
    pub(crate) fn none() -> Self {
        install_log(LogFormat::Text, LevelFilter::WARN);
        Self::default()
    }

    pub(crate) fn for_call() -> anyhow::Result<Self> {
        Self::none().export(false)
    }

    pub(crate) fn for_server(format: Option<LogFormat>) -> anyhow::Result<Self> {
        let default = if io::stderr().is_terminal() { LogFormat::Text } else { LogFormat::Json };
        install_log(format.unwrap_or(default), LevelFilter::INFO);
        Self::default().export(true)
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
        if wants_otlp("METRICS")? {
            meters = meters.with_periodic_exporter(
                MetricExporter::builder().with_http().build().context(unusable)?,
            );
        }
        global::set_meter_provider(self.meters.insert(meters.build()).clone());
        if wants_otlp("TRACES")? {
            let exporter = SpanExporter::builder().with_http().build().context(unusable)?;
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
    }
}

fn variable(name: &str) -> Option<String> {
    std::env::var(format!("OTEL_{name}")).ok().filter(|value| !value.is_empty())
}

/// Nothing is exported unless a variable asks for it.
fn wants_otlp(signal: &str) -> anyhow::Result<bool> {
    let setting = |name: &str| {
        variable(&format!("EXPORTER_OTLP_{signal}_{name}"))
            .or_else(|| variable(&format!("EXPORTER_OTLP_{name}")))
    };
    let wanted = match variable(&format!("{signal}_EXPORTER")) {
        _ if variable("SDK_DISABLED").is_some_and(|value| value.eq_ignore_ascii_case("true")) => {
            false
        }
        Some(exporters) => exporters.to_lowercase().contains("otlp"),
        None => setting("ENDPOINT").is_some(),
    };
    ensure!(
        !wanted
            || !setting("PROTOCOL").is_some_and(|protocol| protocol.eq_ignore_ascii_case("grpc")),
        "OTLP is exported over HTTP, not gRPC; set OTEL_EXPORTER_OTLP_PROTOCOL=http/protobuf, and use the collector's port 4318"
    );
    Ok(wanted)
}

fn install_log(format: LogFormat, level: LevelFilter) {
    let chosen = EnvFilter::builder().with_default_directive(level.into()).from_env_lossy();
    // Other crates' debug events hold bodies and what plugins print, whatever RUST_LOG asks for.
    let text_free =
        filter_fn(|event| event.target().starts_with("baluster") || *event.level() <= Level::WARN);
    let log = fmt::layer().with_writer(io::stderr).with_ansi(io::stderr().is_terminal());
    let log = if format == LogFormat::Json {
        log.json().flatten_event(true).boxed()
    } else {
        log.boxed()
    };
    tracing_subscriber::registry().with(chosen).with(text_free).with(log).init();
}
