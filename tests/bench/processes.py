"""Starts servers on loopback, and reads what they use from /proc."""

import os
import socket
import subprocess
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BALUSTER = Path(os.environ.get("BALUSTER", ROOT / "target/release/baluster"))


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])


@dataclass
class Server:
    process: subprocess.Popen[bytes]
    port: int
    # What stands before an API's own path.
    prefix: str = ""

    def family(self) -> list[Path]:
        """The /proc folders of the process and all its descendants."""
        found = [Path(f"/proc/{self.process.pid}")]
        for folder in found:
            for listing in folder.glob("task/*/children"):
                found.extend(Path(f"/proc/{child}") for child in listing.read_text().split())
        return found

    def cpu_seconds(self) -> float:
        fields = [(folder / "stat").read_text().rsplit(")", 1)[1].split() for folder in self.family()]
        return sum(int(own[11]) + int(own[12]) for own in fields) / os.sysconf("SC_CLK_TCK")

    def resident_mb(self) -> float:
        pages = sum(int((folder / "statm").read_text().split()[1]) for folder in self.family())
        return pages * os.sysconf("SC_PAGE_SIZE") / 1e6

    def allocated_mb(self) -> float:
        """Resident memory without the pages of files, which the kernel takes back at will."""
        resident, of_files = map(int, Path(f"/proc/{self.process.pid}/statm").read_text().split()[1:3])
        return (resident - of_files) * os.sysconf("SC_PAGE_SIZE") / 1e6

    def peak_mb(self) -> float:
        return int((self.family()[0] / "status").read_text().split("VmHWM:")[1].split()[0]) * 1024 / 1e6

    def open_files(self) -> int:
        return len(os.listdir(f"/proc/{self.process.pid}/fd"))


@contextmanager
def serving(
    command: Sequence[str | Path], port: int, folder: Path, log: Path | None = None, /, **variables: str
) -> Iterator[Server]:
    """Runs a command until the block ends, with its output in `log` or PORT.log."""
    log = log or folder / f"{port}.log"
    with log.open("ab") as output:
        process = subprocess.Popen(command, cwd=folder, stdout=output, stderr=output, env=os.environ | variables)
    try:
        for _ in range(2400):
            if process.poll() is not None:
                raise RuntimeError(f"{command[0]} exited:\n{log.read_text()[-2000:] if log.is_file() else ''}")
            with socket.socket() as probe:
                if probe.connect_ex(("127.0.0.1", port)) == 0:
                    break
            time.sleep(0.05)
        yield Server(process, port)
    finally:
        process.terminate()
        process.wait()


@contextmanager
def gateway(
    folder: Path, settings: str, plugins: dict[str, str], log: Path | None = None, /, **variables: str
) -> Iterator[Server]:
    (folder / "plugins").mkdir(parents=True)
    (folder / "baluster.toml").write_text(settings)
    for name, manifest in plugins.items():
        (folder / "plugins" / f"{name}.toml").write_text(manifest)
    port = free_port()
    with serving([BALUSTER, "serve", "--listen", f"127.0.0.1:{port}"], port, folder, log, **variables) as server:
        yield server
