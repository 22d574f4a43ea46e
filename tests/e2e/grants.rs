//! What a real component can reach. The probe does what a request says, and reports the outcome.

use std::io::{self, BufRead, BufReader, Write};
use std::net::TcpListener;
use std::path::Path;
use std::sync::{Arc, Mutex};
use std::{fs, thread};

use baluster::{Baluster, Error, Faults, PluginFault, Role, Sample, Settings};

use crate::support::root;

const MAX_BODY: usize = 8 << 20;

struct Probe {
    baluster: Baluster,
    notes: Arc<Mutex<String>>,
}

impl Probe {
    async fn in_folder(folder: &Path, manifest: &str) -> Result<Self, Faults> {
        fs::copy(root().join("tests/fixtures/probe/probe.wasm"), folder.join("probe.wasm"))
            .unwrap();
        fs::write(folder.join("probe.toml"), format!("# The probe\n{manifest}")).unwrap();
        let notes = Arc::<Mutex<String>>::default();
        let heard = Arc::clone(&notes);
        let builder = Baluster::builder()
            .settings(Settings::default().with_plugin_dir(folder))
            .secret("PROBE_KEY", "the-host-key")
            .plugin_notes(move |note| heard.lock().unwrap().push_str(note.message));
        Ok(Self { baluster: builder.build().await?, notes })
    }

    async fn new(manifest: &str) -> Result<Self, Faults> {
        Self::in_folder(tempfile::tempdir().unwrap().path(), manifest).await
    }

    async fn granted(server: &Server) -> Self {
        let grant = format!("timeout = '1m'\ngrants.http = [{{ origin = '{}' }}]", server.origin);
        Self::new(&grant).await.unwrap()
    }

    async fn attempt(&self, command: &str) -> Result<String, Error> {
        let block = self.baluster.check(&Sample::request(Role::User, command)).await?.block;
        Ok(block.map(|block| format!("{}: {}", block.rule, block.reason)).unwrap_or_default())
    }

    async fn run(&self, command: &str) -> String {
        self.attempt(command).await.unwrap()
    }
}

/// Answers `/bytes/N` with that many, redirects `/to/URL`, and stalls on any other path.
struct Server {
    origin: String,
    heads: Arc<Mutex<Vec<String>>>,
}

impl Server {
    fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let origin = format!("http://{}", listener.local_addr().unwrap());
        let heads = Arc::<Mutex<Vec<String>>>::default();
        let seen = Arc::clone(&heads);
        thread::spawn(move || {
            for mut socket in listener.incoming().flatten() {
                let lines = BufReader::new(&socket).lines().map_while(Result::ok);
                let head = lines.take_while(|line| !line.is_empty()).collect::<Vec<_>>().join("\n");
                seen.lock().unwrap().push(head.clone());
                let path = head.split(' ').nth(1).unwrap_or_default();
                let reply = match path.get(1..).and_then(|path| path.split_once('/')) {
                    Some(("bytes", count)) => {
                        let body = "x".repeat(count.parse().unwrap());
                        format!("HTTP/1.0 200 OK\r\n\r\n{body}")
                    }
                    Some(("to", url)) => format!("HTTP/1.0 302 Found\r\nlocation: {url}\r\n\r\n"),
                    _ => io::read_to_string(&socket).unwrap_or_default(),
                };
                // The host hangs up on a body that is too long.
                _ = socket.write_all(reply.as_bytes());
            }
        });
        Self { origin, heads }
    }

    fn get(&self, path: &str) -> String {
        format!("get {}{path}", self.origin)
    }

    fn heads(&self) -> Vec<String> {
        self.heads.lock().unwrap().clone()
    }
}

#[tokio::test]
async fn a_granted_origin_is_reached() {
    let server = Server::start();
    let outcome = Probe::granted(&server).await.run(&server.get("/bytes/5")).await;
    assert_eq!(outcome, "done: status 200, 5 bytes");
}

#[tokio::test]
async fn with_no_grant_a_request_is_denied_with_the_line_that_allows_it() {
    let (server, probe) = (Server::start(), Probe::new("").await.unwrap());
    assert!(probe.run(&server.get("/bytes/5")).await.contains("HttpRequestDenied"));
    assert!(server.heads().is_empty());

    let note = probe.notes.lock().unwrap().clone();
    let (_, line) = note.split_once("add under [grants]: ").unwrap();
    let probe = Probe::new(&format!("timeout = '1m'\n[grants]\n{line}")).await.unwrap();
    assert_eq!(probe.run(&server.get("/bytes/5")).await, "done: status 200, 5 bytes");
}

