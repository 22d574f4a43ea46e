"""What an author does first, in any language."""

import json
from pathlib import Path

from harness import Gateway, passes, run


def from_template_to_gateway(project: Path, gateway: Gateway) -> None:
    run("./build", cwd=project)
    component = project / f"{project.name}.wasm"
    assert "streams)" in passes(component, project / "cases.toml")

    text, masked = "👩‍🔬 é🦀 ST-40417!", "👩‍🔬 é🦀 [badge]!"
    gateway.drop_in(component, '[settings]\nprefix = "ST"', acts_on=text)
    assert gateway.chat(text).text == masked
    assert gateway.chat(text, stream=True).text == masked
    assert (
        json.loads(gateway.post("/v1/check", {"text": text, "answer": True}).body)["text"] == masked
    )
