//! The service as two real processes, with a real Valkey. The model is scripted, so that it can hang.

use std::fs;
use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde_json::{Value, json};
use sha2::{Digest, Sha256};

struct Process(Child);

impl Drop for Process {
    fn drop(&mut self) {
        _ = self.0.kill();
        _ = self.0.wait();
    }
}

struct Replica {
    url: String,
    _process: Process,
}

impl Replica {
    async fn send(&self, method: &str, path: &str, key: &str) -> (u16, String) {
        let client = reqwest::Client::builder().tls_certs_only([]).no_proxy().build().unwrap();
        let request = client.request(method.parse().unwrap(), format!("{}{path}", self.url));
        let response = request.bearer_auth(key).send().await.unwrap();
        (response.status().as_u16(), response.text().await.unwrap())
    }

    async fn start(&self, event: &str) -> u16 {
        self.send("POST", &format!("/events/{event}/passes"), "chair").await.0
    }

    /// Its state, and how many scores it has.
    async fn event(&self, event: &str) -> (String, usize) {
        let shown: Value =
            self.send("GET", &format!("/events/{event}"), "guest").await.1.parse().unwrap();
        (shown["state"].as_str().unwrap().into(), shown["scores"].as_object().unwrap().len())
    }

    async fn reaches(&self, event: &str, state: &str, scores: usize) {
        eventually(async || self.event(event).await == (state.into(), scores)).await;
    }
}

async fn eventually(mut holds: impl AsyncFnMut() -> bool) {
    for _ in 0..6000 {
        if holds().await {
            return;
        }
        tokio::time::sleep(Duration::from_millis(10)).await;
    }
    panic!("it never happened");
}

struct Rig {
    folder: tempfile::TempDir,
    valkey: String,
    /// The title in each call to the model.
    asked: Arc<Mutex<Vec<String>>>,
    _valkey: Process,
}

impl Rig {
    /// The model hangs the first time on a title with `hang`, and puts a link in its review of `link`.
    async fn start(events: &[(&str, &[&str])]) -> Self {
        let asked = Arc::<Mutex<Vec<String>>>::default();
        let heard = asked.clone();
        let model = async move |body: String| {
            let text = body.replace("\\n", "");
            let title =
                text.rsplit("<title>").next().unwrap().split('<').next().unwrap().to_owned();
            let hangs = title.contains("hang") && !heard.lock().unwrap().contains(&title);
            heard.lock().unwrap().push(title.clone());
            if hangs {
                std::future::pending::<()>().await;
            }
            let reasoning = if title == "link" { "See https://a.example" } else { "Because." };
            let content = super::review([5, 5], 0.0).text().replace("Because.", reasoning);
            json!({"choices": [{"message": {"content": content}, "finish_reason": "stop"}]})
                .to_string()
        };
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let endpoint = listener.local_addr().unwrap();
        tokio::spawn(async { axum::serve(listener, axum::Router::new().fallback(model)).await });

        let folder = tempfile::tempdir().unwrap();
        let caller = |name, may| {
            let hash = hex::encode(Sha256::digest(name));
            format!(
                "[[callers]]\nname = '{name}'\nkey_sha256 = '{hash}'\nattributes.may_score = '{may}'\n"
            )
        };
        let own = fs::read_to_string("baluster.toml")
            .unwrap()
            .replace("127.0.0.1:8081", &endpoint.to_string());
        let plugins = fs::canonicalize("plugins").unwrap();
        let settings = format!(
            "plugin_dir = {plugins:?}\n{own}{}{}",
            caller("chair", "yes"),
            caller("guest", "no")
        );
        fs::write(folder.path().join("baluster.toml"), settings).unwrap();
        for (event, titles) in events {
            let proposals = titles
                .iter()
                .map(|it| json!({"id": it, "title": it, "abstract": "", "speakers": []}));
            fs::write(
                folder.path().join(format!("{event}.json")),
                Value::from_iter(proposals).to_string(),
            )
            .unwrap();
        }
        let socket = folder.path().join("valkey.sock");
        let mut valkey = Command::new("valkey-server");
        valkey
            .args(["--port", "0", "--save", "", "--unixsocket"])
            .arg(&socket)
            .stdout(Stdio::null());
        let _valkey = Process(valkey.spawn().expect("valkey-server is on the PATH"));
        eventually(async || socket.exists()).await;
        Self { valkey: format!("unix://{}", socket.display()), folder, asked, _valkey }
    }

