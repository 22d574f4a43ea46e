"""The classes that a plugin derives from. No hook has a default, so none allows by omission."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from typing import Any, ClassVar

from .values import (
    Block,
    Contents,
    Decision,
    Edit,
    File,
    Piece,
    Reading,
    Review,
    Segment,
    Tool,
    ToolCall,
    Unreadable,
    Verdict,
)


class SettingsError(Exception):
    """Refuses the settings. Each argument is one fault, in the form `key: problem`."""


class Plugin(ABC):
    """What every plugin has. `plugin.py` names its class in a variable `PLUGIN`."""

    name: ClassVar[str]
    version: ClassVar[str]
    #: A JSON Schema. The host checks the `[settings]` table against it.
    settings_schema: ClassVar[Mapping[str, Any]] = {"additionalProperties": False}
    #: A regular expression, in the syntax of Rust's `regex` crate, that some text must match for
    #: `redact` or `check_request` to do anything. The host may skip both on any other request.
    trigger: str | None = None

    @abstractmethod
    def __init__(self, settings: Mapping[str, Any]) -> None:
        """Runs once, at load. Do the slow work here: every call starts from a copy."""

    def uses(self, hook: "type[Plugin]") -> bool:
        """Whether these settings need a hook, such as `Redactor`. An unused one costs nothing."""
        return isinstance(self, hook)


class Redactor(Plugin):
    """Rewrites a request before any guardrail or provider sees it."""

    #: Its edits to a message depend on no other message, and on no clock, chance or file. The host
    #: then remembers them, and passes only new messages. `redact` finds the conversation empty.
    judges_messages_alone: bool = False

    @abstractmethod
    def redact(self, segments: list[Segment]) -> Iterable[Edit]:
        """Returns or yields the edits to make."""


class RequestGuardrail(Plugin):
    """Allows or blocks a request, after every redactor has run."""

    @abstractmethod
    def check_request(self, segments: list[Segment]) -> Verdict:
        """Judges the request."""


class AnswerGuardrail(Plugin):
    """Allows, edits or blocks an answer, buffered or streamed."""

    #: `incremental` if it sets `hold_from`; `whole` to be called only with complete texts.
    reading: ClassVar[Reading] = "whole"
    #: It runs last, after masked values are put back. Such a plugin gets no network.
    reads_restored: ClassVar[bool] = False

    @abstractmethod
    def check_answer(self, piece: Piece) -> Review | Block:
        """Judges one text. A block is final, so give it only if later text cannot undo it."""


class ToolPolicy(Plugin):
    """Decides which of a request's tools the model may see."""

    @abstractmethod
    def judge_tool(self, tool: Tool, segments: list[Segment]) -> Decision:
        """Judges one tool. The segments are not yet redacted."""


class ToolCallGuardrail(Plugin):
    """Allows, blocks or asks about a complete tool call, before the client sees any of it."""

    @abstractmethod
    def check_tool_call(self, call: ToolCall) -> Verdict:
        """Judges the tool call."""


class Extractor(Plugin):
    """Reads a file that is not text, so that the other hooks can inspect what it says."""

    @abstractmethod
    def extract(self, file: File) -> Contents | Unreadable | None:
        """Reads the file. Returns None if it is of another format."""
