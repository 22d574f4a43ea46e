"""Runs at build time the imports that a plugin would run inside a function.

A component holds only the modules that were imported while it was built. Any other import would
fail in the sandbox, on whichever call first reached it.
"""

import ast
import encodings
import importlib
import pkgutil
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from types import ModuleType

#: They import, but need sockets, threads, processes or native code. Each has what to do instead.
_UNUSABLE = {
    **dict.fromkeys(
        ["aiohttp", "http.client", "httpx", "requests", "socket", "urllib.request", "urllib3"],
        "the sandbox has no sockets; use baluster.send with an http grant",
    ),
    **dict.fromkeys(["multiprocessing", "subprocess"], "the sandbox has no processes"),
}
_CATCHERS = {"ImportError", "ModuleNotFoundError"}


def preload(plugin: ModuleType) -> None:
    """Imports what the project's own modules name. Raises `ImportError` for one that cannot be."""
    # The standard library imports these on first use, from `strptime` and `str.encode`.
    codecs = [f"encodings.{found.name}" for found in pkgutil.iter_modules(encodings.__path__)]
    for name in ["_strptime", *codecs]:
        with suppress(ImportError):
            importlib.import_module(name)

    project, read = Path(plugin.__file__ or "").parent, set[str]()
    while modules := [it for it in _modules_in(project) if it.__name__ not in read]:
        for module in modules:
            read.add(module.__name__)
            _preload_for(module, Path(module.__file__ or ""))


def _modules_in(project: Path) -> Iterator[ModuleType]:
    for module in list(sys.modules.values()):
        path = Path(getattr(module, "__file__", None) or "")
        if path.suffix == ".py" and path.is_relative_to(project):
            yield module


def _preload_for(module: ModuleType, path: Path) -> None:
    for statement, is_optional in _imports(ast.parse(path.read_bytes()), is_optional=False):
        try:
            for name in _names(statement):
                if name in _UNUSABLE:
                    raise ImportError(f"{name} cannot work: {_UNUSABLE[name]}")
            # The statement is an import from the author's own source, run at build time.
            exec(ast.unparse(statement), {"__package__": module.__package__})  # noqa: S102
        except ImportError as error:
            if not is_optional:
                place = f"{path.name}, line {statement.lineno}"
                raise ImportError(f"{place}: `{ast.unparse(statement)}` fails: {error}") from None


def _names(statement: ast.Import | ast.ImportFrom) -> list[str]:
    if isinstance(statement, ast.Import):
        return [alias.name for alias in statement.names]
    module = "." * statement.level + (statement.module or "")
    return [module, *(f"{module}.{alias.name}" for alias in statement.names)]


def _imports(
    node: ast.AST, is_optional: bool
) -> Iterator[tuple[ast.Import | ast.ImportFrom, bool]]:
    """Each import, and whether the code goes on without it."""
    if isinstance(node, ast.Import | ast.ImportFrom):
        yield node, is_optional
    elif isinstance(node, ast.If) and _mentions(node.test, {"TYPE_CHECKING", "__name__"}):
        for child in node.orelse:
            yield from _imports(child, is_optional)
    else:
        handlers = node.handlers if isinstance(node, ast.Try) else []
        is_caught = any(it.type and _mentions(it.type, _CATCHERS) for it in handlers)
        for part in ast.iter_child_nodes(node):
            yield from _imports(part, is_optional or is_caught)


def _mentions(expression: ast.expr, names: set[str]) -> bool:
    words = (getattr(node, "id", getattr(node, "attr", "")) for node in ast.walk(expression))
    return not names.isdisjoint(words)
