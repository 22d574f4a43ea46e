//! Keys and token budgets.

use std::process::{Child, Command, Stdio};

use futures_util::future::join_all;

use crate::support::*;

/// Each call reserves about 115 tokens, and the provider counts 18.
fn budgeted(tokens: u32, window: &str) -> Setup {
    let budget = format!("token_budget = {{ tokens = {tokens}, window = '{window}' }}");
    Setup::with_pii()
        .model("max_output_tokens = 100")
        .tables(&(caller("web", &budget) + &caller("app", "")))
}

/// How many different calls are answered before the budget refuses one.
async fn calls_left(door: &Door) -> usize {
    for count in 0..100 {
        if door.key("web").chat(&format!("{count:02}")).await.error() == (429, "budget_exhausted") {
            return count;
        }
    }
    panic!("the budget never ran out");
}

#[tokio::test]
async fn a_key_is_needed_in_either_header_and_is_never_forwarded() {
    let rig = Setup::with_pii().tables(&caller("web", "")).start().await;
    for path in [
        "/v1/chat/completions",
        "/v1/responses",
        "/v1/messages",
        "/v1/messages/count_tokens",
        "/v1/check",
        "/beta/litellm_basic_guardrail_api",
    ] {
        for door in [rig.door.clone(), rig.key("wrong"), rig.key(&sha256("web"))] {
            assert_eq!(door.post(path, "{}").await.error(), (401, "unauthorized"));
        }
    }
    assert_eq!([rig.get("/v1/models").await.status, rig.get("/healthz").await.status], [401, 200]);
    for api in APIS {
        for door in [rig.key("web"), rig.header("x-api-key", "web")] {
            assert_eq!(door.ask(api, "hi", false).await.status, 200);
            assert!(
                rig.provider
                    .last()
                    .headers
                    .values()
                    .all(|value| !value.to_str().unwrap().contains("web"))
            );
        }
    }
    assert_eq!(rig.metric("baluster_input_tokens_total", &["caller=\"web\""]).await, Some(66.0));
    assert_eq!(rig.audit().await.iter().filter(|line| line["error"] == "unauthorized").count(), 18);
}

#[tokio::test]
async fn callers_come_and_go_without_a_restart_and_revoking_the_last_lets_nobody_in() {
    let rig = Setup::with_pii().start().await;
    let (path, _watcher) = (rig.path("baluster.toml"), rig.baluster.watch());
    let original = std::fs::read_to_string(&path).unwrap();
    let minted = run(&rig.path(""), &["key", "new", "a \"b\""]);
    let key = minted.stderr.lines().nth(1).unwrap();
    assert_lacks(&minted.stdout, &[key]);
    std::fs::write(&path, original.clone() + &minted.stdout).unwrap();
    eventually("a key is needed", async || rig.chat("hi").await.status == 401).await;
    assert_eq!(rig.key(key).chat("hi").await.status, 200);
    std::fs::write(&path, original).unwrap();
    eventually("the key is revoked", async || rig.key(key).chat("hi").await.status == 401).await;
    assert_eq!(rig.chat("hi").await.status, 401);
}

#[tokio::test]
async fn a_call_that_the_whole_budget_cannot_hold_is_not_told_to_wait() {
    let refused = budgeted(50, "1h").start().await.key("web").chat("hi").await;
    assert_eq!((refused.status, refused.header("x-should-retry")), (429, "false"));
    assert_has(refused.body, &["raise the budget"]);
}

#[tokio::test]
async fn a_budget_settles_to_the_providers_count_and_then_refuses_with_retry_after() {
    let rig = budgeted(300, "1h").model("cache = true").start().await;
    assert_eq!(calls_left(&rig).await, 11);
    let refused = rig.key("web").chat("new").await;
    assert!((3500..=3660).contains(&refused.header("retry-after").parse::<u32>().unwrap()));
    assert_eq!(rig.metric("baluster_budget_used", &["web"]).await, Some(1.0));
    assert_eq!(rig.key("app").chat("hi").await.status, 200);
    assert_eq!(rig.key("web").chat("00").await.status, 200, "a cache hit is free");
    rig.provider.script(|_| Canned::json(&json!({"input_tokens": 5})));
    assert_eq!(
        rig.key("web")
            .post("/v1/messages/count_tokens", Api::Messages.request("hi", false))
            .await
            .status,
        200
    );
}

#[tokio::test]
async fn the_window_rolls() {
    let rig = budgeted(120, "200ms").start().await;
    calls_left(&rig).await;
    eventually("the charge leaves the window", async || {
        rig.key("web").chat("hi").await.status == 200
    })
    .await;
}

