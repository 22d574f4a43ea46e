# mypy: disable-error-code="import-not-found"
"""What a plugin can ask of the host."""

import sys

try:
    from wit_world.imports.call import get as _get
    from wit_world.imports.logging import log as _log
except ImportError:  # Only a component has the bindings.
    _get = _log = None


def fact(name: str) -> str | None:
    """Looks up `model`, `provider`, `caller`, `prompt-name`, `prompt-version` or `attribute:X`."""
    value: str | None = _get(name) if _get else None
    return value


def log(message: str) -> None:
    """Writes a note that the `baluster plugin` commands show. Unlike `print`, it opens nothing."""
    if _log:
        _log(message)
    else:
        print(message, file=sys.stderr)
