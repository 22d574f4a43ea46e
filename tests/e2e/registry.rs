//! Plugins from a real registry, signed by the real cosign.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use tempfile::TempDir;

use crate::support::*;

/// The login is `ada`, with the password `secret`.
const HTPASSWD: &str = "ada:$2b$04$zfixDhM7aa7dICSvp9lnCOej8v8s7qWMN8bvwyhZt29BSMfQ/2o5K";

/// `docker-registry` on loopback, and a deployment with a key pair and a login for it.
struct Site {
    host: String,
    registry: Child,
    folder: TempDir,
}

impl Site {
    async fn start() -> Self {
        let host = format!("127.0.0.1:{}", free_port());
        let config = format!(
            "version: 0.1\nstorage: {{filesystem: {{rootdirectory: store}}}}\nhttp: {{addr: '{host}'}}\n\
             auth: {{htpasswd: {{realm: test, path: htpasswd}}}}"
        );
        let folder = Setup::default()
            .tables("[[models]]\nname = 'echo'\nprovider = 'echo'")
            .file("registry.yml", config)
            .file("htpasswd", HTPASSWD)
            .file(
                "docker/config.json",
                json!({"auths": {&host: {"auth": "YWRhOnNlY3JldA=="}}}).to_string(),
            )
            .write("http://127.0.0.1:1");
        let mut command = Command::new("docker-registry");
        command
            .current_dir(&folder)
            .args(["serve", "registry.yml"])
            .stdout(Stdio::null())
            .stderr(Stdio::null());
        let site = Self {
            host,
            registry: command.spawn().expect("docker-registry is on the PATH"),
            folder,
        };
        eventually("the registry listens", async || {
            std::net::TcpStream::connect(&site.host).is_ok()
        })
        .await;
        site.cosign("generate-key-pair");
        site.cosign("generate-key-pair --output-key-prefix other");
        site
    }

    fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    fn variables(&self) -> [(&'static str, String); 2] {
        [("DOCKER_CONFIG", "docker"), ("BALUSTER_CACHE_DIR", "cache")]
            .map(|(name, path)| (name, self.path(path).display().to_string()))
    }

    fn cosign(&self, arguments: &str) {
        let mut command = Command::new("cosign");
        command
            .current_dir(&self.folder)
            .args(arguments.split(' '))
            .envs(self.variables())
            .env("COSIGN_PASSWORD", "");
        // Should it ask anyone but the registry, it gets no further than a closed port here.
        let ran = finish(
            command.env("HOME", self.folder.path()).env("HTTPS_PROXY", "http://127.0.0.1:1"),
            "",
        );
        assert_eq!(ran.status, 0, "{}", ran.stderr);
    }

    /// `HOST` stands for the registry.
    fn run(&self, arguments: &str) -> Ran {
        let arguments = arguments.replace("HOST", &self.host);
        finish(
            baluster(self.folder.path(), &Vec::from_iter(arguments.split(' ')))
                .envs(self.variables()),
            "",
        )
    }

    /// Gives its address with the digest, and the component's own digest.
    fn push(&self, file: &str) -> (String, String) {
        let ran = self.run(&format!("plugin push {file} oci://HOST/guards/badge:1"));
        let words = Vec::from_iter(ran.stdout.split_whitespace());
        assert_eq!(words.len(), 4, "{}", ran.stderr);
        (words[1].into(), words[3].into())
    }

    fn sign(&self, address: &str, key: &str, as_bundle: bool) {
        let offline = "--use-signing-config=false --tlog-upload=false";
        self.cosign(&format!(
            "sign --yes {offline} --new-bundle-format={as_bundle} --key {key}.key {}",
            &address[6..]
        ));
    }

    fn deploy(&self, keys: &str) {
        fs::write(self.path("plugins/badge.toml"), keys.replace("HOST", &self.host)).unwrap();
    }

    async fn serve(&self) -> Server {
        let variables = self.variables();
        Server::start(
            self.folder.path(),
            &variables.each_ref().map(|(name, value)| (*name, value.as_str())),
        )
        .await
    }

    fn stop(&mut self) {
        _ = self.registry.kill();
        _ = self.registry.wait();
    }
}

impl Drop for Site {
    fn drop(&mut self) {
        self.stop();
    }
}

const TAG: &str = "component = 'oci://HOST/guards/badge:1'";

fn badge() -> String {
    root().join("tests/plugins/unruly.wasm").display().to_string()
}

async fn masks(server: &Server) -> bool {
    server.door.chat_with("echo", "ST-40417").await.heard(Api::Chat).text == "[badge]"
}

/// Changes a byte near its end.
fn damage(file: &Path) {
    let mut bytes = fs::read(file).unwrap();
    let at = bytes.len() - 9;
    bytes[at] ^= 1;
    fs::write(file, bytes).unwrap();
}

#[cfg(unix)]
#[tokio::test]
#[ignore = "needs docker-registry and cosign"]
async fn a_signed_plugin_serves_a_tampered_one_is_refused_and_a_start_needs_no_registry() {
    for as_bundle in [true, false] {
        let mut site = Site::start().await;
        site.deploy(&format!("{TAG}\nsigned_by = '../cosign.pub'"));
        let (address, _) = site.push(&badge());
        assert_has(site.run("validate").stderr, &["has no signature by that key"]);
        site.sign(&address, "cosign", as_bundle);
        let server = site.serve().await;
        assert!(masks(&server).await);

        site.sign(&site.push("bundled:tool-rules").0, "other", as_bundle);
        server.signal("HUP");
        eventually("the reload fails", async || {
            server.log().contains("has no signature by that key")
        })
        .await;
        assert!(masks(&server).await);

        site.stop();
        assert!(masks(&site.serve().await).await);
        site.deploy(&format!("{TAG}\nsigned_by = '../other.pub'"));
        assert_has(site.run("validate").stderr, &["cannot be reached"]);
    }
}

#[tokio::test]
#[ignore = "needs docker-registry and cosign"]
async fn a_signature_of_another_artifact_proves_nothing() {
    let site = Site::start().await;
    let (good, _) = site.push(&badge());
    [true, false].into_iter().for_each(|as_bundle| site.sign(&good, "cosign", as_bundle));
    let (bad, _) = site.push("bundled:tool-rules");
    let tags = site.path("store/docker/registry/v2/repositories/guards/badge/_manifests/tags");
    for ending in ["", ".sig"] {
        let [good, bad] =
            [&good, &bad].map(|it| tags.join(format!("sha256-{}{ending}", &it[it.len() - 64..])));
        fs::rename(good, bad).unwrap();
    }
    assert_has(
        site.run("plugin pull oci://HOST/guards/badge:1 --signed-by cosign.pub").stderr,
        &["has no signature"],
    );
    assert!(!site.path("badge.wasm").exists());
}

#[tokio::test]
#[ignore = "needs docker-registry and cosign"]
async fn a_digest_pins_a_plugin_in_the_registry_and_on_disk() {
    let site = Site::start().await;
    let (address, digest) = site.push(&badge());
    assert_eq!(site.run("plugin pull oci://HOST/guards/badge:1").status, 0);
    assert_eq!(fs::read(site.path("badge.wasm")).unwrap(), fs::read(badge()).unwrap());
    site.deploy(&format!("{TAG}\nsha256 = '{}'", sha256("another")));
    assert_has(site.run("validate").stderr, &["does not match sha256", &digest]);
    assert_has(
        site.run("plugin pull oci://HOST/guards/badge:2").stderr,
        &["check its name and tag"],
    );

    let pins = [format!("{TAG}\nsha256 = '{digest}'"), format!("component = '{address}'")];
    let check = |pin: &String| {
        site.deploy(pin);
        let ran = site.run("check ST-40417");
        ran.stdout + &ran.stderr
    };
    pins.iter().for_each(|pin| assert_eq!(check(pin), "[badge]\n"));
    damage(
        &site
            .path(&format!("store/docker/registry/v2/blobs/sha256/{}/{digest}/data", &digest[..2])),
    );
    pins.iter().for_each(|pin| assert_eq!(check(pin), "[badge]\n"));
    fs::read_dir(site.path("cache/registry"))
        .unwrap()
        .for_each(|kept| damage(&kept.unwrap().path()));
    pins.iter().for_each(|pin| assert_has(check(pin), &["damaged"]));

    fs::remove_file(site.path("docker/config.json")).unwrap();
    assert_has(check(&pins[0]), &["docker login"]);
}

#[tokio::test]
async fn an_address_needs_a_pin_or_a_key_and_a_key_needs_an_address() {
    let address = "component = 'oci://127.0.0.1:1/badge:1'";
    for (keys, fault) in [
        (address.into(), "add sha256, or signed_by"),
        (format!("{address}\nsigned_by = 'a.toml'"), "is not a P-256 public key"),
        (format!("{address}\nsigned_by = 'gone.pub'"), "gone.pub cannot be read"),
        ("component = 'oci://badge:1'\nsha256 = '0'".into(), "is not like oci://"),
        (format!("{PII}\nsigned_by = 'cosign.pub'"), "is for a component in a registry"),
    ] {
        assert_has(Setup::with("a", &keys).faults().await, &[fault]);
    }
}
