//! Families, aliases, shared defaults, headers, Azure, and reloading models.

use crate::support::*;

#[tokio::test]
async fn an_exact_name_wins_and_then_the_longest_pattern() {
    let rig = Setup::with_pii()
        .other_model("*", "max_output_tokens = 20")
        .other_model("big-*", "max_output_tokens = 30")
        .other_model("big-1", "max_output_tokens = 40")
        .start()
        .await;
    for (api, stream) in every_way() {
        for (name, cap) in [("org/any:v1", 20), ("big-2", 30), ("big-1", 40)] {
            assert_eq!(rig.ask_model(name, api, "hi", stream).await.status, 200);
            let sent = rig.provider.last();
            assert_eq!([&sent.json["model"], &sent.cap()], [&json!(name), &json!(cap)]);
        }
    }
}

#[tokio::test]
async fn a_family_takes_only_what_looks_like_a_name_and_adds_no_series_for_each() {
    let rig = Setup::with_pii().other_model("gpt-*", "").start().await;
    for name in ["gpt- my own words", &format!("gpt-{}", "x".repeat(5000))] {
        let got = rig.chat_with(name, "hi").await;
        assert_eq!(got.error(), (400, "model_not_allowed"));
        assert!(got.body.len() < 600);
    }
    rig.provider.script(|sent| {
        Canned::json(&with(
            Api::Chat.answer(&[says(&["ok"])]),
            json!({"model": sent.json["model"]}),
        ))
    });
    for number in 0..20 {
        assert_eq!(rig.chat_with(&format!("gpt-{number}"), "hi").await.status, 200);
    }
    assert_eq!(
        rig.metric("baluster_requests_total", &["model=\"gpt-*\"", "success"]).await,
        Some(20.0)
    );
    assert_lacks(rig.get("/metrics").await.body, &["gpt-1"]);
    assert_eq!(rig.audit().await.pop().unwrap()["model"], "gpt-19");
}

#[tokio::test]
async fn an_alias_is_sent_under_its_upstream_name_with_the_shared_defaults() {
    let rig = Setup::with_pii()
        .other_model("fast", "upstream_model = 'mini-4'")
        .other_model("own", "max_output_tokens = 32")
        .tables("[model_defaults]\nmax_output_tokens = 64")
        .start()
        .await;
    for (api, stream) in every_way() {
        for (name, upstream, cap) in [("fast", "mini-4", 64), ("own", "own", 32)] {
            rig.ask_model(name, api, "hi", stream).await;
            let sent = rig.provider.last();
            assert_eq!([&sent.json["model"], &sent.cap()], [&json!(upstream), &json!(cap)]);
        }
    }
    assert_eq!(rig.chat_with("mini-4", "hi").await.error(), (400, "model_not_allowed"));
}

#[tokio::test]
async fn a_cap_that_is_the_clients_business_is_neither_added_nor_lowered() {
    let rig = Setup::with_pii().model("max_output_tokens = 'client'").start().await;
    for cap in [Value::Null, json!(500_000)] {
        let got = rig
            .post(
                Api::Chat.path(),
                with(Api::Chat.request("hi", false), json!({"max_tokens": cap})),
            )
            .await;
        assert_eq!(
            (&rig.provider.last().json["max_tokens"], got.header("x-baluster-adjusted")),
            (&cap, "")
        );
    }
}

#[tokio::test]
async fn headers_are_added_and_only_the_listed_ones_are_forwarded() {
    let lines = "headers = { x-team = 'blue' }\nforward_headers = ['User-Agent', 'x-*']";
    let rig = Setup::with_pii().model(lines).start().await;
    let door = [
        ("user-agent", "app/1"),
        ("x-app", "cli"),
        ("x-team", "red"),
        ("from", "me"),
        ("x-api-key", "mine"),
        ("x-baluster-key", "mine"),
    ]
    .iter()
    .fold(rig.door.clone(), |door, (name, value)| door.header(name, value));
    for api in APIS {
        door.ask(api, "hi", false).await;
        let sent = rig.provider.last().headers;
        assert_eq!(
            ["user-agent", "x-app", "x-team"].map(|name| &sent[name]),
            ["app/1", "cli", "blue"]
        );
        assert_lacks(format!("{sent:?}"), &["from", "mine", "\"red\""]);
    }
    for line in [
        "forward_headers = ['authorization']",
        "headers = { Host = 'a' }",
        "headers = { a = \"b\\nc\" }",
    ] {
        assert_has(Setup::with_pii().model(line).faults().await, &["headers: "]);
    }
}

#[tokio::test]
async fn models_reload_and_a_bad_entry_leaves_the_running_ones() {
    let rig = Setup::with_pii().other_model("old", "").start().await;
    rig.change("baluster.toml", "'old'", "'new'");
    rig.baluster.reload().await.unwrap();
    assert_eq!(rig.chat_with("old", "hi").await.error(), (400, "model_not_allowed"));
    assert_has(rig.get("/v1/models").await.body, &["new"]);
    rig.change("baluster.toml", "'new'", "'newer'\nfallback = ['gone']");
    assert_has(rig.baluster.reload().await.unwrap_err().to_string(), &["fallback", "gone"]);
    assert_eq!(rig.chat_with("new", "hi").await.status, 200);
}

#[tokio::test]
async fn azure_is_served_on_its_own_routes_and_sent_its_own_paths() {
    let azure = |name, more| {
        format!(
            "[[models]]\nname = '{name}'\nprovider = 'azure'\nendpoint = 'PROVIDER'\napi_key_env = 'TEST_KEY'\n{more}"
        )
    };
    let rig = Setup::with_pii()
        .tables(&azure("dated", "api_version = '2024-10-21'\nupstream_model = 'east'"))
        .tables(&azure("plain", ""))
        .tables(&caller("web", ""))
        .start_with(|builder| builder.provider(baluster_openai::Azure))
        .await
        .unwrap();
    for (route, model, path, query) in [
        (
            "/openai/deployments/dated/chat/completions?api-version=1",
            "dated",
            "/openai/deployments/east/chat/completions",
            Some("api-version=2024-10-21"),
        ),
        // The path decides.
        (
            "/openai/deployments/plain/chat/completions",
            "dated",
            "/openai/v1/chat/completions",
            None,
        ),
        ("/openai/v1/chat/completions", "plain", "/openai/v1/chat/completions", None),
        ("/v1/chat/completions", "plain", "/openai/v1/chat/completions", None),
    ] {
        let request = with(Api::Chat.request("ada@example.com", false), json!({"model": model}));
        assert_eq!(rig.header("api-key", "web").post(route, request).await.status, 200, "{route}");
        let sent = rig.provider.last();
        assert_eq!(
            (&*sent.path, sent.query.as_deref(), sent.text()),
            (path, query, "[redacted-email]")
        );
        assert_eq!(sent.headers["api-key"], PROVIDER_KEY);
    }
}
