"""Rust: the template, the tutorial and the bundled plugins."""

import re
from pathlib import Path

from harness import ROOT, Gateway, passes, run, scaffold
from journey import from_template_to_gateway, rule_across_two_tool_calls


def test_a_new_plugin_acts_in_a_gateway(tmp_path: Path, gateway: Gateway) -> None:
    from_template_to_gateway(scaffold(tmp_path / "badges", "rust"), gateway)


def test_the_tutorial_works_as_written(tmp_path: Path) -> None:
    """Runs each `sh` block, and writes each block that starts with a file's name to that file."""
    script = ["set -e"]
    tutorial = (ROOT / "docs/writing-plugins.md").read_text()
    for language, block in re.findall(r"^```(\w+)\n(.*?)^```", tutorial, re.DOTALL | re.MULTILINE):
        if language == "sh":
            script.append(block)
        elif named := re.match(r"(?://|#) (\S+\.\w+)\n", block):
            script.append(f"cat >{named[1]} <<'END'\n{block}END")
    output = run("sh", "-c", "\n".join(script), cwd=tmp_path)
    assert output.count(" passed, 0 failed") == 2
    assert "🦀 Ask [badge]" in output


def test_the_manuals_rule_across_two_tool_calls(tmp_path: Path) -> None:
    project = scaffold(tmp_path / "backups", "rust")
    run("cargo", "add", "serde_json", cwd=project)
    rule_across_two_tool_calls(project)


def test_rebuilt_bundled_plugins_pass_their_cases(tmp_path: Path) -> None:
    run("plugins/build", tmp_path)
    built = sorted(component.stem for component in tmp_path.glob("*.wasm"))
    assert built == sorted(cases.parent.name for cases in ROOT.glob("plugins/*/cases.toml"))
    for name in built:
        passes(tmp_path / f"{name}.wasm", ROOT / "plugins" / name / "cases.toml")
