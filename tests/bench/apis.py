"""A request, an answer and a stream in each of the five APIs."""

import json
import struct
import zlib
from dataclasses import dataclass
from typing import Any

import wire

NAMES = ["chat", "responses", "messages", "gemini", "converse"]
USAGE = {"input_tokens": 256, "output_tokens": 9}
Event = dict[str, Any]


@dataclass
class Answers:
    """One answer as a provider sends it, with its HTTP head."""

    buffered: bytes
    streamed: bytes


def request(api: str, model: str, text: str, stream: bool) -> tuple[str, dict[str, Any]]:
    """Its path and body."""
    if api == "gemini":
        action = "streamGenerateContent?alt=sse" if stream else "generateContent"
        return f"/v1beta/models/{model}:{action}", {"contents": [{"role": "user", "parts": [{"text": text}]}]}
    if api == "converse":
        action = "converse-stream" if stream else "converse"
        return f"/model/{model}/{action}", {"messages": [{"role": "user", "content": [{"text": text}]}]}
    history = {"input" if api == "responses" else "messages": [{"role": "user", "content": text}]}
    return wire.PATH if api == "chat" else f"/v1/{api}", {"model": model, "stream": stream} | history


def name_in(first_line: bytes) -> str:
    """The API that a request is for."""
    signs = {b"/chat/": "chat", b"/responses": "responses", b"/messages": "messages", b"/converse": "converse"}
    return next((name for sign, name in signs.items() if sign in first_line), "gemini")


def responses(pieces: list[str]) -> tuple[Event, list[Event]]:
    item = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "".join(pieces)}]}
    answer = {"id": "a", "status": "completed", "output": [item], "usage": USAGE}
    deltas = [{"type": "response.output_text.delta", "output_index": 0, "delta": piece} for piece in pieces]
    done = {"type": "response.output_item.done", "output_index": 0, "item": item}
    return answer, [*deltas, done, {"type": "response.completed", "response": answer}]


def messages(pieces: list[str]) -> tuple[Event, list[Event]]:
    started = {"id": "a", "type": "message", "content": [], "usage": USAGE}
    deltas = [{"type": "text_delta", "text": piece} for piece in pieces]
    return started | {"content": [{"type": "text", "text": "".join(pieces)}], "stop_reason": "end_turn"}, [
        {"type": "message_start", "message": started},
        {"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": ""}},
        *({"type": "content_block_delta", "index": 0, "delta": delta} for delta in deltas),
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": "end_turn"}, "usage": USAGE},
        {"type": "message_stop"},
    ]


def gemini(pieces: list[str]) -> tuple[Event, list[Event]]:
    def event(text: str, **more: str) -> Event:
        candidate = {"content": {"role": "model", "parts": [{"text": text}]}, **more}
        return {"candidates": [candidate], "usageMetadata": {"promptTokenCount": 256, "candidatesTokenCount": 9}}

    return event("".join(pieces), finishReason="STOP"), [*map(event, pieces), event("", finishReason="STOP")]


def converse(pieces: list[str]) -> tuple[Event, list[Event]]:
    usage = {"inputTokens": 256, "outputTokens": 9}
    message = {"role": "assistant", "content": [{"text": "".join(pieces)}]}
    return {"output": {"message": message}, "stopReason": "end_turn", "usage": usage}, [
        {"type": "messageStart", "role": "assistant"},
        *({"type": "contentBlockDelta", "contentBlockIndex": 0, "delta": {"text": piece}} for piece in pieces),
        {"type": "contentBlockStop", "contentBlockIndex": 0},
        {"type": "messageStop", "stopReason": "end_turn"},
        {"type": "metadata", "usage": usage},
    ]


def server_sent(event: Event) -> bytes:
    name = f"event: {event['type']}\n" if "type" in event else ""
    return f"{name}data: {json.dumps(event)}\n\n".encode()


def aws_message(event: Event) -> bytes:
    head = b""
    for name, value in {":event-type": event["type"], ":message-type": "event"}.items():
        head += struct.pack(f">{len(name) + 1}pBH", name.encode(), 7, len(value)) + value.encode()
    payload = json.dumps({key: value for key, value in event.items() if key != "type"}).encode()
    lengths = struct.pack(">II", 16 + len(head) + len(payload), len(head))
    message = lengths + struct.pack(">I", zlib.crc32(lengths)) + head + payload
    return message + struct.pack(">I", zlib.crc32(message))


def answers(api: str, pieces: list[str]) -> Answers:
    if api == "chat":
        whole, stream = wire.answer("".join(pieces)), b"".join(map(wire.chunk, pieces)) + wire.STREAM_END
    else:
        write = {"responses": responses, "messages": messages, "gemini": gemini, "converse": converse}[api]
        answer, events = write(pieces)
        whole, stream = json.dumps(answer).encode(), b"".join(map(aws_message if api == "converse" else server_sent, events))
    kind = b"application/vnd.amazon.eventstream" if api == "converse" else b"text/event-stream"
    return Answers(wire.message("HTTP/1.1 200 OK", whole), wire.STREAM_HEAD.replace(b"text/event-stream", kind) + stream)
