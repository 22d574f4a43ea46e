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
from .host import ending, fact, flag, log, options, send, texts, tool_uses, tools
from .values import (
    Allow,
    Block,
    Decision,
    Edit,
    Ending,
    Piece,
    Reading,
    Response,
    Review,
    Segment,
    Tool,
    ToolCall,
    ToolDefinition,
    ToolUse,
    Verdict,
)

__all__ = [
    "Allow",
    "AnswerGuardrail",
    "Block",
    "Decision",
    "Edit",
    "Ending",
    "Piece",
    "Plugin",
    "Reading",
    "Redactor",
    "RequestGuardrail",
    "Response",
    "Review",
    "Segment",
    "SettingsError",
    "Tool",
    "ToolCall",
    "ToolCallGuardrail",
    "ToolDefinition",
    "ToolPolicy",
    "ToolUse",
    "Verdict",
    "ending",
    "fact",
    "flag",
    "log",
    "options",
    "send",
    "texts",
    "tool_uses",
    "tools",
]
