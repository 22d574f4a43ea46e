//! Metrics, traces, logs and the audit log.

use std::fs;

use baluster::{Answer, Client, Prompt, Request};
use baluster_testing::Replay;

use crate::support::*;

const CONTRACT: &str = "name = 'triage'\nversion = '3'\nmodel = 'm'\nsystem = 'Be a secret agent'";

#[tokio::test]
async fn the_three_instruments_carry_the_calls_identity() {
    let rig = Setup::with_pii().start().await;
    rig.models()[0]
        .complete(
            &Prompt::new("triage", "3", "m", "Be brief").apply(Request::user("a@example.com")),
        )
        .await
        .unwrap();
    rig.ask(Api::Messages, "hi", true).await;
    for labels in [
        ["provider=\"openai\"", "prompt_name=\"triage\"", "prompt_version=\"3\""],
        ["provider=\"anthropic\"", "prompt_name=\"unknown\"", "prompt_version=\"unknown\""],
    ] {
        let labels = [&labels[..], &["model=\"m-1\"", "cached=\"false\""]].concat();
        assert_eq!(rig.metric("baluster_input_tokens_total", &labels).await, Some(11.0));
        assert_eq!(rig.metric("baluster_output_tokens_total", &labels).await, Some(7.0));
        assert_eq!(
            rig.metric(
                "baluster_call_duration_seconds_count",
                &[&labels[..], &["outcome=\"success\""]].concat()
            )
            .await,
            Some(1.0)
        );
    }
    assert_eq!(
        rig.metric("gen_ai_client_token_usage_sum", &["gen_ai_token_type=\"input\""]).await,
        Some(22.0)
    );
    assert_eq!(
        rig.metric("baluster_plugin_duration_seconds_count", &["plugin=\"pii\""]).await,
        Some(2.0)
    );
    assert_eq!(rig.metric("baluster_plugin_edits_total", &["plugin=\"pii\""]).await, Some(1.0));
}

#[tokio::test]
async fn a_count_that_was_not_reported_is_not_zero_and_names_fall_back() {
    let own = Replay::new([Answer::from_text("ok")]).unwrap();
    let setup = Setup::with_pii().tables("[[models]]\nname = 'own'\nprovider = 'InHouse'");
    let rig = setup.start_with(|builder| builder.client("inhouse", own)).await.unwrap();
    rig.baluster.model("own").unwrap().complete(&Request::user("hi")).await.unwrap();
    assert_eq!(rig.metric("baluster_input_tokens_total", &[]).await, None);
    assert_eq!(
        rig.metric(
            "baluster_call_duration_seconds_count",
            &["provider=\"inhouse\"", "model=\"own\""]
        )
        .await,
        Some(1.0)
    );
}

#[tokio::test]
async fn anthropics_cached_input_and_compaction_are_added_to_its_counts() {
    let rig = Setup::with_pii().start().await;
    rig.provider.script(|sent| {
        let mut events = sent.api().events(&[]);
        events[0]["message"]["usage"] = json!({"input_tokens": 1, "cache_read_input_tokens": 20, "cache_creation_input_tokens": 300});
        let iterations = json!([{"type": "compaction", "input_tokens": 4000, "output_tokens": 50}, {"type": "message", "input_tokens": 2}]);
        events[1]["usage"] = json!({"input_tokens": 2, "cache_read_input_tokens": null, "output_tokens": 7, "iterations": iterations});
        Canned::events(&events)
    });
    rig.ask(Api::Messages, "hi", true).await;
    assert_eq!(
        rig.audit().await[0]["usage"],
        json!({"input_tokens": 4322, "output_tokens": 57, "cache_read_tokens": 20, "cache_write_tokens": 300})
    );
}

#[tokio::test]
async fn labels_stay_bounded_whatever_callers_send() {
    let rig = Setup::with_pii().start().await;
    for api in APIS {
        rig.post(api.path(), with(api.request("hi", false), json!({"model": "invented"}))).await;
        rig.header("x-baluster-prompt", "invented@1").ask(api, "hi", false).await;
        rig.key("invented").post(api.path(), api.with_tools("hi", false, &["invented"])).await;
    }
    rig.get("/invented").await;
    assert_lacks(rig.get("/metrics").await.body, &["invented"]);
}

/// Makes two calls, the second from the cache, and returns the spans and all that was exported.
async fn exported(environment: &str) -> (Vec<Value>, String) {
    let (provider, collector) = (Provider::start().await, Provider::start().await);
    provider.will_say(&[says(&["whispered reply"])]);
    collector.script(|_| Canned::raw("{}"));
    let setup = Setup::with("badges", &unruly(""))
        .top(environment)
        .top("prompt_dir = 'prompts'")
        .file("prompts/t.toml", CONTRACT);
    let folder = setup.model("cache = true").write(&provider.url);
    let variables = [
        ("OTEL_EXPORTER_OTLP_ENDPOINT", &*collector.url),
        ("OTEL_EXPORTER_OTLP_PROTOCOL", "http/json"),
        ("RUST_LOG", "trace"),
    ];
    let mut server = Server::start(folder.path(), &variables).await;
    let door = server
        .door
        .header("x-baluster-prompt", "triage@3")
        .header("traceparent", &format!("00-{}-{}-01", "a".repeat(32), "b".repeat(16)));
    for text in ["private ST-40417", "private ST-40417", "!trap private", "!error private"] {
        door.ask(Api::Chat, text, true).await;
    }
    server.stop().await;
    let traces = collector.sent().into_iter().filter(|sent| sent.path == "/v1/traces");
    let spans = traces
        .flat_map(|sent| {
            sent.json["resourceSpans"][0]["scopeSpans"][0]["spans"].as_array().unwrap().clone()
        })
        .collect();
    let audit = fs::read_to_string(folder.path().join("audit.jsonl")).unwrap();
    (
        spans,
        collector.sent().into_iter().map(|sent| sent.raw).chain([server.log(), audit]).collect(),
    )
}

