"""Sends CALLS calls (200,000 by default) with faults mixed in, and counts what comes of them."""

import asyncio
import json
import os
import random
import signal
import socket
import sys
import tempfile
import time
from collections import Counter
from contextlib import ExitStack, suppress
from hashlib import sha256
from pathlib import Path

import wire
from processes import ROOT, Server, free_port, gateway, serving

CALLS = int(os.environ.get("CALLS", "200000"))
CLIENTS, PLACES = 24, 64
PII = "component = 'bundled:pii'\nsettings.answers = true\n"
FAILED = {"plugin_failed"}
# Each kind of call: how many in 20,000, and the outcomes that are right for it.
KINDS: dict[str, tuple[int, set[str]]] = {
    "healthy": (15_000, {"answered"}),
    "healthy stream": (3_000, {"answered"}),
    "budgeted": (1_000, {"answered", "store_unavailable"}),
    "!loop": (4, FAILED),
    "!sleep": (20, FAILED),
    "!trap": (200, FAILED),
    "!recurse": (50, FAILED),
    "!hog": (50, FAILED),
    "!flood": (10, {"answered"}),
    "!edits": (1, FAILED),
    "provider stalls": (10, {"timeout"}),
    "provider resets": (200, {"provider_failed"}),
    "provider breaks its stream": (200, {"provider_failed"}),
    "provider never ends": (1, {"provider_failed", "timeout"}),
    "client vanishes": (252, {"gone"}),
    "client stops reading": (2, {"gone"}),
}
counts: Counter[str] = Counter()


