"""Streams that stay open, or come at the pace of a real model."""

import asyncio
import statistics
import time
from pathlib import Path

import contenders
import wire

WORDS = (Path(__file__).parent / "prose.txt").read_text().split() * 3
REQUEST = wire.post(wire.request("Write to ada@example.com", stream=True))
STREAMS, CHUNKS, PAUSE = 20, 400, 0.02


async def hold_open(folder: Path) -> float:
    """The gateway's memory with 1,000 streams that have each passed text through `pii`."""

    async def provide(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        await wire.read_message(reader)
        writer.write(wire.STREAM_HEAD + wire.chunk(" ".join(WORDS[:90]) + " marker. Next"))
        await reader.read()

    async def listen(port: int) -> asyncio.StreamWriter:
        reader, writer = await asyncio.open_connection("127.0.0.1", port)
        writer.write(REQUEST)
        await reader.readuntil(b"marker")
        return writer

    provider = await asyncio.start_server(provide, "127.0.0.1", 0, backlog=2048)
    with contenders.baluster(folder, provider.sockets[0].getsockname()[1], contenders.MASKING_ANSWERS) as (server, _):
        writers = await asyncio.gather(*(listen(server.port) for _ in range(1000)))
        resident = server.resident_mb()
        for writer in writers:
            writer.close()
        await asyncio.sleep(1)
    return resident


async def provide_paced(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    """Each chunk holds a word, and says when it was sent."""
    await wire.read_message(reader)
    writer.write(wire.STREAM_HEAD)
    began = time.monotonic()
    for number, word in enumerate(WORDS[:CHUNKS], 1):
        await asyncio.sleep(began + number * PAUSE - time.monotonic())
        writer.write(wire.chunk(f"{word} ").replace(b'"created": 1', b'"created": %d' % time.monotonic_ns()))
    writer.write(wire.STREAM_END)
    writer.close()


async def delays(port: int) -> list[float]:
    """How many milliseconds each event of one stream spent on its way."""
    reader, writer = await asyncio.open_connection("127.0.0.1", port)
    writer.write(REQUEST)
    found = []
    while b"[DONE]" not in (line := await reader.readuntil(b"\n\n")):
        if b'"error"' in line:
            raise RuntimeError(f"the stream failed: {line!r}")
        if (sent := int(line.partition(b'"created":')[2].split(b",")[0] or 0)) > 1:
            found.append((time.monotonic_ns() - sent) / 1e6)
    writer.close()
    return found


async def print_paced(folder: Path) -> None:
    provider = await asyncio.start_server(provide_paced, "127.0.0.1", 0)
    python = {"badges": f"component = '{contenders.PEERS}/badges/badges.wasm'"}
    print("\n| Plugin on the answer | Processor time for each chunk, µs | Share of one core | Median delay, ms | p99 |")
    print("| --- | --- | --- | --- | --- |")
    for name, plugins in [("None", contenders.PLUGINS), ("`pii`", contenders.MASKING_ANSWERS), ("Python", python)]:
        with contenders.baluster(folder, provider.sockets[0].getsockname()[1], plugins) as (server, _):
            began = server.cpu_seconds()
            each = await asyncio.gather(*(delays(server.port) for _ in range(STREAMS)))
            used = server.cpu_seconds() - began
        centiles = statistics.quantiles([delay for stream in each for delay in stream], n=100)
        cost, share = used / STREAMS / CHUNKS * 1e6, used / CHUNKS / PAUSE
        print(f"| {name} | {cost:.0f} | {share:.0%} | {centiles[49]:.1f} | {centiles[98]:.1f} |")
