//! Neither load, size nor slowness switches a guardrail off, and a monitor fails no call.

use std::time::Duration;

use baluster::hooks::{CallInfo, RequestGuardrail, Segment, Verdict};
use baluster::{Baluster, Client, PluginFault, Request, Settings};
use futures_util::future::join_all;

use crate::support::*;

fn lenient_pii(more: &str) -> Setup {
    Setup::with("pii", &format!("{PII}\non_error = 'allow'\n{more}")).model("timeout = '10m'")
}

#[tokio::test]
async fn calls_that_wait_for_a_core_are_masked_or_refused_as_overloaded() {
    let rig = lenient_pii("timeout = '20ms'").start().await;
    let text = format!("ada@example.com {}", "12-34 ".repeat(10_000));
    for got in join_all((0..48).map(|_| rig.chat(&text))).await {
        assert!([(200, ""), (503, "overloaded")].contains(&got.error()), "{}", got.body);
        assert_eq!(got.header("x-baluster-skipped"), "");
    }
    assert!(rig.provider.count() > 0);
    assert!(rig.provider.sent().iter().all(|sent| sent.text().starts_with("[redacted-email]")));
}

#[tokio::test]
async fn a_large_request_gets_the_time_that_it_needs() {
    let rig = lenient_pii("timeout = '20ms'").start().await;
    for row in ["12-34 ", "1042,17.50,2024-03-01,88213,0.25\n"] {
        let text = format!("ada@example.com {}", row.repeat((2 << 20) / row.len()));
        assert_eq!(rig.chat(&text).await.status, 200);
        assert!(rig.provider.last().text().starts_with("[redacted-email]"));
    }
}

#[tokio::test]
async fn a_plugin_that_only_a_large_request_breaks_is_not_skipped() {
    let rig = lenient_pii("").start().await;
    let text = "a@example.com ".repeat(260_000);
    assert_eq!(rig.chat(&text).await.error(), (503, "plugin_failed"));
    assert_eq!(rig.post("/v1/check", json!({"text": text})).await.error(), (503, "plugin_failed"));
    assert_eq!(rig.provider.count(), 0);
}

#[tokio::test]
async fn a_skip_shows_in_every_result() {
    let rig = Setup::with("bad", &unruly("on_error = 'allow'")).start().await;
    let text = format!("!trap {}", "and more ".repeat(1000));
    assert_eq!(rig.chat(&text).await.header("x-baluster-skipped"), "bad/trap");
    let skipped = json!([{"plugin": "bad", "reason": "trap"}]);
    assert_eq!(rig.post("/v1/check", json!({"text": text})).await.json()["skipped"], skipped);
    let answer = rig.models()[0].complete(&Request::user(&text)).await.unwrap();
    assert_eq!(json!(answer.skipped), skipped);
    assert_has(run(&rig.path(""), &["check", &text]).stderr, &["bad", "skipped"]);
}

#[tokio::test]
async fn a_reader_that_pauses_gets_the_same_answer() {
    let rig = lenient_pii("timeout = '20ms'\nsettings.answers = true").start().await;
    rig.provider.will_say(&[Said::Text(vec!["word ".repeat(9_600) + "odile@example.org "; 250])]);
    let unread = rig.open(Api::Chat.path(), Api::Chat.request("hi", true)).await;
    tokio::time::sleep(Duration::from_secs(2)).await;
    let text = Api::Chat.hear_events(&parse_sse(&unread.text().await.unwrap())).text;
    assert_eq!((text.matches("[redacted-email]").count(), text.contains("odile")), (250, false));
}

struct TakesASecond;

#[async_trait::async_trait]
impl RequestGuardrail for TakesASecond {
    async fn check_request(&self, _: &CallInfo, _: &[Segment<'_>]) -> Result<Verdict, PluginFault> {
        tokio::time::sleep(Duration::from_secs(1)).await;
        Ok(Verdict::Allow)
    }
}

#[tokio::test]
async fn a_monitors_time_is_not_the_calls() {
    let settings = Settings::from_toml("[[models]]\nname = 'm'\nprovider = 'echo'\ntimeout = '2s'");
    let builder =
        Baluster::builder().settings(settings.unwrap()).request_guardrail("slow", TakesASecond);
    let baluster =
        builder.plugin("trial", &unruly("mode = 'monitor'\ntimeout = '1m'")).build().await.unwrap();
    tokio::time::pause();
    let answer = baluster.models()[0].complete(&Request::user("!sleep")).await;
    assert_eq!(answer.unwrap().text(), "!sleep");
}