#[tokio::test]
async fn a_grant_covers_no_other_port_scheme_or_name() {
    let (granted, other) = (Server::start(), Server::start());
    let (probe, own) = (Probe::granted(&granted).await, granted.get("/bytes/5"));
    let as_user = format!("{}@", granted.origin);
    for command in [
        other.get("/bytes/5"),
        other.get("/bytes/5").replace("http://", &as_user),
        own.replace("http:", "https:"),
        own.replace("127.0.0.1", "localhost"),
    ] {
        assert!(probe.run(&command).await.starts_with("refused: "), "{command}");
    }
    assert!(granted.heads().is_empty() && other.heads().is_empty());
}

#[tokio::test]
async fn a_redirect_is_not_followed() {
    let (granted, other) = (Server::start(), Server::start());
    let redirect = granted.get(&format!("/to/{}/bytes/5", other.origin));
    assert_eq!(Probe::granted(&granted).await.run(&redirect).await, "done: status 302, 0 bytes");
    assert!(other.heads().is_empty());
}

#[tokio::test]
async fn a_body_is_capped() {
    let server = Server::start();
    let probe = Probe::granted(&server).await;
    let fetch = async |bytes: usize| probe.run(&server.get(&format!("/bytes/{bytes}"))).await;
    assert_eq!(fetch(MAX_BODY).await, format!("done: status 200, {MAX_BODY} bytes"));
    assert!(fetch(MAX_BODY + 1).await.contains("HttpResponseBodySize"));
}

#[tokio::test]
async fn a_stalled_origin_ends_at_the_hooks_deadline() {
    let server = Server::start();
    let grant = format!("timeout = '200ms'\ngrants.http = [{{ origin = '{}' }}]", server.origin);
    let outcome = Probe::new(&grant).await.unwrap().attempt(&server.get("/stall")).await;
    let Err(Error::PluginFailed(failure)) = outcome else { panic!("{outcome:?}") };
    assert!(matches!(failure.fault, PluginFault::Timeout(_)), "{failure}");
}

#[tokio::test]
async fn the_host_attaches_a_key_for_its_origin_alone() {
    let (keyed, open) = (Server::start(), Server::start());
    let grants = format!(
        "timeout = '1m'\ngrants.http = [{{ origin = '{}', bearer_env = 'PROBE_KEY' }}, {{ origin = '{}' }}]",
        keyed.origin, open.origin
    );
    let probe = Probe::new(&grants).await.unwrap();
    probe.run(&keyed.get("/bytes/0")).await;
    probe.run(&open.get("/bytes/0")).await;
    assert!(keyed.heads()[0].contains("authorization: Bearer the-host-key"));
    assert!(!keyed.heads()[0].contains("guest"));
    assert!(!open.heads()[0].contains("the-host-key"));
    assert_eq!(probe.run("env all").await, "done: 0 variables");
}

#[tokio::test]
async fn a_redactor_with_an_http_grant_is_refused() {
    let grant = format!("grants.http = [{{ origin = '{}' }}]", Server::start().origin);
    let faults = Probe::new(&format!("settings.redactor = true\n{grant}")).await.err().unwrap();
    assert!(faults.to_string().contains("remove its http grant"), "{faults}");
}

#[tokio::test]
async fn an_edit_in_a_granted_folder_causes_a_reload() {
    let rig = crate::support::Setup::with_pii()
        .file(
            "plugins/probe.wasm",
            fs::read(root().join("tests/fixtures/probe/probe.wasm")).unwrap(),
        )
        .plugin("probe", "grants.read = ['./lists']")
        .file("plugins/lists/words", "old")
        .start()
        .await;
    let _watcher = rig.baluster.watch();
    rig.change("plugins/lists/words", "old", "newer");
    let reloads = async || rig.metric("baluster_reloads_total", &["success"]).await;
    crate::support::eventually("it reloads", async || reloads().await.is_some()).await;
}

#[tokio::test]
async fn a_granted_folder_is_read_only_and_has_no_way_out() {
    let folder = tempfile::tempdir().unwrap();
    let lists = folder.path().join("lists");
    fs::create_dir(&lists).unwrap();
    fs::write(lists.join("words"), "inside").unwrap();
    fs::write(folder.path().join("private"), "outside").unwrap();
    #[cfg(unix)]
    std::os::unix::fs::symlink("../private", lists.join("link")).unwrap();

    let probe = Probe::in_folder(folder.path(), "grants.read = ['./lists']").await.unwrap();
    assert_eq!(probe.run("read lists/words").await, "done: inside");
    let absolute = format!("read {}", folder.path().join("private").display());
    let ways_out = ["read lists/../private", "read lists/link", &absolute];
    for command in ["write lists/words", "write lists/new"].iter().chain(&ways_out) {
        assert!(probe.run(command).await.starts_with("refused: "), "{command}");
    }
    assert_eq!(fs::read_to_string(lists.join("words")).unwrap(), "inside");
    assert!(!lists.join("new").exists());

    let ungranted = Probe::in_folder(folder.path(), "").await.unwrap();
    assert!(ungranted.run("read lists/words").await.starts_with("refused: "));
}
