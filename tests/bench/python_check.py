"""Times one check of 1 KiB from Python, and from Rust. It needs a release build of `baluster-host` installed."""

import statistics
import subprocess
import tempfile
import time
from pathlib import Path

from baluster_host import Baluster
from processes import BALUSTER

TEXT = ("Write to ada@example.com. " + (Path(__file__).parent / "prose.txt").read_text() * 4)[:1024]

with tempfile.TemporaryDirectory() as name:
    folder = Path(name)
    (folder / "plugins").mkdir()
    for path, content in {"baluster.toml": "", "plugins/pii.toml": "component = 'bundled:pii'", "text": TEXT}.items():
        (folder / path).write_text(content)
    guard, times = Baluster(folder / "baluster.toml"), []
    for _ in range(30_000):
        began = time.perf_counter()
        guard.check(TEXT)
        times.append(time.perf_counter() - began)
    print(f"From Python, the median is {statistics.median(times) * 1e6:.1f} µs. From Rust:", flush=True)
    subprocess.run([BALUSTER, "plugin", "bench", "bundled:pii", "--input", folder / "text"], check=True)
