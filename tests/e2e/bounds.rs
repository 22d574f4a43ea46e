//! The output cap, the pinned model, the deadline and the input budget.

use baluster::{Adjustment, Client, Error, Request};
use futures_util::StreamExt;

use crate::support::*;

#[tokio::test]
async fn the_output_cap_is_the_smaller_of_the_callers_and_the_ceiling_and_is_always_sent() {
    let rig = Setup::with_pii().model("max_output_tokens = 100").start().await;
    for (api, stream) in every_way() {
        let field = api.cap_field();
        for (asked, sent) in [
            (json!(null), 100),
            (json!(50), 50),
            (json!(5000), 100),
            (json!(-1), 100),
            (json!(1e30), 100),
        ] {
            let got = rig.post(api.path(), api.capped(api.request("hi", stream), asked)).await;
            assert_eq!(rig.provider.last().cap(), sent);
            assert_eq!(
                got.header("x-baluster-adjusted"),
                if sent == 100 { format!("{field}=100") } else { String::new() }
            );
        }
        let got = rig.post(api.path(), api.capped(api.request("hi", stream), "9999")).await;
        assert_eq!(got.error(), (400, "invalid_request"));
    }
}

#[tokio::test]
async fn no_other_field_gets_around_the_cap() {
    let rig = Setup::with_pii().model("max_output_tokens = 100").start().await;
    let sent = async |api: Api, fields| {
        assert_eq!(rig.post(api.path(), with(api.request("hi", false), fields)).await.status, 200);
        rig.provider.last().json
    };
    let both = sent(Api::Chat, json!({"max_tokens": 900, "max_completion_tokens": 900})).await;
    assert_eq!([&both["max_tokens"], &both["max_completion_tokens"]], [100, 100]);
    for choices in ["n", "n_cmpl", "best_of"] {
        assert_eq!(sent(Api::Chat, json!({choices: 4})).await["max_tokens"], 25);
    }
    for api in COMMON_APIS {
        assert_eq!(sent(api, json!({"n_predict": -1})).await["n_predict"], 100);
    }
    let fallbacks =
        sent(Api::Messages, json!({"fallbacks": [{"model": "m", "max_tokens": 900}]})).await;
    assert_eq!(fallbacks["fallbacks"][0]["max_tokens"], 100);
    for fields in [json!({"n": 101}), json!({"n": "2"}), json!({"MAX_TOKENS": 900})] {
        assert_eq!(
            rig.post(Api::Chat.path(), with(Api::Chat.request("hi", false), fields)).await.error(),
            (400, "invalid_request")
        );
    }
    let repeated =
        r#"{"messages":[{"role":"user","content":"hi"}],"max_tokens":1,"max_tokens":900}"#;
    assert_has(rig.post(Api::Chat.path(), repeated).await.body, &["repeats a key"]);
}

#[tokio::test]
async fn output_cap_field_forces_the_spelling_that_a_server_honours() {
    let rig = Setup::with_pii().model("output_cap_field = 'max_tokens'").start().await;
    rig.post(
        Api::Chat.path(),
        with(Api::Chat.request("hi", false), json!({"max_completion_tokens": 9})),
    )
    .await;
    assert_eq!(rig.provider.last().json["max_tokens"], 9);
    assert_lacks(rig.provider.last().raw, &["max_completion_tokens"]);
}

#[tokio::test]
async fn a_thinking_budget_is_lowered_to_fit_or_refused_naming_the_setting() {
    let thinking =
        json!({"max_tokens": 9000, "thinking": {"type": "enabled", "budget_tokens": 8000}});
    let request = with(Api::Messages.request("hi", false), thinking);
    let rig = Setup::with_pii().model("max_output_tokens = 2000").start().await;
    assert_eq!(
        rig.post("/v1/messages", &request).await.header("x-baluster-adjusted"),
        "max_tokens=2000, budget_tokens=1999"
    );
    assert_eq!(rig.provider.last().json["thinking"]["budget_tokens"], 1999);

    let got = Setup::with_pii().start().await.post("/v1/messages", &request).await;
    assert_eq!(got.error(), (400, "invalid_request"));
    assert_has(got.body, &["max_output_tokens"]);
}

