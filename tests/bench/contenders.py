"""The provider, and each gateway in front of it, set up to mask addresses and phone numbers."""

import json
import os
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlsplit

import wire
from processes import BALUSTER, ROOT, Server, free_port, gateway, serving

PEERS = Path(os.environ.get("PEERS", ROOT / "target/peers"))
Contender = Iterator[tuple[Server, dict[str, str]]]
MASK_KEY = "the key of this benchmark"
PLUGINS = {name: f"component = 'bundled:{name}'" for name in ["content-policy", "pii"]}
FORGETFUL = {name: f"{manifest}\nremember_edits = false" for name, manifest in PLUGINS.items()}
RESTORING = PLUGINS | {"pii": f"{PLUGINS['pii']}\nrestore = true"}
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
def bare_hyper(folder: Path, upstream: int) -> Contender:
    port = free_port()
    with serving([BALUSTER.parent / "examples/floor", str(port), str(upstream)], port, folder) as server:
        yield server, {}


@contextmanager
def baluster(folder: Path, upstream: int, plugins: dict[str, str] = PLUGINS) -> Contender:
    model = f"name = 'm', provider = 'openai', endpoint = 'http://127.0.0.1:{upstream}/v1', timeout = '5m'"
    with gateway(folder / str(free_port()), f"models = [{{ {model} }}]", plugins, BALUSTER_MASK_KEY=MASK_KEY) as server:
        yield server, {}


@contextmanager
def baluster_run(folder: Path, upstream: int) -> Contender:
    """`baluster run` with its defaults, round a program that says where it was pointed and then waits."""
    home = folder / str(free_port())
    home.mkdir()
    variables = {"XDG_CONFIG_HOME": str(home), "XDG_DATA_HOME": str(home)}
    variables["OPENAI_BASE_URL"] = f"http://127.0.0.1:{upstream}/v1"
    command = [str(BALUSTER), "run", "--", "sh", "-c", 'echo "$OPENAI_BASE_URL"; cat']
    pipe = subprocess.PIPE
    environment = os.environ | variables
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL, env=environment) as process:
        assert process.stdout
        url = urlsplit(process.stdout.readline().decode().strip())
        yield Server(process, url.port or 0, url.path.removesuffix("/v1")), {"authorization": "Bearer unused-key"}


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
