"""Runs commands and a gateway as an author would."""

import json
import os
import shutil
import subprocess
import time
import urllib.error
import urllib.request
from dataclasses import dataclass
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent.parent
TOOLS = Path(os.environ["TOOLS"])
PATIENCE = 300
LOOPBACK = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def run(*command: str | Path, cwd: Path = ROOT, status: int = 0) -> str:
    """Returns what the command wrote to either stream."""
    done = subprocess.run(
        command, cwd=cwd, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, check=False
    )
    assert done.returncode == status, done.stdout
    return done.stdout


def scaffold(folder: Path, language: str) -> Path:
    run("baluster", "plugin", "new", folder, "--lang", language)
    return folder


def passes(component: Path, cases: Path) -> str:
    output = run("baluster", "plugin", "test", component, cases)
    assert " passed, 0 failed" in output
    return output


@dataclass
class Reply:
    status: int
    error: str | None
    body: str

    @property
    def text(self) -> str:
        """The answer, buffered or streamed."""
        assert self.status == 200, self.body
        if not self.body.startswith("data:"):
            return str(json.loads(self.body)["choices"][0]["message"]["content"])
        lines = [line for line in self.body.splitlines() if line.startswith("data: {")]
        choices = [choice for line in lines for choice in json.loads(line[6:])["choices"]]
        return "".join(choice["delta"].get("content") or "" for choice in choices)


class Gateway:
    """`baluster serve` with the echo model, and at first no plugin."""

    def __init__(self, folder: Path) -> None:
        self.plugins, self.log, self.address = folder / "plugins", folder / "log", ""
        self.plugins.mkdir(parents=True)
        (folder / "baluster.toml").write_text(
            'require_guardrail = false\n[[models]]\nname = "echo"\nprovider = "echo"\n'
        )
        with self.log.open("w") as log:
            command = ["baluster", "serve", "--listen", "127.0.0.1:0", "--log-format", "json"]
            self.process = subprocess.Popen(command, cwd=folder, stderr=log)

    def wait_until_listening(self) -> None:
        deadline = time.monotonic() + PATIENCE
        while '"listening"' not in self.log.read_text():
            self.pause(deadline)
        self.address = self.log.read_text().split('"address":"')[1].split('"')[0]

    def pause(self, deadline: float) -> None:
        assert self.process.poll() is None, self.log.read_text()
        assert time.monotonic() < deadline, self.log.read_text()
        time.sleep(0.2)

    def drop_in(self, component: Path, manifest: str, acts_on: str) -> None:
        """Adds a plugin while it serves, and waits until that changes the reply to a text."""
        before = self.chat(acts_on)
        assert before.text == acts_on
        # Hidden files are ignored, so the plugin appears at once and whole.
        shutil.copy(component, self.plugins / f".{component.name}")
        draft = self.plugins / ".draft"
        draft.write_text(f'component = ".{component.name}"\n{manifest}')
        draft.rename(self.plugins / f"{component.stem}.toml")
        deadline = time.monotonic() + PATIENCE
        while (reply := self.chat(acts_on)).status == 200 and reply.text == acts_on:
            self.pause(deadline)

    def chat(self, text: str, stream: bool = False) -> Reply:
        messages = [{"role": "user", "content": text}]
        return self.post(
            "/v1/chat/completions", {"model": "echo", "messages": messages, "stream": stream}
        )

    def post(self, route: str, body: dict[str, Any]) -> Reply:
        request = urllib.request.Request(
            f"http://{self.address}{route}",
            json.dumps(body).encode(),
            {"content-type": "application/json"},
        )
        try:
            response = LOOPBACK.open(request, timeout=PATIENCE)
        except urllib.error.HTTPError as refusal:
            response = refusal
        with response:
            error = response.headers.get("x-baluster-error")
            return Reply(response.status, error, response.read().decode())
