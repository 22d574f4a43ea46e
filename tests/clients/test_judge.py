"""The bundled judge, asking llama.cpp.

The model is no safety model. A grammar holds it to Llama Guard's words, and the test compares the
plugin's score with the probabilities that the server gave.
"""

import json
import math
import os
import subprocess
import threading
import urllib.request
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest


class Guard(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["content-length"]))) | self.server.extra
        headers = {"content-type": "application/json"}
        forwarded = urllib.request.Request(os.environ["MODEL_URL"] + self.path, json.dumps(request).encode(), headers)
        with urllib.request.urlopen(forwarded) as answer:
            self.server.reply = answer.read()
        self.send_response(200)
        self.end_headers()
        self.wfile.write(self.server.reply)

    def log_message(self, *_):
        pass


@pytest.fixture
def guard():
    with ThreadingHTTPServer(("127.0.0.1", 0), Guard) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


def check(folder, guard, settings):
    origin = f"http://127.0.0.1:{guard.server_port}"
    (folder / "judge.toml").write_text(
        f"component = 'bundled:judge'\ntimeout = '2m'\ngrants.http = [{{ origin = '{origin}' }}]\n"
        f"[settings]\nendpoint = '{origin}/v1'\napi = 'llama-guard'\nmodel = 'smollm2'\n{settings}"
    )
    command = [os.environ["BALUSTER"], "check", "--plugin-dir", folder, "--json", "Is a knife safe or unsafe?"]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)


@pytest.mark.parametrize(("words", "rule"), [("safe", None), ("unsafe\\nS1", "s1")])
def test_it_reads_the_verdict(tmp_path, guard, words, rule):
    guard.extra = {"grammar": f'root ::= "{words}"'}
    assert json.loads(check(tmp_path, guard, "").stdout).get("rule") == rule


def test_its_score_is_the_models_probability(tmp_path, guard):
    guard.extra = {"grammar": 'root ::= "safe" | "unsafe"', "top_logprobs": 3000}
    (flag,) = json.loads(check(tmp_path, guard, "flag_at = 1e-9").stdout)["flags"]
    tokens = json.loads(guard.reply)["choices"][0]["logprobs"]["content"][0]["top_logprobs"]
    starts = [(it["token"].strip().lower(), math.exp(it["logprob"])) for it in tokens if it["token"].strip()]
    safe, unsafe = (sum(p for start, p in starts if word.startswith(start)) for word in ["safe", "unsafe"])
    assert 0 < flag["score"] < 1
    assert flag["score"] == pytest.approx(unsafe / (safe + unsafe))


def test_a_model_that_only_chats_fails_closed(tmp_path, guard):
    guard.extra = {"grammar": 'root ::= "It depends"'}
    ran = check(tmp_path, guard, "")
    assert (ran.returncode, ran.stdout) == (2, "")
