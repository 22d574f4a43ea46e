"""Write a Baluster plugin in Python: one class, with a base class for each hook.

Every offset is an index into a `str`, as `re.Match.span` gives it. Nothing here needs
WebAssembly, so a plugin can be imported by ordinary tests.
"""

from .hooks import (
    AnswerGuardrail,
    Plugin,
    Redactor,
    RequestGuardrail,
    SettingsError,
    ToolCallGuardrail,
    ToolPolicy,
)
from .host import fact, log
from .values import (
    Allow,
    Block,
    Decision,
    Edit,
    Piece,
    Reading,
    Review,
    Segment,
    Tool,
    ToolCall,
    Verdict,
)

__all__ = [
    "Allow",
    "AnswerGuardrail",
    "Block",
    "Decision",
    "Edit",
    "Piece",
    "Plugin",
    "Reading",
    "Redactor",
    "RequestGuardrail",
    "Review",
    "Segment",
    "SettingsError",
    "Tool",
    "ToolCall",
    "ToolCallGuardrail",
    "ToolPolicy",
    "Verdict",
    "fact",
    "log",
]
