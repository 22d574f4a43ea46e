"""Converts indexes into a `str` to the UTF-8 offsets that the host takes."""

from collections.abc import Iterable


def to_bytes(text: str, indexes: Iterable[int]) -> dict[int, int]:
    """Maps each index to its offset, in one pass over the text."""
    offsets: dict[int, int] = {}
    previous = total = 0
    for index in sorted(indexes):
        if not 0 <= index <= len(text):
            raise IndexError(f"offset {index} is outside a text of {len(text)} characters")
        total += len(text[previous:index].encode())
        offsets[index], previous = total, index
    return offsets
