//! Budgets and the cache in real Valkey servers that fail over, pause and fill up.

use std::sync::Arc;
use std::sync::atomic::{AtomicU16, Ordering::SeqCst};

use futures_util::future::join_all;
use tokio::net::{TcpListener, TcpStream};

use crate::support::*;

/// Eleven calls fit its budget.
fn stored_in(url: &str) -> Setup {
    budgeted(300, "1h").top(&format!("store = '{url}'"))
}

/// Makes five calls, and waits until `replica` knows of them.
async fn spend_five(rig: &Rig, primary: &Valkey, replica: &Valkey) {
    for _ in 0..5 {
        assert_eq!(rig.key("web").chat("hi").await.status, 200);
    }
    rig.baluster.settled().await;
    primary.run("SET marker here");
    replica.until("GET marker", "here").await;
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

#[tokio::test]
#[ignore = "needs valkey-server"]
async fn two_replicas_on_one_valkey_share_a_budget_and_a_cache() {
    let (port, provider) = (free_port(), Provider::start().await);
    let valkey = Valkey::start_on(port, "").await;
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
    let _restarted = Valkey::start_on(port, "").await;
    provider.will_say(&[says(&["ok"])]);
    assert_eq!(calls_left(&doors[0]).await, 50, "it reconnects, and settles each call");
}

#[tokio::test]
#[ignore = "needs valkey-server"]
async fn a_failover_behind_one_address_is_followed() {
    let (old, new) = (Valkey::start("").await, Valkey::start("").await);
    new.follow(&old).await;
    let (listener, target) =
        (TcpListener::bind("127.0.0.1:0").await.unwrap(), Arc::new(AtomicU16::new(old.port)));
    let rig = stored_in(&format!("redis://{}", listener.local_addr().unwrap())).start().await;
    let port = Arc::clone(&target);
    tokio::spawn(async move {
        while let Ok((mut client, _)) = listener.accept().await {
            let mut server = TcpStream::connect(("127.0.0.1", port.load(SeqCst))).await.unwrap();
            tokio::spawn(
                async move { tokio::io::copy_bidirectional(&mut client, &mut server).await },
            );
        }
    });
    spend_five(&rig, &old, &new).await;

    new.run("REPLICAOF NO ONE");
    old.follow(&new).await;
    target.store(new.port, SeqCst);
    assert_eq!(calls_left(&rig).await, 6);
}

#[tokio::test]
#[ignore = "needs valkey-server"]
async fn sentinels_lead_to_the_new_primary() {
    let (old, new) = (Valkey::start("").await, Valkey::start("").await);
    new.follow(&old).await;
    let watch = format!(
        "sentinel monitor main 127.0.0.1 {} 1\nsentinel down-after-milliseconds main 1000",
        old.port
    );
    let sentinel = Valkey::start(&watch).await;
    let url = format!("redis+sentinel://127.0.0.1:{},{}/main", free_port(), sentinel.address());
    let rig = stored_in(&url).start().await;
    spend_five(&rig, &old, &new).await;

    sentinel.until("SENTINEL replicas main", "master-link-status\nok").await;
    drop(old);
    sentinel.until("SENTINEL master main", &format!("port\n{}\n", new.port)).await;
    assert_eq!(calls_left(&rig).await, 6);
}

#[tokio::test]
#[ignore = "needs valkey-server"]
async fn one_node_leads_to_a_whole_cluster() {
    let (buses, mut nodes) = ([free_port(), free_port(), free_port()], Vec::<Valkey>::new());
    for (bus, slots) in buses.iter().zip(["0 5000", "5001 11000", "11001 16383"]) {
        let node = Valkey::start(&format!("cluster-enabled yes\ncluster-port {bus}")).await;
        node.run(&format!("CLUSTER ADDSLOTSRANGE {slots}"));
        nodes
            .first()
            .map(|first| node.run(&format!("CLUSTER MEET 127.0.0.1 {} {}", first.port, buses[0])));
        nodes.push(node);
    }
    for node in &nodes {
        node.until("CLUSTER INFO", "cluster_state:ok").await;
    }
    let rig =
        stored_in(&format!("redis://{}", nodes[0].address())).model("cache = true").start().await;
    assert_eq!(calls_left(&rig).await, 11);
    assert_eq!(rig.key("web").chat("07").await.header("x-baluster-cache"), "hit");
    assert!(nodes[1..].iter().any(|node| node.run("DBSIZE").trim() != "0"));
    assert_eq!(rig.metric("baluster_store_failures_total", &[]).await, Some(0.0));
}

#[tokio::test]
#[ignore = "needs valkey-server and openssl"]
async fn tls_is_spoken_and_its_certificate_checked() {
    let (port, provider) = (free_port(), Provider::start().await);
    let folder = stored_in(&format!("rediss://127.0.0.1:{port}")).write(&provider.url);
    write_certificates(folder.path());
    let path = folder.path().display();
    let _valkey = Valkey::start(&format!(
        "tls-port {port}\ntls-auth-clients no\ntls-cert-file {path}/tls.crt\ntls-key-file {path}/tls.key"
    ))
    .await;

    let trusting = Server::start(folder.path(), &[("SSL_CERT_FILE", "ca.crt")]).await;
    assert_eq!(trusting.door.key("web").chat("hi").await.status, 200);
    let wary = Server::start(folder.path(), &[]).await;
    assert_eq!(wary.door.key("web").chat("hi").await.error(), (503, "store_unavailable"));
}

#[tokio::test]
#[ignore = "needs valkey-server"]
async fn calls_that_are_refused_while_the_store_pauses_cost_nothing() {
    let valkey = Valkey::start("").await;
    let rig = budgeted(20_000, "1h")
        .top(&format!("store = 'redis://{}'", valkey.address()))
        .start()
        .await;
    let door = rig.key("web");
    assert_eq!(door.chat("hi").await.status, 200);
    rig.baluster.settled().await;

    valkey.run("CLIENT PAUSE 600000 WRITE");
    for refused in join_all((0..20).map(|_| door.chat("hi"))).await {
        assert_eq!(refused.error(), (503, "store_unavailable"));
    }
    valkey.run("CLIENT UNPAUSE");
    // Each reservation and each settlement leaves one key behind, beside the budget's own.
    valkey.until("DBSIZE", "43").await;
    let charges = valkey.run("HVALS baluster:1:budget:web");
    assert_eq!(charges.lines().map(|charge| charge.parse::<i64>().unwrap()).sum::<i64>(), 18);
}

#[tokio::test]
#[ignore = "needs valkey-server"]
async fn the_cache_leaves_room_for_budgets() {
    let valkey = Valkey::start("maxmemory 4mb\nmaxmemory-policy noeviction").await;
    let rig =
        stored_in(&format!("redis://{}", valkey.address())).model("cache = true").start().await;
    rig.provider.will_say(&[says(&[&"word ".repeat(20_000)])]);
    for number in 100..160 {
        assert_eq!(rig.key("app").chat(&number.to_string()).await.status, 200);
    }
    assert_eq!(rig.key("app").chat("100").await.header("x-baluster-cache"), "hit");
    assert_eq!(calls_left(&rig).await, 11);
    assert_eq!(rig.metric("baluster_store_failures_total", &[]).await, Some(0.0));
}
