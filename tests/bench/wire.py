"""The least HTTP and Chat Completions that the benchmark and the soak need."""

import asyncio
import json
from typing import Any

PATH = "/v1/chat/completions"
STREAM_HEAD = b"HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\nconnection: close\r\n\r\n"
USAGE = {"prompt_tokens": 256, "completion_tokens": 9, "total_tokens": 265}


def document(kind: str, finish: str | None, **choice: Any) -> dict[str, Any]:
    choices = [{"index": 0, **choice, "finish_reason": finish}]
    return {"id": "a", "object": kind, "created": 1, "model": "m", "choices": choices}


def answer(text: str) -> bytes:
    message = {"role": "assistant", "content": text}
    return json.dumps(document("chat.completion", "stop", message=message) | {"usage": USAGE}).encode()


def chunk(text: str, finish: str | None = None) -> bytes:
    return f"data: {json.dumps(document('chat.completion.chunk', finish, delta={'content': text}))}\n\n".encode()


STREAM_END = chunk("", "stop") + b"data: [DONE]\n\n"


def request(text: str, stream: bool = False) -> dict[str, Any]:
    return {"model": "m", "messages": [{"role": "user", "content": text}], "stream": stream}


def message(first_line: str, body: bytes, *headers: str) -> bytes:
    lines = [first_line, "content-type: application/json", f"content-length: {len(body)}", *headers, "", ""]
    return "\r\n".join(lines).encode() + body


def post(body: dict[str, Any], *headers: str, path: str = PATH) -> bytes:
    return message(f"POST {path} HTTP/1.1", json.dumps(body).encode(), "host: 127.0.0.1", *headers)


async def read_message(reader: asyncio.StreamReader) -> tuple[dict[str, str], bytes]:
    """A request's or a response's headers and body."""
    lines = (await reader.readuntil(b"\r\n\r\n")).decode().lower().splitlines()
    headers = dict(line.split(": ", 1) for line in lines[1:-1])
    if "transfer-encoding" not in headers:
        return headers, await reader.readexactly(int(headers["content-length"]))
    body = bytearray()
    while True:
        size = int(await reader.readuntil(b"\r\n"), 16)
        body += (await reader.readexactly(size + 2))[:-2]
        if size == 0:
            return headers, bytes(body)