#[tokio::test]
async fn what_each_ending_costs() {
    let blocked = Canned::json(&Api::Chat.answer(&[calls("unoffered", &["{}"])]));
    let cut = Canned::events(&Api::Chat.events(&[says(&["half"])])[..2]);
    let refused = Canned { status: Some(400), ..Canned::default() };
    let usage = json!({"prompt_tokens": 100, "completion_tokens": 8, "prompt_tokens_details": {"cached_tokens": 100}});
    let from_prompt_cache =
        Canned::json(&with(Api::Chat.answer(&[says(&["ok"])]), json!({"usage": usage})));
    for (canned, stream, left) in
        [(blocked, false, 10), (cut, true, 4), (refused, false, 11), (from_prompt_cache, false, 10)]
    {
        let rig = budgeted(300, "1h").model("cached_input_weight = 0.1").start().await;
        rig.provider.script(move |_| canned.clone());
        rig.key("web").ask(Api::Chat, "hi", stream).await;
        rig.baluster.settled().await;
        rig.provider.will_say(&[says(&["ok"])]);
        assert_eq!(calls_left(&rig).await, left);
    }
}

/// Opens forty streams at once that never end, and counts those that were let in.
async fn admitted(doors: &[Door]) -> usize {
    let open = async |door: &Door| {
        door.key("web").open("/v1/messages", Api::Messages.request("hi", true)).await
    };
    join_all(doors.iter().cycle().take(40).map(open))
        .await
        .iter()
        .filter(|response| response.status() == 200)
        .count()
}

#[tokio::test]
async fn concurrent_calls_reserve_before_they_spend() {
    let rig = budgeted(1000, "1h").start().await;
    rig.provider.script(|sent| sent.answer(&[]).stalled_after(1));
    assert_eq!(admitted(std::slice::from_ref(&rig.door)).await, 8);
}

fn free_port() -> u16 {
    std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port()
}

#[tokio::test]
async fn with_the_store_down_the_cache_is_skipped_and_budgets_fail_closed_unless_allowed() {
    let setup = budgeted(300, "1h")
        .top(&format!("store = 'redis://:hush@127.0.0.1:{}'", free_port()))
        .model("cache = true");
    let rig = setup.clone().start().await;
    let refused = rig.key("web").chat("hi").await;
    assert_eq!(refused.error(), (503, "store_unavailable"));
    assert_lacks(format!("{} {:?}", refused.body, rig.baluster.settings()), &["hush"]);
    assert_eq!(rig.key("app").chat("hi").await.status, 200);
    assert_eq!(
        setup.top("on_store_error = 'allow'").start().await.key("web").chat("hi").await.status,
        200
    );
}

struct Valkey(Child);

impl Valkey {
    async fn start(port: u16) -> Self {
        let mut command = Command::new("valkey-server");
        command
            .args(["--bind", "127.0.0.1", "--port", &port.to_string(), "--save", ""])
            .stdout(Stdio::null());
        let server = Self(command.spawn().expect("valkey-server is on the PATH"));
        eventually("Valkey listens", async || {
            std::net::TcpStream::connect(("127.0.0.1", port)).is_ok()
        })
        .await;
        server
    }
}

impl Drop for Valkey {
    fn drop(&mut self) {
        _ = self.0.kill();
        _ = self.0.wait();
    }
}

#[tokio::test]
#[ignore = "needs valkey-server"]
async fn two_replicas_on_one_valkey_share_a_budget_and_a_cache() {
    let (port, provider) = (free_port(), Provider::start().await);
    let valkey = Valkey::start(port).await;
    let folder = budgeted(1000, "1h")
        .top(&format!("store = 'redis://127.0.0.1:{port}'"))
        .model("cache = true")
        .write(&provider.url);
    let replicas =
        [Server::start(folder.path(), &[]).await, Server::start(folder.path(), &[]).await];
    let doors = replicas.each_ref().map(|replica| replica.door.clone());
    doors[0].key("app").chat("hi").await;
    assert_eq!(doors[1].key("app").chat("hi").await.header("x-baluster-cache"), "hit");

    provider.script(|sent| sent.answer(&[]).stalled_after(1));
    assert_eq!(admitted(&doors).await, 8);
    assert!(
        (3500..=3660).contains(
            &doors[0]
                .key("web")
                .chat(&"x".repeat(200))
                .await
                .header("retry-after")
                .parse::<u32>()
                .unwrap()
        )
    );

    drop(valkey);
    assert_eq!(doors[0].key("web").chat("hi").await.error(), (503, "store_unavailable"));
    let _restarted = Valkey::start(port).await;
    provider.will_say(&[says(&["ok"])]);
    assert_eq!(calls_left(&doors[0]).await, 50, "it reconnects, and settles each call");
}
