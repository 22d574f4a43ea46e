"""The judge example, against a model of our own on loopback."""

import json
import threading
from collections.abc import Iterator
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

import pytest

from harness import PATIENCE, ROOT, Gateway, run

FINISHED = threading.Event()


class Model(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["content-length"])))
        text = request.get("input") or request["messages"][-1]["content"]
        if "stall" in text:
            FINISHED.wait(PATIENCE)
            return
        flagged = None if "mumble" in text else "rude" in text
        word = {None: "Perhaps", True: "BLOCK", False: "Allow."}[flagged]
        answers: dict[str, Any] = {
            "/v1/moderations": {"results": [{"flagged": flagged}]},
            "/v1/chat/completions": {"choices": [{"message": {"content": word}}]},
        }
        known = self.headers["authorization"] == "Bearer the-judge-key"
        self.send_response(200 if known else 401)
        self.end_headers()
        self.wfile.write(json.dumps(answers[self.path]).encode())


@pytest.fixture(scope="module")
def origin() -> Iterator[str]:
    with ThreadingHTTPServer(("127.0.0.1", 0), Model) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        FINISHED.set()
        server.shutdown()


@pytest.fixture(scope="module")
def judge() -> Path:
    run("examples/plugins/judge/build")
    return ROOT / "examples/plugins/judge/judge.wasm"


@pytest.mark.parametrize("policy", ["", 'policy = "No rudeness."'], ids=["moderation", "chat"])
def test_it_blocks_allows_and_fails_closed(
    judge: Path, origin: str, gateway: Gateway, policy: str
) -> None:
    manifest = f"""
        timeout = "3s"
        grants.http = [{{ origin = "{origin}", bearer_env = "JUDGE_KEY" }}]
        [settings]
        endpoint = "{origin}/v1"
        model = "judge"
        answers = true
        {policy}
    """
    gateway.drop_in(judge, manifest, acts_on="🦀 rude")
    assert gateway.chat("🦀 rude").error == "guardrail_blocked"
    assert gateway.chat("🦀 kind", stream=True).text == "🦀 kind"
    assert gateway.chat("kind " * 60_000).status == 200
    answer = gateway.post("/v1/check", {"text": "rude", "answer": True})
    assert json.loads(answer.body)["verdict"] == "block"
    assert gateway.chat("mumble").error == "plugin_failed"
    stalled = gateway.chat("stall")
    assert (stalled.status, stalled.error) == (503, "plugin_failed")
    assert "timeout" in stalled.body


def test_without_a_grant_it_fails_and_the_log_has_the_line(
    judge: Path, origin: str, gateway: Gateway
) -> None:
    gateway.drop_in(judge, f'[settings]\nendpoint = "{origin}/v1"\nmodel = "judge"', acts_on="kind")
    assert gateway.chat("kind").error == "plugin_failed"
    assert f'http = [{{ origin = \\"{origin}\\" }}]' in gateway.log.read_text()
