//! Runs the real `baluster` binary.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use serde_json::Value;

use super::{Door, PROVIDER_KEY, eventually, free_port};

pub struct Ran {
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

pub fn baluster(folder: &Path, arguments: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_baluster"));
    command
        .current_dir(folder)
        .args(arguments)
        .env("TEST_KEY", PROVIDER_KEY)
        .env_remove("BALUSTER_MASK_KEY")
        .env_remove("RUST_LOG")
        .env("XDG_CONFIG_HOME", folder.join(".config"))
        .env("XDG_DATA_HOME", folder.join(".data"));
    // No test may use the credentials of its machine, or ask a cloud's metadata service.
    for (name, _) in std::env::vars_os() {
        if ["AWS_", "BOTO_", "CLOUDSDK_", "GOOGLE_"]
            .iter()
            .any(|start| name.to_string_lossy().starts_with(start))
        {
            command.env_remove(name);
        }
    }
    command.env("AWS_EC2_METADATA_DISABLED", "true").env("NO_GCE_CHECK", "true");
    command
}

pub fn run(folder: &Path, arguments: &[&str]) -> Ran {
    finish(&mut baluster(folder, arguments), "")
}

pub fn finish(command: &mut Command, input: &str) -> Ran {
    let mut child = command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    child.stdin.take().unwrap().write_all(input.as_bytes()).unwrap();
    let output = child.wait_with_output().unwrap();
    Ran {
        status: output.status.code().unwrap(),
        stdout: String::from_utf8(output.stdout).unwrap(),
        stderr: lasting(output.stderr),
    }
}

/// Leaves out the notices of compilations, which depend on the machine's speed.
pub fn lasting(stderr: Vec<u8>) -> String {
    let stderr = String::from_utf8(stderr).unwrap();
    stderr.split_inclusive('\n').filter(|it| !it.starts_with("compiling the plugin")).collect()
}

/// `baluster serve`, until it is dropped.
pub struct Server {
    pub door: Door,
    child: Child,
    log: PathBuf,
}

impl Server {
    pub async fn start(folder: &Path, variables: &[(&str, &str)]) -> Self {
        let log = folder.join(format!("{}.log", fastrand::u64(..)));
        let mut command = baluster(folder, &["serve", "--listen", "127.0.0.1:0"]);
        let child = command
            .envs(variables.iter().copied())
            .stderr(File::create(&log).unwrap())
            .spawn()
            .unwrap();
        let mut server = Self { door: Door::new(""), child, log };
        eventually("the gateway listens", async || {
            assert!(server.child.try_wait().unwrap().is_none(), "{}", server.log());
            server.log().contains("\"listening\"")
        })
        .await;
        let address = |line: &str| {
            Some(serde_json::from_str::<Value>(line).ok()?["address"].as_str()?.to_owned())
        };
        server.door = Door::new(&server.log().lines().find_map(address).unwrap());
        server
    }

    /// Starts one whose log no test reads, and does not wait for it.
    pub fn spawn(folder: &Path, stderr: Stdio) -> Self {
        let address = format!("127.0.0.1:{}", free_port());
        let child = baluster(folder, &["serve", "--listen", &address]).stderr(stderr).spawn();
        Self { door: Door::new(&address), child: child.unwrap(), log: PathBuf::new() }
    }

    pub async fn listening(&mut self) {
        eventually("the gateway listens", async || {
            assert!(self.child.try_wait().unwrap().is_none(), "it has exited");
            std::net::TcpStream::connect(&self.door.address).is_ok()
        })
        .await;
        assert_eq!(self.door.get("/healthz").await.status, 200);
    }

    pub fn log(&self) -> String {
        fs::read_to_string(&self.log).unwrap()
    }

    pub fn signal(&self, name: &str) {
        let sent =
            Command::new("sh").args(["-c", &format!("kill -{name} {}", self.child.id())]).status();
        assert!(sent.unwrap().success());
    }

    /// Sends SIGTERM, and waits for a clean exit.
    pub async fn stop(&mut self) {
        self.signal("TERM");
        eventually("the gateway exits", async || self.child.try_wait().unwrap().is_some()).await;
        assert!(self.child.wait().unwrap().success());
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
    }
}
