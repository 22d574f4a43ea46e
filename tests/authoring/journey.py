"""What an author does, in any language."""

import json
import re
from pathlib import Path

from harness import ROOT, Gateway, passes, run


def from_template_to_gateway(project: Path, gateway: Gateway) -> None:
    run("./build", cwd=project)
    component = project / f"{project.name}.wasm"
    assert "streams)" in passes(component, project / "cases.toml")

    text, masked = "👩‍🔬 é🦀 ST-40417!", "👩‍🔬 é🦀 [badge]!"
    gateway.drop_in(component, '[settings]\nprefix = "ST"', acts_on=text)
    # The templates let the host remember their edits, so the second call does not reach the plugin.
    assert [gateway.chat(text).text for _ in range(2)] == [masked, masked]
    assert gateway.chat(text, stream=True).text == masked
    assert (
        json.loads(gateway.post("/v1/check", {"text": text, "answer": True}).body)["text"] == masked
    )


def rule_across_two_tool_calls(project: Path) -> None:
    """Replaces each of the project's files that the manual shows."""
    page = (ROOT / "docs/conversation.md").read_text()
    for block, name in re.findall(
        r"^```\w+\n((?://|#) (\S+)\n.*?)^```", page, re.DOTALL | re.MULTILINE
    ):
        if (project / name).exists():
            (project / name).write_text(block)
    run("./build", cwd=project)
    assert "3 passed" in passes(project / f"{project.name}.wasm", project / "cases.toml")
