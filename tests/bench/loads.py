"""The requests that the gateways are measured on."""

import json
from pathlib import Path
from typing import Any

import wire

Request = dict[str, Any]
CONTACT = "Write to ada@example.com or call 503-555-0172. "
# load.lua puts another word here in each request.
NEW = "<new>"
PROSE = (Path(__file__).parent / "prose.txt").read_text() * 4


def tool_use(number: int, arguments: dict[str, str], result: str) -> list[dict[str, Any]]:
    call = {"id": f"c{number}", "type": "function", "function": {"name": "read", "arguments": json.dumps(arguments)}}
    return [
        {"role": "assistant", "tool_calls": [call]},
        {"role": "tool", "tool_call_id": call["id"], "content": result},
    ]


def history(kib: int, old: str = "", last: str = CONTACT + NEW) -> Request:
    """Turns of 2 KiB, each a question, a tool call and its result, and a last message. `old` is in each earlier one."""
    messages: list[dict[str, Any]] = []
    for turn in range(kib // 2):
        messages.append({"role": "user", "content": CONTACT + PROSE[:300] + old})
        arguments = {"path": f"notes/{turn}{old}.md", "owner": "ada@example.com"}
        messages += tool_use(turn, arguments, CONTACT + PROSE[:1370] + old)
    return {"model": "m", "messages": [*messages, {"role": "user", "content": last}]}


def customers(mark: str) -> Request:
    """A tool's JSON with 1,000 addresses, each of which holds `mark`, and then a new message."""
    rows = [{"id": number, "email": f"customer{number}{mark}@example.com"} for number in range(1000)]
    read = tool_use(0, {"path": "customers.json"}, json.dumps(rows))
    return {
        "model": "m",
        "messages": [{"role": "user", "content": "Read it."}, *read, {"role": "user", "content": NEW}],
    }


PROMPT = wire.request(f"{NEW} {CONTACT}{PROSE}"[:1024])
CLEAN_PROMPT = wire.request(f"{NEW} {PROSE}"[:1024])
STREAM = PROMPT | {"stream": True}
HISTORY = history(100)
UNSEEN = history(100, old=NEW)
WITH_NEW_VALUE = history(100, last=f"Write to {NEW}@example.com")
WITH_TOOL = HISTORY | {"tools": [{"type": "function", "function": {"name": "read", "description": PROSE[:300]}}]}
