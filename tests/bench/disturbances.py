"""What goes wrong around the gateway during a soak."""

import asyncio
import itertools
import os
import random
import signal
import subprocess
import threading
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from pathlib import Path

from processes import Server, free_port, serving

STALL = 3


class SlowPipe:
    """A named pipe whose reader stops for STALL seconds after every ten. What it reads goes to a file."""

    def __init__(self, path: Path) -> None:
        os.mkfifo(path)
        self.path, self.stalls, self.copy = path, True, path.with_suffix(".copy")
        self.reader = threading.Thread(target=self.read, daemon=True)
        self.reader.start()

    def read(self) -> None:
        with self.path.open("rb", buffering=0) as pipe, self.copy.open("wb") as copy:
            resumed = time.monotonic()
            while data := pipe.read(1 << 16):
                copy.write(data)
                if self.stalls and time.monotonic() - resumed > 10:
                    time.sleep(STALL)
                    resumed = time.monotonic()
                time.sleep(0.002)

    def lines(self) -> Iterator[str]:
        """All that was written, once the writer has gone."""
        self.reader.join()
        with self.copy.open() as copy:
            yield from copy


class Store:
    """Two Valkey servers behind one address, which leads to the primary."""

    def __init__(self, folder: Path, stack: ExitStack) -> None:
        self.primary, self.replica = free_port(), free_port()
        for port in (self.primary, self.replica):
            command = ["valkey-server", "--bind", "127.0.0.1", "--port", str(port), "--save", ""]
            stack.enter_context(serving([*command, "--dbfilename", f"{port}.rdb"], port, folder))

    async def listen(self) -> int:
        async def copy(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
            with suppress(ConnectionError):
                while data := await reader.read(1 << 16):
                    writer.write(data)
            writer.close()

        async def forward(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
            from_server, to_server = await asyncio.open_connection("127.0.0.1", self.primary)
            with suppress(asyncio.CancelledError):
                await asyncio.gather(copy(reader, to_server), copy(from_server, writer))

        return int((await asyncio.start_server(forward, "127.0.0.1", 0)).sockets[0].getsockname()[1])

    async def fail_over(self, counts: Counter[str]) -> None:
        """Has the two change places every ten seconds. Open connections stay with the old primary."""

        async def follow(port: int, *primary: str) -> None:
            command = ["valkey-cli", "-p", str(port), "REPLICAOF", *primary]
            await asyncio.to_thread(subprocess.run, command, check=True, capture_output=True)

        while True:
            await follow(self.replica, "127.0.0.1", str(self.primary))
            await asyncio.sleep(10)
            await follow(self.replica, "NO", "ONE")
            self.primary, self.replica = self.replica, self.primary
            counts["store failovers"] += 1


def damage(files: list[Path], chance: random.Random) -> int:
    """Zeroes a block in each entry of a cache."""
    entries = [path for path in files if path.is_file() and "." not in path.name]
    for path in entries:
        with suppress(FileNotFoundError), path.open("r+b") as file:
            file.seek(chance.randrange(1 + path.stat().st_size // 4096) * 4096)
            file.write(bytes(4096))
    return len(entries)


async def swap_plugin(server: Server, folder: Path, manifest: str, cache: Path, counts: Counter[str]) -> None:
    """Has `pii` loaded anew every second, from a cache that is often damaged. Every third manifest is broken."""
    chance = random.Random(1)
    for tick in itertools.count(1):
        if tick % 5 == 0:
            counts["damaged cache files"] += damage(list(cache.glob("**/*" if tick % 20 == 0 else "snapshots/*")), chance)
        swapped = f"{manifest}memory = '{128 + tick % 2}MiB'"
        (folder / "plugins/pii.toml").write_text("component = " if tick % 3 == 0 else swapped)
        server.process.send_signal(signal.SIGHUP)
        counts["plugin swaps"] += 1
        await asyncio.sleep(1)