#[tokio::test]
async fn the_model_is_always_sent_and_another_is_refused() {
    let rig = Setup::with_pii().start().await;
    for (api, stream) in every_way() {
        let got =
            rig.post(api.path(), with(api.request("hi", stream), json!({"model": "dearer"}))).await;
        assert_eq!(got.error(), (400, "model_not_allowed"));
    }
    let fallback =
        with(Api::Messages.request("hi", false), json!({"fallbacks": [{"model": "dearer"}]}));
    assert_eq!(rig.post("/v1/messages", fallback).await.error(), (400, "model_not_allowed"));
    let mut named = Request::user("hi");
    named.model = Some("dearer".into());
    for request in [named, Request::user("hi").option("model", "dearer")] {
        assert!(matches!(
            rig.models()[0].stream(&request).await.err(),
            Some(Error::ModelNotAllowed(_))
        ));
    }
    assert_eq!(rig.provider.count(), 0);
    assert_eq!(
        rig.metric("baluster_plugin_duration_seconds_count", &[]).await,
        None,
        "a forbidden call is not inspected"
    );
    assert_eq!(rig.metric("baluster_call_duration_seconds_count", &[]).await, None, "nor counted");

    rig.models()[1].complete(&Request::user("hi")).await.unwrap();
    assert_eq!(rig.provider.last().json["model"], "m");
}

#[tokio::test]
async fn a_host_reads_clamps_from_the_answer_and_keeps_its_request() {
    let rig = Setup::with_pii().start().await;
    let request = Request::user("ada@example.com").max_output_tokens(9000);
    for (model, api) in rig.models().iter().zip(LIBRARY_APIS) {
        let before = request.clone();
        assert_eq!(
            model.complete(&request).await.unwrap().adjustments,
            [Adjustment::Clamped { field: api.cap_field(), to: 1024 }]
        );
        assert_eq!(request, before);
    }
}

#[tokio::test]
async fn one_deadline_covers_the_plugins_and_the_whole_stream() {
    let rig = Setup::with("unruly", &unruly("timeout = '1h'\nreading = 'whole'"))
        .model("timeout = '3s'")
        .start()
        .await;
    rig.provider.script(|sent| sent.answer(&[says(&["a", "b"])]).stalled_after(2));
    let (plugin, buffered, streamed) =
        tokio::join!(rig.chat("!sleep"), rig.chat("hi"), rig.ask(Api::Messages, "hi", true));
    assert_eq!([plugin.error(), buffered.error()], [(504, "timeout"); 2]);
    assert_eq!(streamed.heard(Api::Messages).error.unwrap(), "timeout");
    assert_eq!(
        rig.metric("baluster_call_duration_seconds_count", &["outcome=\"error\""]).await,
        Some(2.0)
    );
    eventually("the provider's requests stop", async || rig.provider.open() == 0).await;
}

#[tokio::test]
async fn a_canceled_stream_stops_the_provider_and_keeps_the_usage_that_had_arrived() {
    let rig = Setup::with_pii().model("timeout = '1h'").start().await;
    rig.provider.script(|sent| sent.answer(&[says(&["first", "second"])]).stalled_after(3));
    let mut events = rig.models()[1].stream(&Request::user("hi")).await.unwrap();
    events.next().await.unwrap().unwrap();
    let mut response = rig.open("/v1/messages", Api::Messages.request("hi", true)).await;
    read_until(&mut response, "first").await;
    drop((events, response));
    eventually("the provider's requests stop", async || rig.provider.open() == 0).await;
    assert_eq!(
        rig.metric("baluster_call_duration_seconds_count", &["outcome=\"canceled\""]).await,
        Some(2.0)
    );
    assert_eq!(rig.metric("baluster_input_tokens_total", &[]).await, Some(22.0));
    assert!(rig.audit().await.iter().all(|line| line["outcome"] == "canceled"));
}

#[tokio::test]
async fn the_input_budget_counts_four_characters_a_token_rounded_up() {
    let setup = Setup::with_pii().model("input_token_budget = 3");
    let rig = setup.clone().start().await;
    for (api, stream) in every_way() {
        assert_eq!(rig.ask(api, &"é".repeat(12), stream).await.status, 200);
        let got = rig.ask(api, &"é".repeat(13), stream).await;
        assert_eq!(got.error(), (400, "input_budget_exceeded"));
        assert_has(got.body, &["about 4 tokens", "input_token_budget of 3"]);
    }
    let with_instructions =
        baluster::Prompt::new("p", "1", "m", "twelve chars").apply(Request::user("x"));
    let refusal = rig.models()[0].stream(&with_instructions).await.err();
    assert!(matches!(refusal, Some(Error::InputBudgetExceeded { estimate: 4, budget: 3 })));

    let rig = setup.start_with(|builder| builder.token_estimator(|_| 99)).await.unwrap();
    assert_has(rig.chat("x").await.body, &["about 99 tokens"]);
}
