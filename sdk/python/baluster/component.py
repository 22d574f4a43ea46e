# mypy: disable-error-code="import-not-found"
"""The module that componentize-py builds: it connects `plugin.PLUGIN` to the generated bindings."""

import importlib
import json
import traceback
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from componentize_py_types import Err
from wit_world.exports import answer_guardrail, extractor, lifecycle, tool_policy
from wit_world.imports import call, types

from . import hooks
from .imports import preload
from .offsets import to_bytes
from .values import (
    Allow,
    Ask,
    Block,
    Contents,
    Edit,
    File,
    Piece,
    Review,
    Segment,
    Tool,
    ToolCall,
    Unreadable,
)

_HOOKS: dict[str, type] = {
    "request-redactor": hooks.Redactor,
    "request-guardrail": hooks.RequestGuardrail,
    "answer-guardrail": hooks.AnswerGuardrail,
    "tool-policy": hooks.ToolPolicy,
    "tool-call-guardrail": hooks.ToolCallGuardrail,
    "extractor": hooks.Extractor,
}
_DECISIONS = {decision.name.lower(): decision for decision in tool_policy.Decision}
_MODULE = importlib.import_module("plugin")
_CLASS: type[hooks.Plugin] = _MODULE.PLUGIN
_plugin: Any = None
preload(_MODULE)


def _traceback(error: BaseException) -> str:
    """Leaves out the source lines, which would need files and modules that the sandbox lacks."""
    frames = [
        f'  File "{frame.f_code.co_filename}", line {line}, in {frame.f_code.co_name}'
        for frame, line in traceback.walk_tb(error.__traceback__)
    ]
    return "\n".join(["Traceback:", *frames, f"{type(error).__name__}: {error}"])


def _reported(hook: Callable[..., Any]) -> Callable[..., Any]:
    """Turns an exception into the hook's error, which an uncaught one would make a trap."""

    def run(*arguments: Any) -> Any:
        try:
            return hook(*arguments)
        except Exception as error:
            raise Err(_traceback(error)) from error

    return run


def _segments(segments: Iterable[Any]) -> list[Segment]:
    return [Segment(**vars(segment), index=index) for index, segment in enumerate(segments)]


def _edits(edits: Iterable[Edit], segments: Sequence[Segment]) -> list[Any]:
    edits = list(edits)
    indexes = defaultdict[int, list[int]](list)
    for edit in edits:
        indexes[edit.segment] += edit.start, edit.end
    at = {index: to_bytes(segments[index].text, found) for index, found in indexes.items()}
    return [
        types.Edit(e.segment, at[e.segment][e.start], at[e.segment][e.end], e.rule, e.replacement)
        for e in edits
    ]


def _verdict(verdict: object) -> Any:
    if isinstance(verdict, Allow):
        return types.Verdict_Allow()
    if isinstance(verdict, Ask):
        call.ask()
    if isinstance(verdict, Block | Ask):
        return types.Verdict_Block(types.Refusal(verdict.rule, verdict.reason))
    raise TypeError(f"the hook returned {verdict!r}; return Allow() or Block(rule, reason)")


class Lifecycle:
    def describe(self) -> Any:
        schema = json.dumps(dict(_CLASS.settings_schema))
        return lifecycle.Description(_CLASS.name, _CLASS.version, schema)

    def configure(self, settings: str) -> Any:
        global _plugin
        try:
            _plugin = _CLASS(json.loads(settings))
            active = [name for name, hook in _HOOKS.items() if _uses(hook)]
        except hooks.SettingsError as error:
            raise Err([str(fault) for fault in error.args]) from error
        except Exception as error:
            raise Err([_traceback(error)]) from error
        if getattr(_plugin, "reads_restored", False):
            call.declare("reads-restored")
        if getattr(_plugin, "judges_messages_alone", False):
            call.declare("judges-messages-alone")
        if _plugin.trigger is not None:
            call.declare(f"trigger:{_plugin.trigger}")
        return lifecycle.Activation(active, getattr(_plugin, "reading", "whole"))


def _uses(hook: type) -> bool:
    return issubclass(_CLASS, hook) and bool(_plugin.uses(hook))


class RequestRedactor:
    @_reported
    def redact(self, segments: list[Any]) -> list[Any]:
        lifted = _segments(segments)
        return _edits(_plugin.redact(list(lifted)), lifted)


class RequestGuardrail:
    @_reported
    def check_request(self, segments: list[Any]) -> Any:
        return _verdict(_plugin.check_request(_segments(segments)))


class AnswerGuardrail:
    @_reported
    def check_answer(self, pieces: list[Any]) -> Any:
        lifted = [
            Piece(
                **vars(piece.segment),
                index=index,
                context=piece.context,
                starts_here=piece.starts_here,
                more_follows=piece.more_follows,
            )
            for index, piece in enumerate(pieces)
        ]
        edits: list[Edit] = []
        holds = []
        for piece in lifted:
            review = _plugin.check_answer(piece)
            if isinstance(review, Block):
                return answer_guardrail.Review(_verdict(review), [], [])
            if not isinstance(review, Review):
                raise TypeError(f"the hook returned {review!r}; return a Review or a Block")
            edits += review.edits
            if review.hold_from is not None:
                offset = to_bytes(piece.text, [review.hold_from])[review.hold_from]
                holds.append(answer_guardrail.Hold(piece.index, offset))
        return answer_guardrail.Review(types.Verdict_Allow(), _edits(edits, lifted), holds)


class ToolPolicy:
    @_reported
    def judge_tools(self, tools: list[Any], segments: list[Any]) -> list[Any]:
        lifted = _segments(segments)
        offered = [Tool(tool.name, tool.executor != "client") for tool in tools]
        return [_DECISIONS[_plugin.judge_tool(tool, lifted)] for tool in offered]


class ToolCallGuardrail:
    @_reported
    def check_tool_call(self, made: Any) -> Any:
        return _verdict(_plugin.check_tool_call(ToolCall(made.name, made.arguments)))


def _files(files: Iterable[File]) -> list[Any]:
    return [extractor.File(file.data, file.media_type, file.name) for file in files]


class Extractor:
    @_reported
    def extract(self, file: Any) -> Any:
        found = _plugin.extract(File(file.bytes, file.media_type, file.name))
        if found is None:
            return extractor.Extraction_Unknown()
        if isinstance(found, Unreadable):
            return extractor.Extraction_Unreadable(found.reason)
        if not isinstance(found, Contents) or isinstance(found.texts, str):
            raise TypeError("return Contents with a list of texts, Unreadable or None")
        inside = _files(found.attachments), _files(found.pictures)
        return extractor.Extraction_Read(extractor.Contents(list(found.texts), *inside))
