//! `credentials = "caller"`: each client's own key or login goes to the provider.

use crate::support::*;

const OWN: &str = "credentials = 'caller'";

#[tokio::test]
async fn the_login_is_forwarded_and_balusters_own_key_never_is() {
    let rig = Setup::with_pii().model(OWN).tables(&caller("web", "")).start().await;
    for (api, stream) in every_way() {
        for (name, login) in [("authorization", "Bearer mine"), ("x-api-key", "mine")] {
            rig.header("x-baluster-key", "web").header(name, login).ask(api, "hi", stream).await;
            let sent = rig.provider.last().headers;
            assert_eq!(sent[name], login);
            assert_lacks(format!("{sent:?}"), &["web", PROVIDER_KEY]);
        }
    }
    let before = rig.provider.count();
    assert_eq!(rig.key("web").chat("hi").await.error(), (401, "unauthorized"));
    assert_eq!(rig.key("mine").chat("hi").await.error(), (401, "unauthorized"));
    assert_eq!(rig.provider.count(), before);
}

#[tokio::test]
async fn a_callers_key_is_taken_from_wherever_clients_put_one() {
    let rig = Setup::with_pii().tables(&caller("web", "")).start().await;
    for name in ["x-baluster-key", "x-api-key", "api-key", "x-goog-api-key"] {
        assert_eq!(rig.header(name, "web").chat("hi").await.status, 200);
    }
    assert_eq!(
        rig.post("/v1/chat/completions?key=web", Api::Chat.request("hi", false)).await.status,
        200
    );
    for sent in rig.provider.sent() {
        assert_lacks(format!("{:?} {:?}", sent.headers, sent.query), &["web"]);
    }
}

#[tokio::test]
async fn two_logins_share_neither_answers_nor_placeholders() {
    let rig = Setup::with("pii", PII_RESTORED).model(OWN).model("cache = true").start().await;
    let mut hits = Vec::new();
    for login in ["one", "two", "one"] {
        hits.push(rig.key(login).chat("hi").await.header("x-baluster-cache").to_owned());
        rig.baluster.settled().await;
    }
    assert_eq!(hits, ["", "", "hit"]);
    rig.key("one").chat("ada@example.com").await;
    let first = rig.provider.last();
    rig.key("two").chat("ada@example.com").await;
    assert_ne!(rig.provider.last().text(), first.text());
}

#[tokio::test]
async fn no_login_reaches_a_log_a_record_or_a_metric() {
    let provider = Provider::start().await;
    let folder =
        Setup::with_pii().top("environment = 'development'").model(OWN).write(&provider.url);
    let mut server = Server::start(folder.path(), &[("RUST_LOG", "trace")]).await;
    server.door.key("hush-hush").chat("hi").await;
    provider.will_send(refusal(401, &[]));
    assert_eq!(server.door.key("hush-hush").chat("hi").await.status, 401);
    let metrics = server.door.get("/metrics").await.body;
    server.stop().await;
    let audit = std::fs::read_to_string(folder.path().join("audit.jsonl")).unwrap();
    assert_eq!(audit.lines().count(), 2);
    assert_lacks(server.log() + &audit + &metrics, &["hush"]);
}
