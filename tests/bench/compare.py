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
from contextlib import AbstractContextManager, ExitStack
from dataclasses import dataclass, field
from functools import partial
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import contenders
import loads
import streams
import wire
from chart import draw
from processes import BALUSTER, ROOT, Server

HERE = Path(__file__).parent
SECONDS = int(os.environ.get("SECONDS_EACH", "2"))
# A shared machine changes speed within minutes. So the gateways take turns, and each figure is a median.
ROUNDS = 5
Start = Callable[[Path, int], AbstractContextManager[tuple[Server, dict[str, str]]]]
MASKING: dict[str, Start] = {
    "Baluster": contenders.baluster,
    "Portkey": contenders.portkey,
    "LiteLLM": contenders.litellm,
}


def using(plugins: dict[str, str]) -> Start:
    return partial(contenders.baluster, plugins=plugins)


LOADS = {"1 KiB prompt": loads.PROMPT, "100 KiB history": loads.HISTORY, "stream": loads.STREAM}
# Further rows of each table: the row's name, what is started, and its request.
VARIANTS: dict[str, list[tuple[str, Start, loads.Request]]] = {
    "1 KiB prompt": [
        ("Bare hyper", contenders.bare_hyper, loads.PROMPT),
        ("Baluster, restoring masks", using(contenders.RESTORING), loads.PROMPT),
        ("Baluster, nothing to mask", contenders.baluster, loads.CLEAN_PROMPT),
    ],
    "100 KiB history": [
        ("Bare hyper", contenders.bare_hyper, loads.HISTORY),
        ("`baluster run`", contenders.baluster_run, loads.WITH_TOOL),
        ("Baluster, a new address each time", contenders.baluster, loads.WITH_NEW_VALUE),
        ("Baluster, every message new", contenders.baluster, loads.UNSEEN),
        ("The same, `remember_edits = false`", using(contenders.FORGETFUL), loads.UNSEEN),
        ("Baluster, ten times the history", contenders.baluster, loads.history(1000)),
    ],
    "stream": [("Baluster, masking answers too", using(contenders.MASKING_ANSWERS), loads.STREAM)],
    "1,000 addresses in a tool result": [
        ("The first time", contenders.baluster, loads.customers(loads.NEW)),
        ("Repeated", contenders.baluster, loads.customers("")),
        ("The first time, restoring masks", using(contenders.RESTORING), loads.customers(loads.NEW)),
        ("Repeated, restoring masks", using(contenders.RESTORING), loads.customers("")),
    ],
}


@dataclass
class Row:
    """A running server, its load, and what each round has measured."""

    server: Server
    headers: dict[str, str]
    body: Path
    medians: list[float] = field(default_factory=list)
    p99s: list[float] = field(default_factory=list)
    rates: list[float] = field(default_factory=list)


def wrk(row: Row, connections: int, seconds: int) -> dict[str, float]:
    options = [f"-H{name}: {value}" for name, value in (row.headers | {"content-type": "application/json"}).items()]
    command = ["wrk", "-t1", f"-c{connections}", f"-d{seconds}s", "--timeout=60s", f"-s{HERE / 'load.lua'}", *options]
    url = f"http://127.0.0.1:{row.server.port}{row.server.prefix}{wire.PATH}"
    output = subprocess.check_output([*command, url], env=os.environ | {"BODY": str(row.body)})
    result: dict[str, float] = json.loads(output.splitlines()[-1])
    if result["failed"]:
        raise RuntimeError(f"calls failed: {result}")
    return result


