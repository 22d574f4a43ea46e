"""Measures Baluster beside other gateways in one run, prints Markdown and draws a chart."""

import asyncio
import json
import os
import statistics
import subprocess
import tempfile
import threading
import time
import urllib.request
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

import contenders
import streams
import wire
from chart import draw
from processes import BALUSTER, ROOT, Server

HERE = Path(__file__).parent
SECONDS = int(os.environ.get("SECONDS_EACH", "4"))
CONTACT = "Write to ada@example.com or call 503-555-0172. "
# load.lua puts another word here in each request.
NEW = "<new>"
PROSE = (HERE / "prose.txt").read_text() * 4
Start = Callable[[Path, int], AbstractContextManager[tuple[Server, dict[str, str]]]]
MASKING: dict[str, Start] = {
    "Baluster": contenders.baluster,
    "Portkey": contenders.portkey,
    "LiteLLM": contenders.litellm,
}


def history(kib: int, old: str = "") -> dict[str, Any]:
    """Turns of 2 KiB, each a question, a tool call and its result, and one new message. `old` is in each earlier one."""
    messages: list[dict[str, Any]] = []
    for turn in range(kib // 2):
        arguments = json.dumps({"path": f"notes/{turn}{old}.md", "owner": "ada@example.com"})
        function = {"name": "read", "arguments": arguments}
        messages += [
            {"role": "user", "content": CONTACT + PROSE[:300] + old},
            {"role": "assistant", "tool_calls": [{"id": f"c{turn}", "type": "function", "function": function}]},
            {"role": "tool", "tool_call_id": f"c{turn}", "content": CONTACT + PROSE[:1370] + old},
        ]
    return {"model": "m", "messages": [*messages, {"role": "user", "content": CONTACT + NEW}]}


PROMPT = (f"{NEW} {CONTACT}{PROSE}")[:1024]
LOADS = {"1 KiB prompt": wire.request(PROMPT), "100 KiB history": history(100), "stream": wire.request(PROMPT, True)}
UNSEEN = history(100, NEW)
# Further rows for Baluster: the table, the row's name, the plugins and the request.
VARIANTS = [
    ("100 KiB history", "with `secrets` and `people` too", contenders.FOUR_PLUGINS, history(100)),
    ("100 KiB history", "every message new", contenders.PLUGINS, UNSEEN),
    ("100 KiB history", "every message new, `remember_edits = false`", contenders.FORGETFUL, UNSEEN),
    ("100 KiB history", "ten times the history", contenders.PLUGINS, history(1000)),
    ("stream", "masking answers too", contenders.MASKING_ANSWERS, LOADS["stream"]),
]


@dataclass
class Result:
    median: float
    p99: float
    per_cpu_second: float
    resident: float


def wrk(server: Server, headers: dict[str, str], body: Path, connections: int, seconds: int) -> dict[str, float]:
    options = [f"-H{name}: {value}" for name, value in (headers | {"content-type": "application/json"}).items()]
    command = ["wrk", "-t1", f"-c{connections}", f"-d{seconds}s", "--timeout=60s", f"-s{HERE / 'load.lua'}", *options]
    url = f"http://127.0.0.1:{server.port}{wire.PATH}"
    output = subprocess.check_output([*command, url], env=os.environ | {"BODY": str(body)})
    result: dict[str, float] = json.loads(output.splitlines()[-1])
    if result["failed"]:
        raise RuntimeError(f"calls failed: {result}")
    return result


def measure(server: Server, headers: dict[str, str], folder: Path, request: dict[str, Any]) -> Result:
    """Latency over one connection. Processor time and memory over 16, or over one if calls are slow."""
    body = folder / "body.json"
    body.write_text(json.dumps(request))
    wrk(server, headers, body, 1, 2)
    began = server.cpu_seconds()
    load = single = wrk(server, headers, body, 1, SECONDS)
    # Calls that are cut off at the end would count against a slow gateway.
    if single["median"] < 10:
        began = server.cpu_seconds()
        load = wrk(server, headers, body, 16, SECONDS)
    rate = load["requests"] / (server.cpu_seconds() - began)
    return Result(single["median"], single["p99"], rate, server.resident_mb())


def check_masking(folder: Path) -> None:
    received: list[str] = []

    class Witness(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            received.append(self.rfile.read(int(self.headers["content-length"])).decode())
            self.wfile.write(wire.message("HTTP/1.0 200 OK", wire.answer("ok")))

        def log_message(self, *_: object) -> None:
            """Keeps LiteLLM's probes out of the table."""

    with ThreadingHTTPServer(("127.0.0.1", 0), Witness) as witness:
        threading.Thread(target=witness.serve_forever, daemon=True).start()
        print("| Values left unmasked | 1 KiB prompt | 100 KiB history |\n| --- | --- | --- |")
        for name, start in MASKING.items():
            with start(folder, witness.server_port) as (server, headers):
                left = []
                for request in list(LOADS.values())[:2]:
                    url, body = f"http://127.0.0.1:{server.port}{wire.PATH}", json.dumps(request).encode()
                    call = urllib.request.Request(url, body, headers | {"content-type": "application/json"})
                    urllib.request.urlopen(call).read()
                    left.append(received[-1].count("ada@example.com") + received[-1].count("555-0172"))
            if left[0]:
                raise RuntimeError(f"{name} does not mask")
            print(f"| {name} | {left[0]} | {left[1]} |")
        witness.shutdown()


def compare(folder: Path) -> dict[str, dict[str, Result]]:
    results: dict[str, dict[str, Result]] = {load: {} for load in LOADS}
    for streaming in [False, True]:
        with contenders.provider(folder, streaming) as provider:
            starts: dict[str, Start] = {"No gateway": lambda *_: nullcontext((provider, {}))}
            loads = {load: request for load, request in LOADS.items() if (load == "stream") == streaming}
            for name, start in (starts | {"nginx": contenders.plain_proxy} | MASKING).items():
                with start(folder, provider.port) as (server, headers):
                    for load, request in loads.items():
                        results[load][name] = measure(server, headers, folder, request)
            for load, name, plugins, request in VARIANTS:
                if load in loads:
                    with contenders.baluster(folder, provider.port, plugins) as (server, headers):
                        results[load][f"Baluster, {name}"] = measure(server, headers, folder, request)
    for load, rows in results.items():
        print(f"\n| {load} | Median, ms | p99, ms | Requests per CPU-second | Resident, MB |\n|" + " --- |" * 5)
        for name, row in rows.items():
            print(f"| {name} | {row.median:.2f} | {row.p99:.2f} | {row.per_cpu_second:,.0f} | {row.resident:.0f} |")
    return results


def print_scaling(folder: Path) -> None:
    """The load generator and the provider stay on the second core, so the gateway never has all of it."""
    first, second = sorted(os.sched_getaffinity(0))[:2]
    body, cores = folder / "body.json", os.sched_getaffinity(0)
    body.write_text(json.dumps(UNSEEN))
    print("\n| Cores | Requests per second | Cores that the gateway got |\n| --- | --- | --- |")
    os.sched_setaffinity(0, {second})
    with contenders.provider(folder, streams=False) as provider:
        for own in [{first}, {first, second}]:
            os.sched_setaffinity(0, own)
            with contenders.baluster(folder, provider.port) as (server, headers):
                os.sched_setaffinity(0, {second})
                wrk(server, headers, body, 16, 1)
                began = server.cpu_seconds()
                rate = wrk(server, headers, body, 16, SECONDS)["requests"] / SECONDS
                print(f"| {len(own)} | {rate:,.0f} | {(server.cpu_seconds() - began) / SECONDS:.2f} |")
    os.sched_setaffinity(0, cores)


def start_ms(folder: Path, cache: str, runs: int, *arguments: str) -> float:
    times = []
    for _ in range(runs):
        began = time.perf_counter()
        environment = os.environ | {"BALUSTER_CACHE_DIR": str(folder / cache)}
        subprocess.run([BALUSTER, *arguments], cwd=folder, env=environment, check=True, stdout=subprocess.DEVNULL)
        times.append((time.perf_counter() - began) * 1000)
    return statistics.median(times)


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        check_masking(folder)
        results = compare(folder)
        print_scaling(folder)
        asyncio.run(streams.print_paced(folder))
        print("\n| Baluster alone | |\n| --- | --- |")
        print(f"| 1,000 open streams, masking answers | {asyncio.run(streams.hold_open(folder)):.0f} MB |")
        print(f"| `baluster check`, cold cache | {start_ms(folder, 'cache', 1, 'check', CONTACT):,.0f} ms |")
        print(f"| `baluster check`, warm cache | {start_ms(folder, 'cache', 21, 'check', CONTACT):.1f} ms |")
        print(f"| `baluster --version` | {start_ms(folder, 'cache', 21, '--version'):.1f} ms |")
    rates = {load: {name: results[load][name].per_cpu_second for name in ["nginx", *MASKING]} for load in LOADS}
    (ROOT / "docs/performance.svg").write_text(draw(rates))


if __name__ == "__main__":
    main()