    fn replica(&self) -> Replica {
        let mut command = Command::new(env!("CARGO_BIN_EXE_talk-scoring"));
        command.args(["serve", "baluster.toml", ".", "127.0.0.1:0"]).current_dir(&self.folder);
        command.env("VALKEY_URL", &self.valkey).env("SWEEP_SECONDS", "1").stdout(Stdio::piped());
        let mut process = Process(command.spawn().unwrap());
        let line =
            BufReader::new(process.0.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        Replica { url: line.replace("listening on ", "http://"), _process: process }
    }

    fn valkey(&self, words: &str) -> i64 {
        let words = words.replace('@', "talk-scoring:1:");
        let mut connection = redis::Client::open(&*self.valkey).unwrap().get_connection().unwrap();
        redis::Cmd::new().arg(Vec::from_iter(words.split(' '))).query(&mut connection).unwrap()
    }

    fn asked(&self) -> String {
        self.asked.lock().unwrap().join(" ")
    }
}

#[tokio::test]
#[ignore = "needs valkey-server"]
async fn two_replicas_run_a_pass_once_and_count_one_that_fails_three_times() {
    let rig =
        Rig::start(&[("good", &["a", "b"]), ("bad", &["c", "link"]), ("slow", &["hang"])]).await;
    let [one, two] = [rig.replica(), rig.replica()];
    for (event, key, status) in [
        ("good", "nobody", 401),
        ("good", "guest", 403),
        ("none", "chair", 404),
        ("..%2Fgood", "chair", 404),
    ] {
        assert_eq!(one.send("POST", &format!("/events/{event}/passes"), key).await.0, status);
    }
    for _ in 0..2 {
        assert_eq!(one.start("good").await, 202);
        two.reaches("good", "idle", 2).await;
    }
    assert_eq!(two.start("bad").await, 202);
    one.reaches("bad", "idle", 1).await;
    assert!(
        one.send("GET", "/metrics", "").await.1.ends_with("talk_scoring_failed_passes_total 1\n")
    );

    let mut statuses = <[u16; 2]>::from(tokio::join!(one.start("slow"), two.start("slow")));
    statuses.sort_unstable();
    assert_eq!(statuses, [202, 409]);
    eventually(async || rig.asked().ends_with("hang")).await;
    assert_eq!(two.start("slow").await, 409);
    rig.valkey("ZADD @queue 0 slow");
    eventually(async || rig.valkey("ZCARD @queue") == 0).await;
    assert_eq!(rig.asked(), "a b c link link link hang", "the duplicate is skipped");
}

#[tokio::test]
#[ignore = "needs valkey-server"]
async fn a_killed_pass_is_resumed_only_if_it_has_a_recent_score() {
    let rig = Rig::start(&[
        ("empty", &["hang1", "a"]),
        ("old", &["b", "hang2"]),
        ("recent", &["c", "hang3", "d"]),
    ])
    .await;
    for (event, title) in [("empty", "hang1"), ("old", "hang2"), ("recent", "hang3")] {
        let killed = rig.replica();
        assert_eq!(killed.start(event).await, 202);
        eventually(async || rig.asked().ends_with(title)).await;
    }
    let survivor = rig.replica();
    assert_eq!(
        (survivor.start("recent").await, survivor.event("recent").await),
        (409, ("running".into(), 1))
    );
    assert!((1..=15 * 60).contains(&rig.valkey("TTL @claim:recent")));

    // This stands for the passing of time.
    rig.valkey("ZADD @unfinished 1 old");
    rig.valkey("DEL @claim:empty @claim:old @claim:recent");
    survivor.reaches("recent", "idle", 3).await;
    assert_eq!(
        [survivor.event("empty").await, survivor.event("old").await],
        [("idle".into(), 0), ("idle".into(), 1)]
    );
    assert_eq!(rig.asked(), "hang1 b hang2 c hang3 hang3 d");
}
