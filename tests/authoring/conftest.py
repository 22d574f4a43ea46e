import os
import shutil
from collections.abc import Iterator
from pathlib import Path

import pytest

from harness import TOOLS, Gateway


@pytest.fixture(scope="session", autouse=True)
def installed(tmp_path_factory: pytest.TempPathFactory) -> None:
    """Puts a copy of the binary on the path, away from the checkout."""
    folder = tmp_path_factory.mktemp("bin")
    shutil.copy(os.environ["BALUSTER"], folder / "baluster")
    os.environ["PATH"] = f"{folder}{os.pathsep}{os.environ['PATH']}"
    os.environ["BALUSTER_CACHE_DIR"] = str(folder / "cache")
    os.environ["CARGO_TARGET_DIR"] = str(TOOLS / "target")


@pytest.fixture
def gateway(tmp_path: Path) -> Iterator[Gateway]:
    gateway = Gateway(tmp_path / "gateway")
    try:
        gateway.wait_until_listening()
        yield gateway
    finally:
        gateway.process.kill()
        gateway.process.wait()