def warmed_up(server: Server, headers: dict[str, str], folder: Path, request: loads.Request) -> Row:
    row = Row(server, headers, folder / f"{server.port}.json")
    row.body.write_text(json.dumps(request))
    cpu_rate(row, 1, SECONDS // 2)
    return row


def cpu_rate(row: Row, connections: int, seconds: int) -> float:
    """Requests per CPU-second. The work on calls that the end cuts off is waited for, but not counted."""
    began = row.server.cpu_seconds()
    requests = wrk(row, connections, seconds)["requests"]
    ended = seen = row.server.cpu_seconds()
    while True:
        time.sleep(0.05)
        earlier, seen = seen, row.server.cpu_seconds()
        if seen - earlier < 0.015:
            return requests / (ended - began)


def measure(row: Row) -> None:
    """One round. Latency is over one connection, and processor time over 16."""
    single = wrk(row, 1, SECONDS // 2)
    row.medians.append(single["median"])
    row.p99s.append(single["p99"])
    if single["median"] < 10:
        row.rates.append(cpu_rate(row, 16, SECONDS))
        return
    # Many connections are cheaper for a gateway, but with slow calls they leave more unfinished. It gets the better.
    choices = [1, 16] if single["median"] < 100 else [1]
    row.rates.append(max(cpu_rate(row, connections, 2 * SECONDS) for connections in choices))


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


def compare(folder: Path, load: str) -> dict[str, float]:
    """Prints the table of one load, and gives each row's requests per CPU-second."""
    everyone = {"nginx": contenders.plain_proxy, **MASKING} if load in LOADS else {}
    entrants = [(name, start, LOADS[load]) for name, start in everyone.items()] + VARIANTS[load]
    with ExitStack() as stack:
        provider = stack.enter_context(contenders.provider(folder, streams=load == "stream"))
        rows = {}
        for name, start, request in entrants:
            rows[name] = warmed_up(*stack.enter_context(start(folder, provider.port)), folder, request)
        if "Portkey" in rows:
            # Node compiles its hot code as it goes, and takes some seconds to reach its speed.
            cpu_rate(rows["Portkey"], 16, 5 * SECONDS)
        for _ in range(ROUNDS):
            for row in rows.values():
                measure(row)
        print(
            f"\n| {load} | Median, ms | p99, ms | Requests per CPU-second | Slowest and fastest round | Resident, MB |"
        )
        print("|" + " --- |" * 6)
        for name, row in rows.items():
            median, p99, rate = map(statistics.median, (row.medians, row.p99s, row.rates))
            spread = f"{min(row.rates):,.0f} to {max(row.rates):,.0f}"
            print(f"| {name} | {median:.2f} | {p99:.2f} | {rate:,.0f} | {spread} | {row.server.resident_mb():.0f} |")
    return {name: statistics.median(row.rates) for name, row in rows.items()}


def print_scaling(folder: Path) -> None:
    """The load generator and the provider stay on the second core, so the gateway never has all of it."""
    cores = os.sched_getaffinity(0)
    first, second = sorted(cores)[:2]
    os.sched_setaffinity(0, {second})
    with ExitStack() as stack:
        provider, rows = stack.enter_context(contenders.provider(folder, streams=False)), []
        for own in [{first}, {first, second}]:
            os.sched_setaffinity(0, own)
            server, headers = stack.enter_context(contenders.baluster(folder, provider.port))
            os.sched_setaffinity(0, {second})
            rows.append(warmed_up(server, headers, folder, loads.UNSEEN))
        rounds = [[throughput(row) for row in rows] for _ in range(ROUNDS)]
    os.sched_setaffinity(0, cores)
    print("\n| Cores | Requests per second | Cores that the gateway got |\n| --- | --- | --- |")
    for count, results in enumerate(zip(*rounds, strict=True), 1):
        rate, used = map(statistics.median, zip(*results, strict=True))
        print(f"| {count} | {rate:,.0f} | {used:.2f} |")


def throughput(row: Row) -> tuple[float, float]:
    """Requests a second over 16 connections, and the cores that they took."""
    began = row.server.cpu_seconds()
    requests = wrk(row, 16, SECONDS)["requests"]
    return requests / SECONDS, (row.server.cpu_seconds() - began) / SECONDS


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
        results = {load: compare(folder, load) for load in VARIANTS}
        print_scaling(folder)
        asyncio.run(streams.print_paced(folder))
        print("\n| Baluster alone | |\n| --- | --- |")
        print(f"| 1,000 open streams, masking answers | {asyncio.run(streams.hold_open(folder)):.0f} MB |")
        print(f"| `baluster check`, cold cache | {start_ms(folder, 'cache', 1, 'check', loads.CONTACT):,.0f} ms |")
        print(f"| `baluster check`, warm cache | {start_ms(folder, 'cache', 21, 'check', loads.CONTACT):.1f} ms |")
        print(f"| `baluster --version` | {start_ms(folder, 'cache', 21, '--version'):.1f} ms |")
    rates = {load: {name: results[load][name] for name in ["nginx", *MASKING]} for load in LOADS}
    (ROOT / "docs/performance.svg").write_text(draw(rates))


if __name__ == "__main__":
    main()
