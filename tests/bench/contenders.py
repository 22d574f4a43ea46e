"""The provider, and each gateway in front of it, set up to mask addresses and phone numbers."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import wire
from processes import ROOT, Server, free_port, gateway, serving

PEERS = Path(os.environ.get("PEERS", ROOT / "target/peers"))
Contender = Iterator[tuple[Server, dict[str, str]]]
PLUGINS = {name: f"component = 'bundled:{name}'" for name in ["content-policy", "pii"]}
FOUR_PLUGINS = PLUGINS | {name: f"component = 'bundled:{name}'" for name in ["secrets", "people"]}
FORGETFUL = {name: f"{manifest}\nremember_edits = false" for name, manifest in PLUGINS.items()}
MASKING_ANSWERS = PLUGINS | {"pii": f"{PLUGINS['pii']}\nsettings.answers = true"}


@contextmanager
def nginx(folder: Path, port: int, servers: str) -> Iterator[Server]:
    kinds = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"]
    config = folder / f"{port}.conf"
    config.write_text(
        # Root is the one user that the benchmark's namespace maps.
        "user root root;"
        + f"daemon off; master_process off; pid {port}.pid; events {{ worker_connections 4096; }} http {{"
        + "".join(f"{kind}_temp_path {kind};" for kind in kinds)
        + "access_log off; keepalive_requests 10000000; client_max_body_size 8m; client_body_buffer_size 2m;"
        + f"{servers} }}"
    )
    with serving(["nginx", "-e", "stderr", "-p", folder, "-c", config], port, folder) as server:
        yield server


@contextmanager
def provider(folder: Path, streams: bool) -> Iterator[Server]:
    """Gives one fixed answer. The stream has 500 chunks, all ready at once."""
    port = free_port()
    words = (Path(__file__).parent / "prose.txt").read_text().split() * 3
    stream = b"".join(wire.chunk(f"{word} ") for word in words[:500]) + wire.STREAM_END
    (folder / f"{port}.body").write_bytes(stream if streams else wire.answer("A short and harmless answer."))
    kind = "text/event-stream" if streams else "application/json"
    # nginx serves no file to a POST, but does serve one as an error page.
    site = f"""server {{ listen 127.0.0.1:{port}; root {folder}; default_type {kind}; open_file_cache max=4;
        location / {{ error_page 405 =200 /{port}.body; return 405; }} location = /{port}.body {{ }} }}"""
    with nginx(folder, port, site) as server:
        yield server


@contextmanager
def plain_proxy(folder: Path, upstream: int) -> Contender:
    port = free_port()
    site = f"""upstream provider {{ server 127.0.0.1:{upstream}; keepalive 64; keepalive_requests 10000000; }}
        server {{ listen 127.0.0.1:{port}; location / {{
        proxy_pass http://provider; proxy_http_version 1.1; proxy_set_header Connection ""; }} }}"""
    with nginx(folder, port, site) as server:
        yield server, {}


@contextmanager
def baluster(folder: Path, upstream: int, plugins: dict[str, str] = PLUGINS) -> Contender:
    model = f"name = 'm', provider = 'openai', endpoint = 'http://127.0.0.1:{upstream}/v1', timeout = '5m'"
    with gateway(folder / str(free_port()), f"models = [{{ {model} }}]", plugins) as server:
        yield server, {}


@contextmanager
def portkey(folder: Path, upstream: int) -> Contender:
    port = free_port()
    # One rule for both: with two, only one replacement reaches the provider.
    rule = r"/[\w.+-]+@[\w-]+\.[\w.]+|\b\d{3}-\d{3}-\d{4}\b/g"
    check = {"default.regexReplace": {"rule": rule, "redactText": "[masked]"}, "deny": False, "async": False}
    config = {
        "provider": "openai",
        "api_key": "unused",
        "custom_host": f"http://127.0.0.1:{upstream}/v1",
        "input_guardrails": [check],
    }
    program = PEERS / "node_modules/@portkey-ai/gateway/build/start-server.js"
    with serving(["node", program, f"--port={port}", "--headless"], port, folder) as server:
        yield server, {"x-portkey-config": json.dumps(config)}


@contextmanager
def litellm(folder: Path, upstream: int) -> Contender:
    port, key = free_port(), "sk-" + os.urandom(16).hex()
    model = {"model": "openai/m", "api_base": f"http://127.0.0.1:{upstream}/v1", "api_key": "unused"}
    patterns = [{"pattern_type": "prebuilt", "pattern_name": name, "action": "MASK"} for name in ["email", "us_phone"]]
    guardrail = {"guardrail": "litellm_content_filter", "mode": "pre_call", "default_on": True, "patterns": patterns}
    config = {
        "model_list": [{"model_name": "m", "litellm_params": model}],
        "guardrails": [{"guardrail_name": "mask", "litellm_params": guardrail}],
    }
    (folder / "litellm.yaml").write_text(json.dumps(config))
    command = [str(PEERS / "bin/litellm"), "--config", "litellm.yaml", "--host", "127.0.0.1", "--port", str(port)]
    with serving(command, port, folder, LITELLM_LOCAL_MODEL_COST_MAP="True", LITELLM_MASTER_KEY=key) as server:
        yield server, {"authorization": f"Bearer {key}"}