#[tokio::test]
async fn an_otlp_receiver_gets_one_span_with_the_prompt_hash_and_no_text() {
    let (spans, all) = exported("environment = 'staging'").await;
    let [span] = &spans[..] else { panic!("{spans:?}") };
    assert_eq!(
        [&span["name"], &span["kind"], &span["traceId"], &span["parentSpanId"]],
        [&json!("chat m"), &json!(3), &json!("a".repeat(32)), &json!("b".repeat(16))]
    );
    assert_has(
        span.to_string(),
        &[
            &sha256("triage|3|m|Be a secret agent"),
            "baluster.prompt.version",
            "gen_ai.provider.name",
            "gen_ai.usage.input_tokens",
        ],
    );
    assert_has(
        &all,
        &[
            "baluster.input_tokens",
            "baluster.output_tokens",
            "baluster.call.duration",
            "gen_ai.client.operation.duration",
            "model call",
        ],
    );
    assert_lacks(&all, &["private", "ST-40417", "whispered", "secret agent", PROVIDER_KEY]);
}

#[tokio::test]
async fn otlp_is_protobuf_unless_another_protocol_is_set() {
    let (provider, collector) = (Provider::start().await, Provider::start().await);
    collector.will_send(Canned::default());
    let folder = Setup::with_pii().write(&provider.url);
    let mut server =
        Server::start(folder.path(), &[("OTEL_EXPORTER_OTLP_ENDPOINT", &collector.url)]).await;
    server.door.chat("hi").await;
    server.stop().await;
    let types = Vec::from_iter(
        collector.sent().into_iter().map(|sent| sent.headers["content-type"].clone()),
    );
    assert_eq!(types, ["application/x-protobuf"; 2]);
}

#[tokio::test]
async fn in_development_traces_hold_the_redacted_text_and_logs_a_plugins_panic() {
    let (spans, all) = exported("environment = 'development'").await;
    assert_has(spans[0].to_string(), &["private [badge]", "whispered reply"]);
    assert_has(all, &["choked on !trap private"]);
}

#[tokio::test]
async fn an_audit_line_says_what_happened_to_a_call() {
    let setup = Setup::with("badges", &unruly(""))
        .top("prompt_dir = 'prompts'")
        .file("prompts/t.toml", CONTRACT);
    let rig = setup.tables(&caller("web", "")).start().await;
    let request = with(
        Api::Chat.with_tools("Badge ST-40417, ST-40417", false, &["f"]),
        json!({"max_tokens": 5000}),
    );
    let got = rig
        .key("web")
        .header("x-baluster-prompt", "triage@3")
        .post(Api::Chat.path(), request)
        .await;
    let [line] = &rig.audit().await[..] else { panic!() };
    let digest = sha256(fs::read(root().join("tests/plugins/unruly.wasm")).unwrap());
    let expected = json!({
        "format": 1, "time": line["time"], "request_id": got.header("x-baluster-request-id"), "api": "chat_completions",
        "caller": "web", "model": "m", "provider": "openai",
        "prompt": {"name": "triage", "version": "3", "hash": sha256("triage|3|m|Be a secret agent")},
        "plugins": [{"name": "badges", "digest": digest, "policy": line["plugins"][0]["policy"], "duration_us": line["plugins"][0]["duration_us"].as_u64().unwrap(), "mode": "enforce", "findings": [{"rule": "badge", "action": "redact", "count": 2, "role": "user", "message": 0}]}],
        "adjustments": [{"type": "clamped", "field": "max_tokens", "to": 1024}, {"type": "tool_removed", "name": "f"}],
        "uninspected": 0, "usage": {"input_tokens": 11, "output_tokens": 7}, "cached": false,
        "duration_ms": line["duration_ms"], "outcome": "success", "error": null,
    });
    assert_eq!(*line, expected);
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn sighup_reopens_the_audit_log_and_a_write_failure_is_loud() {
    let provider = Provider::start().await;
    let folder = Setup::with_pii().write(&provider.url);
    let (server, log) =
        (Server::start(folder.path(), &[]).await, folder.path().join("audit.jsonl"));
    fs::rename(&log, folder.path().join("rotated")).unwrap();
    std::os::unix::fs::symlink("/dev/full", &log).unwrap();
    server.signal("HUP");
    eventually("it reloads", async || server.log().contains("reloaded")).await;
    server.door.chat("hi").await;
    eventually("it complains", async || server.log().contains("the audit log cannot be written"))
        .await;
    assert_has(server.door.get("/metrics").await.body, &["baluster_audit_failures_total 1"]);
}
