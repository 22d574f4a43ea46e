"""A model that follows a test's plan, and an agent that is run against it."""

import json
import os
import socket
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest

PROGRAMS = {
    "claude": ("@anthropic-ai/claude-code-*/claude", "--allowedTools=Bash,Read,Write", "--print"),
    "codex": ("@openai/codex-*/vendor/*/bin/codex", "exec", "--skip-git-repo-check", "--sandbox=workspace-write"),
}


def pytest_sessionstart():
    if any(name == "eth0" or name.startswith(("en", "wl")) for _, name in socket.if_nameindex()):
        pytest.exit("the agents could reach a network; start these tests with tests/agents/run")


def texts(content):
    return content if isinstance(content, str) else "".join(part.get("text", "") for part in content)


def pieces(text):
    return (text[start : start + 5] for start in range(0, len(text), 5))


def anthropic(request, plan):
    parts = [part for turn in request["messages"] for part in turn["content"] if isinstance(part, dict)]
    results = [texts(part["content"]) for part in parts if part["type"] == "tool_result"]
    step = plan(*results) if request.get("tools") else None
    usage = {"input_tokens": 1, "output_tokens": 1}
    message = {"id": f"m{len(results)}", "role": "assistant", "model": request["model"], "content": [], "usage": usage}
    yield {"type": "message_start", "message": message}
    if step:
        block = {"type": "tool_use", "id": f"t{len(results)}", "name": step[0], "input": {}}
        deltas = [{"type": "input_json_delta", "partial_json": piece} for piece in pieces(json.dumps(step[1]))]
    else:
        block, deltas = {"type": "text", "text": ""}, [{"type": "text_delta", "text": "Finished"}]
    yield {"type": "content_block_start", "index": 0, "content_block": block}
    yield from ({"type": "content_block_delta", "index": 0, "delta": delta} for delta in deltas)
    yield {"type": "content_block_stop", "index": 0}
    yield {"type": "message_delta", "delta": {"stop_reason": "tool_use" if step else "end_turn"}, "usage": usage}
    yield {"type": "message_stop"}


def openai(request, plan):
    results = [texts(item["output"]) for item in request["input"] if "output" in item]
    item = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "Finished"}]}
    yield {"type": "response.created", "response": {"id": "r"}}
    if script := plan(*results):
        item = {"type": "custom_tool_call", "call_id": f"c{len(results)}", "name": "exec", "input": script}
        yield {"type": "response.output_item.added", "output_index": 0, "item": item | {"input": ""}}
        for piece in pieces(script):
            yield {"type": "response.custom_tool_call_input.delta", "output_index": 0, "delta": piece}
    yield {"type": "response.output_item.done", "output_index": 0, "item": item}
    yield {"type": "response.completed", "response": {"id": "r", "status": "completed", "output": [item]}}


class Model(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["content-length"])).decode()
        self.server.calls.append(f"{self.headers}{body}")
        self.send_response(200)
        self.end_headers()
        for event in (anthropic if "messages" in self.path else openai)(json.loads(body), self.server.plan):
            self.wfile.write(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n".encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def work(tmp_path, tmp_path_factory):
    """Gives a function that runs an agent in `tmp_path`. A plan gets the tools' results, and gives the next call."""
    model, home = HTTPServer(("127.0.0.1", 0), Model), tmp_path_factory.mktemp("home")
    threading.Thread(target=model.serve_forever, daemon=True).start()
    url = f"http://127.0.0.1:{model.server_port}"
    environment = {"PATH": os.defpath, "HOME": home, "BALUSTER_CACHE_DIR": Path(os.environ["AGENTS"], "compiled")}
    environment |= {"ANTHROPIC_BASE_URL": url, "OPENAI_BASE_URL": f"{url}/v1"}

    def run(name, plan, login, options=()):
        model.plan, model.calls = plan, []
        pattern, *arguments = PROGRAMS[name]
        program = next(Path(os.environ["AGENTS"], "node_modules").glob(pattern))
        command = [os.environ["BALUSTER"], *options, "run", "--", program, *arguments, "Do the task"]
        pipes = {"input": "", "capture_output": True, "text": True}
        ran = subprocess.run(command, cwd=tmp_path, env=environment | login, timeout=300, check=False, **pipes)
        return ran, model.calls

    yield run
    model.shutdown()
