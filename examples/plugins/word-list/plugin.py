"""Masks or blocks the words and phrases that a folder of lists names."""

import re
import unicodedata
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from baluster import (
    Allow,
    Block,
    Edit,
    Plugin,
    Redactor,
    RequestGuardrail,
    Segment,
    SettingsError,
    Verdict,
)

SETTINGS = {
    "properties": {
        "folder": {
            "description": "A granted folder of NAME.txt files. The default is wordlists.",
            "type": "string",
        },
        "action": {"description": "The default is redact.", "enum": ["redact", "block"]},
    },
    "additionalProperties": False,
}
# `\w` leaves out accents that are written as characters of their own.
WORD = re.compile(r"(?:[^\W_]|[\u0300-\u036f])+")
RULE = re.compile(r"[A-Za-z0-9_.-]{1,64}")


def fold(word: str) -> str:
    return unicodedata.normalize("NFKC", word).casefold()


class WordList(Redactor, RequestGuardrail):
    name = "word-list"
    version = "0.1.0"
    settings_schema = SETTINGS

    def __init__(self, settings: Mapping[str, Any]) -> None:
        self.blocks = settings.get("action") == "block"
        self.rules: dict[tuple[str, ...], str] = {}
        folder = Path(settings.get("folder", "wordlists"))
        try:
            for file in sorted(folder.iterdir()):
                if file.suffix == ".txt" and not file.name.startswith("."):
                    self.read(file)
        except OSError as error:
            raise SettingsError(f"folder: {error}") from error
        if not self.rules:
            raise SettingsError(f"folder: {folder} has no .txt file with a word in it")
        self.first_words = {phrase[0] for phrase in self.rules}
        self.longest = max(map(len, self.rules))

    def read(self, file: Path) -> None:
        if not RULE.fullmatch(file.stem):
            raise SettingsError(f"folder: name {file} with ASCII letters, digits and _.-")
        try:
            lines = file.read_bytes().decode().removeprefix("\ufeff").splitlines()
        except UnicodeDecodeError as error:
            raise SettingsError(f"folder: save {file} as UTF-8") from error
        for line in lines:
            phrase = tuple(map(fold, WORD.findall(line)))
            if phrase and not line.startswith("#"):
                self.rules[phrase] = file.stem

    def uses(self, hook: type[Plugin]) -> bool:
        return hook is (RequestGuardrail if self.blocks else Redactor)

    def redact(self, segments: list[Segment]) -> Iterator[Edit]:
        for segment in segments:
            matches = list(WORD.finditer(segment.text))
            words = [fold(match[0]) for match in matches]
            # The host merges overlapping edits, so every phrase that fits can be reported.
            for first in (at for at, word in enumerate(words) if word in self.first_words):
                for last in range(first, min(first + self.longest, len(words))):
                    if rule := self.rules.get(tuple(words[first : last + 1])):
                        span = matches[first].start(), matches[last].end()
                        yield segment.edit(span, rule, f"[{rule}]")

    def check_request(self, segments: list[Segment]) -> Verdict:
        found = next(self.redact(segments), None)
        return Block(found.rule, "the request holds a listed word") if found else Allow()


PLUGIN = WordList
