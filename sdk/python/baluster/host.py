# mypy: disable-error-code="import-not-found"
"""What a plugin can ask of the host. Outside a component, the call is empty.

A plugin reads the request as the caller sent it. One with a network grant reads it as the provider
gets it, so its tool policy, which runs before the redactors, finds everything empty.
"""

import json
import sys
from collections.abc import Mapping
from typing import Any

from .values import Ending, Response, Segment, ToolDefinition, ToolUse

try:
    from componentize_py_types import Err
    from wit_world.imports import call, conversation, http, logging
except ImportError:  # Only a component has the bindings.
    call = conversation = http = logging = None


def fact(name: str) -> str | None:
    """Looks up `model`, `provider`, `caller`, `prompt-name`, `prompt-version` or `attribute:X`."""
    value: str | None = call.get(name) if call else None
    return value


def texts() -> list[Segment]:
    """The request's texts, in the order that the model reads them. JSON is not taken apart."""
    found = conversation.texts() if conversation else []
    return [Segment(**vars(segment), index=index) for index, segment in enumerate(found)]


def tool_uses() -> list[ToolUse]:
    """The calls in the request's history, then those of this answer that have passed."""
    return [ToolUse(**vars(use)) for use in (conversation.tool_uses() if conversation else [])]


def tools() -> list[ToolDefinition]:
    """The tools that the client has described to the model."""
    found = conversation.tools() if conversation else []
    return [ToolDefinition(tool.name, tool.description, json.loads(tool.schema)) for tool in found]


def options() -> dict[str, Any]:
    """`api`, `stream`, `json`, `max_output_tokens`, and the API's own, such as `temperature`."""
    return dict(json.loads(conversation.options())) if conversation else {}


def ending() -> Ending | None:
    """How the answer ended. A stream has none until its last text or tool call is judged."""
    text = conversation.ending() if conversation else None
    if text is None:
        return None
    found = json.loads(text)
    return Ending(found["finish"], found["usage"])


def flag(rule: str, score: float = 1.0) -> None:
    """Reports a finding and lets the call go on. A rule is reported once, with its top score."""
    if call:
        call.flag(rule, float(score))


def send(
    method: str, url: str, headers: Mapping[str, str] | None = None, body: str = ""
) -> Response:
    """Calls an origin in the `http` grant. Raises `ConnectionError` if there is no response."""
    if not http:
        raise ConnectionError("only a component has an http grant; use `baluster plugin test`")
    try:
        response = http.send(method, url, list((headers or {}).items()), body)
    except Err as error:
        raise ConnectionError(error.value) from None
    return Response(response.status, response.body)


def log(message: str) -> None:
    """Writes a note that the `baluster plugin` commands show. Unlike `print`, it opens nothing."""
    if logging:
        logging.log(message)
    else:
        print(message, file=sys.stderr)