async def provide(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    with suppress(ConnectionError, asyncio.IncompleteReadError):
        while True:
            _, body = await wire.read_message(reader)
            counts["addresses that reached the provider"] += b"@example" in body
            if b"provider resets" in body:
                break
            if b'"stream":true' not in body:
                writer.write(wire.message("HTTP/1.1 200 OK", wire.answer("Ask odile@example.org")))
                continue
            writer.write(wire.STREAM_HEAD + wire.chunk("Ask odile@exa"))
            if b"stalls" in body or b"vanishes" in body or b"burst" in body:
                await reader.read()
            while b"never ends" in body or b"stops reading" in body:
                writer.write(b"x" * 65536 if b"never ends" in body else wire.chunk("word " * 10_000))
                await writer.drain()
                await asyncio.sleep(0)
            writer.write(b"data: {oops\n\n" if b"breaks" in body else wire.chunk("mple.org") + wire.STREAM_END)
            break
    writer.close()


def call(kind: str, number: int) -> bytes:
    streams = kind.startswith(("healthy s", "client", "burst", "provider")) and "resets" not in kind
    request = wire.request(f"{kind} {number} ada@example.com", streams)
    counts["calls"] += 1
    return wire.post(request, f"x-api-key: {'budgeted' if kind == 'budgeted' else 'free'}")


def outcome(headers: dict[str, str], body: bytes) -> str:
    counts["addresses that reached a client"] += b"odile" in body
    if b'"error"' in body:
        return headers.get("x-baluster-error") or str(json.loads(body.rsplit(b"data: ", 1)[1])["error"]["code"])
    return "answered"


async def abandon(port: int, kind: str, number: int) -> str:
    reader, writer = await asyncio.open_connection("127.0.0.1", port)
    writer.get_extra_info("socket").setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
    writer.write(call(kind, number))
    await reader.readline()
    await asyncio.sleep(4 if "reading" in kind else 0)
    writer.transport.abort()
    return "gone"


async def client(port: int, plan: list[str], outcomes: Counter[tuple[str, str]]) -> None:
    reader, writer = await asyncio.open_connection("127.0.0.1", port)
    while plan:
        kind = plan.pop()
        if kind.startswith("client"):
            writer.close()
            outcomes[kind, await abandon(port, kind, len(plan))] += 1
            reader, writer = await asyncio.open_connection("127.0.0.1", port)
        else:
            writer.write(call(kind, len(plan)))
            outcomes[kind, outcome(*await wire.read_message(reader))] += 1
    writer.close()


async def disturb(server: Server, folder: Path, store: ExitStack, store_port: int) -> None:
    """Swaps a plugin twice a second, every third time for a broken one, and restarts the store."""
    for tick in range(sys.maxsize):
        if tick % 20 == 0:
            await asyncio.to_thread(store.close)
            await asyncio.sleep(0.2)
            command = ["valkey-server", "--bind", "127.0.0.1", "--port", str(store_port), "--save", ""]
            store.enter_context(serving(command, store_port, folder))
            counts["store starts"] += 1
        (folder / "plugins/pii.toml").write_text("component = " if tick % 3 == 0 else f"{PII}# {tick}")
        server.process.send_signal(signal.SIGHUP)
        counts["plugin swaps"] += 1
        await asyncio.sleep(0.5)


async def burst(port: int) -> str:
    """Opens four times as many streams as there are places."""

    async def one(number: int) -> tuple[bytes, float, asyncio.StreamWriter]:
        reader, writer = await asyncio.open_connection("127.0.0.1", port)
        began = time.perf_counter()
        writer.write(call("burst", number))
        return await reader.readline(), time.perf_counter() - began, writer

    results = await asyncio.gather(*(one(number) for number in range(4 * PLACES)))
    for *_, writer in results:
        writer.close()
    refused = [seconds for line, seconds, _ in results if b" 503 " in line]
    return f"{len(refused)} of {len(results)} refused with 503, the slowest after {max(refused) * 1000:.0f} ms"


def settings(provider_port: int, store_port: int) -> str:
    keys = {name: sha256(name.encode()).hexdigest() for name in ["free", "budgeted"]}
    return f"""audit_log = 'audit.jsonl'
        store = 'redis://127.0.0.1:{store_port}'
        required_plugins = ['pii']
        server = {{ max_concurrent_calls = {PLACES}, client_timeout = '3s' }}
        [[models]]
        name = 'm'
        provider = 'openai'
        endpoint = 'http://127.0.0.1:{provider_port}/v1'
        timeout = '3s'
        retries = 0
        [[callers]]
        name = 'free'
        key_sha256 = '{keys["free"]}'
        [[callers]]
        name = 'budgeted'
        key_sha256 = '{keys["budgeted"]}'
        token_budget = {{ tokens = 1000000000, window = '1h' }}"""


async def soak(folder: Path) -> bool:
    provider = await asyncio.start_server(provide, "127.0.0.1", 0, backlog=1024)
    store_port, outcomes = free_port(), Counter[tuple[str, str]]()
    plugins = {"pii": PII, "unruly": f"component = '{ROOT}/tests/plugins/unruly.wasm'"}
    weights, chance = [weight for weight, _ in KINDS.values()], random.Random(1)
    config = settings(provider.sockets[0].getsockname()[1], store_port)
    with ExitStack() as store, gateway(folder, config, plugins) as server:
        disturbing = asyncio.create_task(disturb(server, folder, store, store_port))
        print("| After calls | Resident, MB | Open files |\n| --- | --- | --- |")
        for _ in range(5):
            plan = chance.choices(list(KINDS), weights, k=CALLS // 5)
            await asyncio.gather(*(client(server.port, plan, outcomes) for _ in range(CLIENTS)))
            await asyncio.sleep(2)
            print(f"| {counts['calls']:,} | {server.resident_mb():.0f} | {server.open_files()} |", flush=True)
        disturbing.cancel()
        overload = await burst(server.port)
        counts["crashes"] = server.process.poll() is not None
        await asyncio.sleep(1)

    audit, log = (folder / "audit.jsonl").read_text(), (folder / f"{server.port}.log").read_text()
    counts["audit records"] = len({json.loads(line)["request_id"] for line in audit.splitlines()})
    counts["addresses in the logs"] = (audit + log).count("@example")
    counts["panics"] = log.count("panicked")
    counts["wrong outcomes"] = sum(count for (kind, got), count in outcomes.items() if got not in KINDS[kind][1])
    print("\n| Kind of call | Outcomes |\n| --- | --- |")
    for kind in KINDS:
        print(f"| {kind} | {', '.join(f'{n:,} {got}' for (k, got), n in outcomes.most_common() if k == kind)} |")
    print(f"| a burst over {PLACES} places | {overload} |\n\n| In all | |\n| --- | --- |")
    for name, count in sorted(counts.items()):
        print(f"| {name} | {count:,} |")
    harms = [count for name, count in counts.items() if name.startswith(("addresses", "crashes", "panics", "wrong"))]
    return not any(harms) and counts["audit records"] == counts["calls"] == len(audit.splitlines())


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        sys.exit(0 if asyncio.run(soak(Path(temporary))) else 1)
