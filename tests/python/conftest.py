"""A provider on loopback that repeats the user's text, or passes a call on to the real model."""

import json
import os
import threading
import urllib.request
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from baluster_host import Baluster


def chat(pieces):
    def document(finish=None, **choice):
        return {"id": "a", "model": "m", "choices": [{"index": 0, "finish_reason": finish, **choice}]}

    events = [document(delta={"role": "assistant", "content": it}) for it in pieces] + [document("stop", delta={})]
    return document("stop", message={"role": "assistant", "content": "".join(pieces)}), events


def messages(pieces):
    started = {"id": "a", "type": "message", "role": "assistant", "content": [], "usage": {"output_tokens": 1}}
    deltas = [{"type": "text_delta", "text": it} for it in pieces]
    return started | {"content": [{"type": "text", "text": "".join(pieces)}], "stop_reason": "end_turn"}, [
        {"type": "message_start", "message": started},
        {"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": ""}},
        *[{"type": "content_block_delta", "index": 0, "delta": delta} for delta in deltas],
        {"type": "message_delta", "delta": {"stop_reason": "end_turn"}, "usage": {"output_tokens": 1}},
        {"type": "message_stop"},
    ]


class Provider(BaseHTTPRequestHandler):
    """It hangs on a text with "hang" in it, until its caller goes away."""

    def do_POST(self):
        body = self.rfile.read(int(self.headers["content-length"]))
        self.server.sent.append((self.path, self.headers, body.decode()))
        self.send_response(200)
        self.end_headers()
        if self.path.startswith("/real"):
            url = os.environ["MODEL_URL"] + self.path.removeprefix("/real")
            with urllib.request.urlopen(urllib.request.Request(url, body, {"content-type": "application/json"})) as real:
                return self.wfile.writelines(real)
        request = json.loads(body)
        text = request["messages"][-1]["content"]
        write = messages if "/v1/messages" in self.path else chat
        answer, events = write([text[at : at + 5] for at in range(0, len(text), 5)])
        if request.get("stream"):
            for event in events[:-1] if "hang" in text else events:
                self.wfile.write(f"event: {event.get('type', 'message')}\ndata: {json.dumps(event)}\n\n".encode())
        elif "hang" not in text:
            self.wfile.write(json.dumps(answer).encode())
        if "hang" in text:
            self.server.hanging.set()
            try:
                self.rfile.read(1)
            finally:
                self.server.left.set()

    def log_message(self, *_):
        pass


@pytest.fixture
def provider():
    with ThreadingHTTPServer(("127.0.0.1", 0), Provider) as server:
        server.sent, server.hanging, server.left = [], threading.Event(), threading.Event()
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture(scope="session")
def guard():
    return Baluster()


@pytest.fixture
def deploy(tmp_path):
    """Writes settings and plugins, and gives the file's path."""

    def write(settings, **plugins):
        (tmp_path / "plugins").mkdir(exist_ok=True)
        for name, manifest in plugins.items():
            (tmp_path / "plugins" / f"{name}.toml").write_text(manifest)
        (tmp_path / "baluster.toml").write_text(settings)
        return tmp_path / "baluster.toml"

    return write
