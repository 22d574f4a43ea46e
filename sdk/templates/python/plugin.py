"""Masks badge numbers in requests and answers."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from baluster import AnswerGuardrail, Edit, Piece, Redactor, Review, Segment

SETTINGS = {
    "properties": {
        "prefix": {
            "description": "The capital letters before a badge's number. The default is ST.",
            "type": "string",
            "pattern": "^[A-Z]+$",
        },
    },
    "additionalProperties": False,
}


class Badges(Redactor, AnswerGuardrail):
    name = "my-plugin"
    version = "0.1.0"
    settings_schema = SETTINGS
    reading = "incremental"
    # The host then passes only new messages. Remove this if an edit can depend on another one.
    judges_messages_alone = True

    def __init__(self, settings: Mapping[str, Any]) -> None:
        prefix = settings.get("prefix", "ST")
        self.pattern = re.compile(rf"\b{prefix}-[0-9]{{4,}}", re.ASCII)

    def redact(self, segments: list[Segment]) -> Iterator[Edit]:
        for segment in segments:
            yield from self.mask(segment)

    def check_answer(self, piece: Piece) -> Review:
        # The last word of a stream may yet become a badge, so it is held back.
        return Review(self.mask(piece), hold_from=len(piece.settled()))

    def mask(self, segment: Segment) -> Iterator[Edit]:
        for match in self.pattern.finditer(segment.text):
            yield segment.edit(match.span(), "badge", "[badge]")


PLUGIN = Badges
