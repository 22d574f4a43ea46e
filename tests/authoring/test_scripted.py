"""Python and JavaScript: the templates, the helpers and the examples."""

import shutil
from pathlib import Path

import pytest

from harness import HERE, ROOT, Gateway, passes, run, scaffold
from journey import from_template_to_gateway


@pytest.fixture(scope="module", params=["python", "js"])
def project(request: pytest.FixtureRequest, tmp_path_factory: pytest.TempPathFactory) -> Path:
    return scaffold(tmp_path_factory.mktemp(request.param) / "badges", request.param)


def test_a_new_plugin_acts_in_a_gateway(project: Path, gateway: Gateway) -> None:
    from_template_to_gateway(project, gateway)


def test_every_hook_works_though_configure_prints(project: Path, gateway: Gateway) -> None:
    source = next(project.glob("plugin.*"))
    shutil.copy(HERE / "guests" / f"every_hook{source.suffix}", source)
    run("./build", cwd=project)
    output = passes(project / "badges.wasm", HERE / "guests/every_hook.toml")
    assert "badges | printed in configure" in output
    assert "badges | logged in a hook" in output

    gateway.drop_in(project / "badges.wasm", "", acts_on="🦀")
    reply = gateway.chat("crash with private words")
    assert (reply.status, reply.error) == (503, "plugin_failed")
    assert "private" not in reply.body + gateway.log.read_text()


@pytest.mark.parametrize("name", ["word-list", "link-allow-list"])
def test_an_example_passes_its_cases(name: str) -> None:
    folder = ROOT / "examples/plugins" / name
    run(folder / "build")
    passes(folder / f"{name}.wasm", folder / "cases.toml")
