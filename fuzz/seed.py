"""Writes a first input for each target, and a dictionary of the codecs' own words."""

import json
import re
import sys
from pathlib import Path

sys.path.append("../tests/clients")
from scripted import converse, gemini, interactions, tool_call  # type: ignore[import-not-found]

CONTENT = [{"type": "text", "text": "a sécret [email-a]"}, {"type": "tool_result", "content": '{"a":"sécret"}'}]
TOOLS = [{"type": "function", "name": "mail"}, {"type": "function", "name": "other", "x-consequential": True}]


def write(target: str, name: str, text: str | bytes) -> None:
    Path("corpus", target).mkdir(parents=True, exist_ok=True)
    Path("corpus", target, name).write_bytes(text.encode() if isinstance(text, str) else text)


Path("artifacts").mkdir(exist_ok=True)
for path in ["/v1/chat/completions", "/v1/responses", "/v1/messages"]:
    for stream in [False, True]:
        history = {"input" if "responses" in path else "messages": [{"role": "user", "content": CONTENT}]}
        request = history | {"tools": TOOLS, "tool_choice": "auto", "max_tokens": 5000, "stream": stream}
        answer = tool_call(path, request).replace("copies", "sécret")
        write(path.split("/")[2], f"seed-{stream}", f"{json.dumps(request)}\n{answer}")
TEXT, ARGUMENTS = {"text": "a sécret"}, '{"to":"sécret"}'
GEMINI: dict[str, object] = {"contents": [{"parts": [TEXT]}], "tools": [{"functionDeclarations": [{"name": "mail"}]}]}
MAIL = {"toolSpec": {"name": "mail"}}
CONVERSE: dict[str, object] = {"messages": [{"content": [TEXT]}], "toolConfig": {"tools": [MAIL]}}
for target, body, script in [("gemini", GEMINI, gemini), ("converse", CONVERSE, converse)]:
    whole, events = script(ARGUMENTS, [ARGUMENTS[:9], ARGUMENTS[9:]])
    lines = [f"{event.pop('type', '')} {json.dumps(event)}" for event in events]
    write(target, "seed-False", f"{json.dumps(body)}\n{json.dumps(whole)}")
    write(target, "seed-True", "\n".join([json.dumps(body | {"stream": True}), *lines]))

INTERACTION: dict[str, object] = {"input": "a sécret", "tools": TOOLS}
whole, events = interactions(ARGUMENTS, [ARGUMENTS[:9], ARGUMENTS[9:]])
lines = [f"data: {json.dumps(event)}\n" for event in events]
write("interactions", "seed-False", f"{json.dumps(INTERACTION)}\n{json.dumps(whole)}")
write("interactions", "seed-True", "\n".join([json.dumps(INTERACTION | {"stream": True}), *lines]))

write("edits", "seed", '0120114102130321{"a": "caf\\u00e9 \\ud83d\\ude00\\n é", "b": ["0123456789"]}')
write("stream", "seed", "00a sé|cre|t and s|sécret|s")

write("approvals", "seed", '{"amount": 5}\n{"approve": true, "by": "ada"}')
for name in ["contract.pdf", "screenshot.png"]:
    write("files", name, b"2" + Path("../tests/fixtures", name).read_bytes())
write("files", "text", "0name,note\r\nada,a sécret")
write("files", "wide", b"0" + "a sécret".encode("utf-16"))
write("files", "json", '1{"a": ["sécret", 1]}')
write("files", "mail", "3From: a@example.com\r\nContent-Transfer-Encoding: quoted-printable\r\n\r\na s=C3=A9cret")
TURNS = ["0DB_PASSWORD=Xk93mQ7pL ada@example.com", "1Noted", '2{"a": "Xk93mQ7pL", "pin": "root"}', "0ada%40example.com"]
write("memory", "seed", "|".join([*TURNS, "1password: root", "0root WGs5M21RN3BM", "0Go on"]))
RESULTS: dict[str, dict[str, object]] = {
    "initialize": {"protocolVersion": "2025-11-25", "instructions": "a sécret"},
    "tools/list": {"tools": [{"name": "mail", "description": "sécret", "inputSchema": {"type": "object"}}]},
    "tools/call": {"content": CONTENT, "structuredContent": {"a": "sécret"}},
    "resources/read": {"contents": [{"uri": "a", "blob": "YSBzw6ljcmV0", "mimeType": "text/plain"}]},
}
for method, result in RESULTS.items():
    asked = {"jsonrpc": "2.0", "id": 1, "method": method, "params": {"name": "mail", "arguments": {"to": "sécret"}}}
    reply = json.dumps({"jsonrpc": "2.0", "id": 1, "result": result})
    write("mcp", f"{method[-4:]}-whole", f"{json.dumps(asked)}\n{reply}")
    write("mcp", f"{method[-4:]}-events", f"{json.dumps(asked)}\ndata: {reply}\n\n")

CRATES = ["providers/openai", "providers/anthropic", "providers/gemini", "providers/bedrock", "mcp"]
sources = [path.read_text() for crate in CRATES for path in Path("../host", crate).rglob("*.rs")]
words = sorted({word for source in sources for word in re.findall(r'"([a-zA-Z_.]+)"', source)})
write(".", "dictionary", "".join(f'"{word}"\n"\\"{word}\\":"\n' for word in words))
