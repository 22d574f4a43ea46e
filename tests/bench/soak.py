"""Sends CALLS calls (a million by default) above capacity and with faults mixed in, and counts what comes of them.

It runs once with `on_error = "block"` and once with `"allow"`. Every answer holds an address, and most requests.
A plain call is in any of the five APIs. An agent, and a provider or a client that misbehaves, speaks Chat Completions.
"""

import asyncio
import json
import os
import random
import re
import socket
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from functools import partial
from hashlib import sha256
from pathlib import Path
from typing import Any

import agents
import apis
import disturbances
import wire
from processes import ROOT, Server, gateway

CALLS = int(os.environ.get("CALLS", "1000000"))
CLIENTS, PLACES, ROUNDS = 96, 64, 10
PROSE = (Path(__file__).parent / "prose.txt").read_text()
ANSWERED, FAILED = {"answered"}, {"plugin_failed"}
# The memory of masks is in the store, which fails over.
REMEMBERING = {"answered", "store_unavailable"}
# Each kind of call: how many in 20,000, and the outcomes that are right for it beside `overloaded`.
KINDS: dict[str, tuple[int, set[str]]] = {
    "healthy": (12_000, ANSWERED),
    "healthy stream": (3_000, ANSWERED),
    "budgeted": (1_000, {"answered", "store_unavailable"}),
    "180 KB of digits": (70, ANSWERED),
    "1 MiB of prose": (20, ANSWERED),
    "2 MiB of digits": (5, ANSWERED),
    "260,000 addresses": (2, FAILED),
    "!loop": (4, FAILED),
    "!sleep": (20, FAILED),
    "!trap": (200, FAILED),
    "!recurse": (50, FAILED),
    "!hog": (50, FAILED),
    "!flood": (10, ANSWERED),
    "!edits": (1, FAILED),
    "provider stalls": (10, {"timeout"}),
    "provider resets": (200, {"provider_failed"}),
    "provider breaks its stream": (200, {"provider_failed"}),
    "provider never ends": (1, {"provider_failed", "timeout"}),
    "client pauses": (3, ANSWERED),
    "client vanishes": (252, {"gone"}),
    "client stops reading": (2, {"gone"}),
    "text file": (300, REMEMBERING),
    "PDF": (40, REMEMBERING),
    "damaged PDF": (40, {"invalid_request"}),
    "picture": (1, REMEMBERING),
    "approved": (200, REMEMBERING),
    "denied": (200, {"guardrail_blocked", "store_unavailable"}),
    "approver stalls": (19, {"guardrail_blocked", "store_unavailable"}),
    "MCP call": (600, REMEMBERING),
    "MCP server resets": (100, {"server failed", "store_unavailable"}),
    "new password": (500, REMEMBERING),
    "remembered password": (500, REMEMBERING),
    "growing history": (400, ANSWERED),
}
# These take up to seconds of processor time each. A longer run has no more of them than one of this many calls.
COSTLY = {"180 KB of digits", "1 MiB of prose", "2 MiB of digits", "260,000 addresses", "!loop", "!hog", "!edits"}
COSTLY |= {"provider never ends", "client pauses", "client stops reading", "picture"}
COSTLY_CALLS = 100_000
WEIGHTS = [weight * (min(1, COSTLY_CALLS / CALLS) if kind in COSTLY else 1) for kind, (weight, _) in KINDS.items()]
PADDING = {
    "180 KB of digits": "12-34 " * 30_000,
    "1 MiB of prose": PROSE * ((1 << 20) // len(PROSE)),
    "2 MiB of digits": "12-34 " * 350_000,
    "260,000 addresses": "ada@example.com " * 260_000,
}
TOOL_ERRORS = {b"Baluster: the store is unavailable": "store_unavailable", b"Baluster: the MCP server": "server failed"}
ANSWERS = {api: apis.answers(api, ["Ask odile@exa", "mple.org"]) for api in apis.NAMES}


@dataclass
class Tally:
    """What one run has seen."""

    counts: Counter[str] = field(default_factory=Counter)
    outcomes: Counter[tuple[str, str]] = field(default_factory=Counter)
    # The request ids of the calls in which a plugin was made to fail, and so may be skipped.
    sabotaged: set[str] = field(default_factory=set)
    # Samples of the round that is running, in MB.
    resident: list[float] = field(default_factory=list)
    passwords: agents.Passwords = field(default_factory=agents.Passwords)


async def provide(tally: Tally, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    with suppress(ConnectionError, asyncio.IncompleteReadError, asyncio.CancelledError):
        while True:
            first_line = await reader.readuntil(b"HTTP/1.1")
            _, body = await wire.read_message(reader)
            tally.counts["addresses that reached the provider"] += b"@example" in body
            tally.counts["passwords that reached the provider"] += agents.PASSWORD.encode() in body
            answers = ANSWERS[apis.name_in(first_line)]
            if b"provider resets" in body or b'"outcome":"reset"' in body:
                break
            if b" /ask " in first_line and b"stalled" in body:
                await reader.read()
                break
            if own := agents.answer(first_line, body):
                writer.write(wire.message("HTTP/1.1 200 OK", own))
                continue
            if b"healthy stream" in body:
                writer.write(answers.streamed)
                break
            if b'"stream":true' not in body:
                writer.write(answers.buffered)
                continue
            writer.write(wire.STREAM_HEAD)
            if b"pauses" in body:
                writer.write(wire.chunk("word " * 9_600 + "odile@example.org ") * 150)
            writer.write(wire.chunk("Ask odile@exa"))
            if b"stalls" in body or b"vanishes" in body:
                await reader.read()
            while b"never ends" in body or b"stops reading" in body:
                writer.write(b"x" * 65536 if b"never ends" in body else wire.chunk("word " * 10_000))
                await writer.drain()
                await asyncio.sleep(0)
            writer.write(b"data: {oops\n\n" if b"breaks" in body else wire.chunk("mple.org") + wire.STREAM_END)
            break
    writer.close()


def request(kind: str, api: str) -> bytes:
    streams = kind.startswith(("healthy s", "client", "provider")) and "resets" not in kind
    # All others have time to wait their turn.
    model = "hasty" if kind in ("provider stalls", "provider never ends") else "m"
    path, body = apis.request(api, model, f"{kind} ada@example.com {PADDING.get(kind, '')}", streams)
    return wire.post(body, f"x-baluster-key: {'budgeted' if kind == 'budgeted' else 'free'}", path=path)


REQUESTS = {
    kind: [request(kind, api) for api in (["chat"] if kind.startswith(("client", "provider")) else apis.NAMES)]
    for kind in KINDS
}


async def hear(kind: str, reader: asyncio.StreamReader, tally: Tally) -> str:
    headers, body = await wire.read_message(reader)
    tally.counts["addresses that reached a client"] += b"odile" in body
    if kind.startswith("!"):
        tally.sabotaged.add(headers["x-baluster-request-id"])
    if "x-baluster-error" in headers:
        return headers["x-baluster-error"]
    if in_stream := re.search(rb'"(?:code|reason)":"(\w+)"', body):
        return in_stream[1].decode()
    # Over MCP a failure is a tool's result, and only its words tell one from another.
    if b'"isError":true' in body:
        return next((outcome for words, outcome in TOOL_ERRORS.items() if words in body), "tool error")
    if b"[redacted-email]" not in body:
        return "cut short"
    return "skipped" if "x-baluster-skipped" in headers else "answered"


async def misbehave(port: int, kind: str, tally: Tally) -> str:
    reader, writer = await asyncio.open_connection("127.0.0.1", port)
    writer.get_extra_info("socket").setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1 << 16)
    writer.write(REQUESTS[kind][0])
    try:
        if "pauses" in kind:
            await asyncio.sleep(2)
            return await hear(kind, reader, tally)
        is_refused = b" 503 " in await reader.readline()
        await asyncio.sleep(6 if "reading" in kind and not is_refused else 0)
        return "overloaded" if is_refused else "gone"
    finally:
        writer.transport.abort()


async def client(port: int, plan: list[str], tally: Tally) -> None:
    reader, writer = await asyncio.open_connection("127.0.0.1", port)
    of_agents = agents.requests(tally.passwords)
    while plan:
        kind = plan.pop()
        tally.counts["calls"] += 1
        if kind.startswith("client"):
            writer.close()
            outcome = await misbehave(port, kind, tally)
            reader, writer = await asyncio.open_connection("127.0.0.1", port)
        else:
            sent = of_agents[kind]() if kind in of_agents else REQUESTS[kind][len(plan) % len(REQUESTS[kind])]
            writer.write(sent)
            outcome = await hear(kind, reader, tally)
            tally.passwords.note(sent, outcome)
        tally.outcomes[kind, outcome] += 1
        await asyncio.sleep(0.05 if outcome == "overloaded" else 0)
    writer.close()


def settings(provider_port: int, store_port: int) -> str:
    keys = {name: sha256(name.encode()).hexdigest() for name in ["free", "budgeted", "agent"]}
    address = f"http://127.0.0.1:{provider_port}"
    models = [f"name = 'm', provider = '{name}', endpoint = '{address}'" for name in ["anthropic", "gemini", "bedrock"]]
    models += [f"name = '{name}', provider = 'openai', endpoint = '{address}/v1'" for name in ["m", "hasty"]]
    models[-1] += ", timeout = '3s'"
    return f"""audit_log = '../audit'
        store = 'redis://127.0.0.1:{store_port}'
        required_plugins = ['pii']
        server = {{ max_concurrent_calls = {PLACES}, client_timeout = '5s' }}
        model_defaults = {{ retries = 0, timeout = '2m', allow_tools = true }}
        approvals = {{ webhook = '{address}/ask', timeout = '3s' }}
        mcp_servers = [{{ name = 'crm', url = '{address}/mcp' }}]
        models = [{{ {" }, { ".join(models)} }}]
        [[callers]]
        name = 'free'
        key_sha256 = '{keys["free"]}'
        [[callers]]
        name = 'agent'
        key_sha256 = '{keys["agent"]}'
        [[callers]]
        name = 'budgeted'
        key_sha256 = '{keys["budgeted"]}'
        token_budget = {{ tokens = 1000000000, window = '1h' }}"""


async def watch_health(server: Server, tally: Tally) -> None:
    while True:
        reader, writer = await asyncio.open_connection("127.0.0.1", server.port)
        writer.write(b"GET /healthz HTTP/1.1\r\nhost: x\r\n\r\n")
        _, late = await asyncio.wait([asyncio.create_task(reader.readline())], timeout=2)
        tally.counts["health checks not answered in 2 s"] += len(late)
        tally.resident.append(server.allocated_mb())
        writer.close()
        await asyncio.sleep(0.25)


async def soak(folder: Path, on_error: str) -> Tally:
    tally, chance = Tally(), random.Random(1)
    provider = await asyncio.start_server(partial(provide, tally), "127.0.0.1", 0, backlog=1024)
    pii = f"component = 'bundled:pii'\non_error = '{on_error}'\ntimeout = '500ms'\nsettings.answers = true\n"
    plugins = {"pii": pii, "unruly": f"component = '{ROOT}/tests/plugins/unruly.wasm'\non_error = '{on_error}'"}
    audit, log = disturbances.SlowPipe(folder / "audit"), disturbances.SlowPipe(folder / "log")
    with ExitStack() as stack:
        store = disturbances.Store(folder, stack)
        config = settings(provider.sockets[0].getsockname()[1], await store.listen())
        cache = str(folder / "cache")
        variables = {"BALUSTER_CACHE_DIR": cache, "BALUSTER_MASK_KEY": "the key of this soak"}
        server = stack.enter_context(
            gateway(folder / "gateway", config, plugins | agents.PLUGINS, log.path, **variables)
        )
        background = [
            asyncio.create_task(disturbances.swap_plugin(server, folder / "gateway", pii, Path(cache), tally.counts)),
            asyncio.create_task(store.fail_over(tally.counts)),
            asyncio.create_task(watch_health(server, tally)),
        ]
        for done in range(ROUNDS):
            plan = chance.choices(list(KINDS), WEIGHTS, k=CALLS // ROUNDS)
            # The memory of masks is meant to grow. The second half adds nothing to it, so any other growth shows.
            if done >= ROUNDS // 2:
                plan = ["remembered password" if kind == "new password" else kind for kind in plan]
            await asyncio.gather(*(client(server.port, plan, tally) for _ in range(CLIENTS)))
            # The allocator gives freed memory back after four seconds.
            await asyncio.sleep(6)
            # Large requests and compiling come and go, so growth shows only in the lowest figure.
            spread = f"{min(tally.resident):.0f} to {max(tally.resident):.0f}"
            print(f"{on_error}: {spread} MB allocated and resident, {server.open_files()} open files", flush=True)
            tally.resident.clear()
        for task in background:
            if not task.cancel():
                task.result()
        tally.counts["crashes"] = server.process.poll() is not None
        audit.stalls = log.stalls = False
        await asyncio.sleep(disturbances.STALL)
    judge(tally, audit.lines(), log.lines(), on_error)
    return tally


def judge(tally: Tally, audit: Iterator[str], log: Iterator[str], on_error: str) -> None:
    counts, audited = tally.counts, set()

    def note(record: dict[str, Any]) -> None:
        audited.add(record["request_id"])
        counts["skips that the manual does not allow"] += sum(
            on_error == "block" or plugin["name"] != "unruly" or record["request_id"] not in tally.sabotaged
            for plugin in record["plugins"]
            if any(finding["action"] == "skip" for finding in plugin["findings"])
        )

    for line in audit:
        counts["addresses in the logs"] += "@example" in line
        note(json.loads(line))
    for line in log:
        counts["addresses in the logs"] += "@example" in line
        counts["panics"] += "panicked" in line
        # A record that the audit log did not take must be in the other log.
        counts["audit records that went to stderr"] += '"record"' in line
        if '"record"' in line:
            note(json.loads(json.loads(line)["record"]))
    counts["audit records missing"] = counts["calls"] - len(audited)
    for (kind, got), count in tally.outcomes.items():
        is_skipped = on_error == "allow" and kind.startswith("!") and KINDS[kind][1] == FAILED
        right = {"skipped"} if is_skipped else KINDS[kind][1]
        counts["wrong outcomes"] += count * (got not in right | {"overloaded"})


def main() -> int:
    tallies = []
    for on_error in ("block", "allow"):
        with tempfile.TemporaryDirectory() as folder:
            tallies.append(asyncio.run(soak(Path(folder), on_error)))
    print('\n| Kind of call | `on_error = "block"` | `"allow"` |\n| --- | --- | --- |')
    for kind in KINDS:
        cells = [", ".join(f"{n:,} {got}" for (k, got), n in it.outcomes.most_common() if k == kind) for it in tallies]
        print(f"| {kind} | {' | '.join(cells)} |")
    print('\n| In all | `"block"` | `"allow"` |\n| --- | --- | --- |')
    for name in sorted(tallies[0].counts):
        print(f"| {name} | {' | '.join(f'{tally.counts[name]:,}' for tally in tallies)} |")
    harmless = {"calls", "plugin swaps", "damaged cache files", "store failovers", "audit records that went to stderr"}
    return any(count for tally in tallies for name, count in tally.counts.items() if name not in harmless)


if __name__ == "__main__":
    sys.exit(main())
