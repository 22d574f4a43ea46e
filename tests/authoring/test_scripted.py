"""Python and JavaScript: the templates, the helpers and the examples."""

import shutil
from pathlib import Path

import pytest

from harness import HERE, ROOT, Gateway, passes, run, scaffold
from journey import from_template_to_gateway, rule_across_two_tool_calls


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

    origin, cases = f"http://{gateway.address}", project / "http.toml"
    cases.write_text(f"""
        timeout = "1m"
        grants.http = [{{ origin = "{origin}" }}]
        settings.url = "{origin}/v1/check"
        cases = [{{ input = "send", expect.flags = ["200/allow"] }}]
    """)
    passes(project / "badges.wasm", cases)


def test_the_manuals_rule_across_two_tool_calls(project: Path) -> None:
    rule_across_two_tool_calls(project)


def test_a_python_import_that_would_fail_later_fails_the_build(tmp_path: Path) -> None:
    project = scaffold(tmp_path / "badges", "python")
    template = (project / "plugin.py").read_text()
    for statement, name in [("import absent", "absent"), ("from urllib import request", "send")]:
        (project / "plugin.py").write_text(f"{template}\ndef later():\n    {statement}\n")
        output = run("./build", cwd=project, status=1)
        assert f"`{statement}` fails" in output
        assert name in output.split("fails")[-1]


@pytest.mark.parametrize("name", ["word-list", "link-allow-list"])
def test_an_example_passes_its_cases(name: str) -> None:
    folder = ROOT / "examples/plugins" / name
    run(folder / "build")
    passes(folder / f"{name}.wasm", folder / "cases.toml")
