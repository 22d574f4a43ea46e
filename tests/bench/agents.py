"""The calls of the soak that only agents make, and the servers that answer them."""

import base64
import itertools
import json
from collections.abc import Callable
from typing import Any

import loads
import wire
from processes import ROOT

PLUGINS = {
    "secrets": "component = 'bundled:secrets'\nrestore = true\nwhen.callers = ['agent']",
    "tools": "component = 'bundled:tool-rules'\nsettings = { allow = ['find'], approve = ['refund'] }",
}
# Every password holds this, so that the provider can tell if one reaches it.
PASSWORD = "Zq7xKw"
NUMBERS, TURNS = itertools.count(), itertools.count()
REFUND = {"tools": [{"type": "function", "function": {"name": "refund"}}]}
MCP_META = {"io.modelcontextprotocol/protocolVersion": "2026-07-28"}
MCP_HEADERS = ["mcp-protocol-version: 2026-07-28", "mcp-method: tools/call", "mcp-name: find"]
PDF = (ROOT / "tests/fixtures/contract.pdf").read_bytes()
PICTURE = (ROOT / "tests/fixtures/screenshot.png").read_bytes()


def post(body: dict[str, Any], *headers: str, path: str = wire.PATH) -> bytes:
    return wire.post(body, "x-baluster-key: agent", *headers, path=path)


def attaching(media_type: str, content: bytes) -> bytes:
    """What follows a file's end makes it new to the gateway."""
    data = base64.b64encode(content + b"\n%%%d\n" % next(NUMBERS)).decode()
    part = {"type": "file", "file": {"filename": "file", "file_data": f"data:{media_type};base64,{data}"}}
    return post({"model": "m", "messages": [{"role": "user", "content": [part]}]})


def refund(decision: str) -> bytes:
    return post(wire.request(f"refund {decision} {next(NUMBERS)}") | REFUND)


def find(outcome: str) -> bytes:
    params = {"name": "find", "arguments": {"outcome": outcome}, "_meta": MCP_META}
    call = {"jsonrpc": "2.0", "id": next(NUMBERS), "method": "tools/call", "params": params}
    return post(call, *MCP_HEADERS, path="/mcp/crm")


class Passwords:
    """Sends new passwords under a label, and those that were answered again with none."""

    def __init__(self) -> None:
        self.sent: dict[bytes, str] = {}
        self.masked = ""

    def new(self) -> bytes:
        password = f"{PASSWORD}{next(NUMBERS)}pT"
        request = post(wire.request(f"DB_PASSWORD={password}"))
        self.sent[request] = password
        return request

    def note(self, request: bytes, outcome: str) -> None:
        password = self.sent.pop(request, None)
        if password and outcome == "answered":
            self.masked = password

    def again(self) -> bytes:
        return post(wire.request(f"Log in with {self.masked} now."))


def turn() -> bytes:
    """The next request of a conversation that grows for twenty turns."""
    conversation, turns = divmod(next(TURNS), 20)
    return wire.post(loads.history(6 + 2 * turns, old=f" {conversation}", last="Go on."), "x-baluster-key: free")


def requests(passwords: Passwords) -> dict[str, Callable[[], bytes]]:
    return {
        "text file": lambda: attaching("text/csv", b"name,mail\nAda,ada@example.com"),
        "PDF": lambda: attaching("application/pdf", PDF),
        "damaged PDF": lambda: attaching("application/pdf", PDF[:9] + bytes(range(256))),
        "picture": lambda: attaching("image/png", PICTURE),
        "approved": lambda: refund("approved"),
        "denied": lambda: refund("denied"),
        "approver stalls": lambda: refund("stalled"),
        "MCP call": lambda: find("found"),
        "MCP server resets": lambda: find("reset"),
        "new password": passwords.new,
        "remembered password": passwords.again,
        "growing history": turn,
    }


def answer(first_line: bytes, body: bytes) -> bytes | None:
    """What the approver, the MCP server or the model says. Gives none for a request that is not one of these."""
    if b" /ask " in first_line:
        return json.dumps({"approve": b"approved" in body, "by": "desk"}).encode()
    if b" /mcp " in first_line:
        request = json.loads(body)
        tools = {"tools": [{"name": "find", "inputSchema": {"type": "object"}}]}
        found = {"content": [{"type": "text", "text": "Ask odile@example.org"}]}
        result = tools if request["method"] == "tools/list" else found
        return json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": result}).encode()
    if b'"refund"' not in body:
        return None
    function = {"name": "refund", "arguments": json.dumps({"why": json.loads(body)["messages"][0]["content"]})}
    message = {
        "content": "Ask odile@example.org",
        "tool_calls": [{"id": "c", "type": "function", "function": function}],
    }
    return json.dumps(wire.document("chat.completion", "tool_calls", message=message)).encode()
