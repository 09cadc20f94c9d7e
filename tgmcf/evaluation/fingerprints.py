"""Digests of what a result depends on: its images, and its tracker's code."""

import ast
import functools
import hashlib
import importlib.util
import sys
import zlib
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cached_property
from importlib.machinery import PathFinder
from pathlib import Path
from typing import Any

from tgmcf.adapters.file_tracing import is_installed
from tgmcf.source_files import list_tracking_sources


def compute_digest(value: object) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()[:16]


def compute_files_digest(paths: Iterable[Path]) -> str:
    """Return a digest of the files' contents in order, regardless of their names."""
    return compute_digest([zlib.crc32(path.read_bytes()) for path in paths])


class ImageFingerprint:
    """A sequence's images. They are read only if their sizes or timestamps have changed."""

    def __init__(self, paths: Sequence[Path]) -> None:
        self._paths = paths
        stats = (path.stat() for path in paths)
        self._stat_digest = compute_digest(
            [(s.st_size, s.st_mtime_ns, s.st_ctime_ns, s.st_ino) for s in stats]
        )

    @cached_property
    def checksums(self) -> list[int]:
        return [zlib.crc32(path.read_bytes()) for path in self._paths]

    def to_record(self) -> dict[str, str]:
        return {"images": compute_digest(self.checksums), "stamps": self._stat_digest}

    def matches(self, record: dict[str, Any]) -> bool:
        """Return whether a result was made from these images. True if it has no digest."""
        if "images" not in record or record.get("stamps") == self._stat_digest:
            return True
        return bool(record["images"] == compute_digest(self.checksums))


def compute_code_digest(module: str, directory: str) -> str:
    """Return a digest of a module's package and its non-installed imports, without importing it.

    Comments, docstrings and formatting do not count. Of tgmcf, only the tracking code does.
    """
    package = module.partition(".")[0]
    pending, digests = {package}, dict[str, str]()
    while pending:
        name = pending.pop()
        if name == "tgmcf":
            digests[name] = compute_tracking_digest()
            continue
        paths = _find_source_files(name, directory, with_installed=name == package)
        trees = list(map(_parse_code, paths))
        digests[name] = _compute_syntax_digest(trees) if trees else ""
        pending |= {each for tree in trees for each in _list_imports(tree)} - digests.keys()
    return compute_digest(sorted(item for item in digests.items() if item[1]))


def _find_source_files(name: str, directory: str, with_installed: bool) -> list[Path]:
    if name in sys.stdlib_module_names or name == "__main__":
        return []
    with suppress(ValueError):  # A module that was made in memory.
        spec = PathFinder.find_spec(name, [directory])
        if not (spec and spec.has_location):
            spec = importlib.util.find_spec(name) or spec
        locations = spec and (spec.submodule_search_locations or spec.has_location * [spec.origin])
        paths = [Path(str(location)) for location in locations or ()]
        paths = [path for path in paths if with_installed or not is_installed(path)]
        return [f for path in paths for f in (sorted(path.rglob("*.py")) or [path]) if f.is_file()]
    return []


@functools.cache
def compute_tracking_digest() -> str:
    """Return the code identity of the presets."""
    return _compute_syntax_digest(map(_parse_code, list_tracking_sources()))


def _compute_syntax_digest(trees: Iterable[ast.AST]) -> str:
    # Unlike `ast.dump`, this text does not change with the fields of a Python version's nodes.
    return compute_digest(list(map(ast.unparse, trees)))


def _parse_code(path: Path) -> ast.AST:
    """Return a file's syntax tree without docstrings, or its bytes as a constant if not Python."""
    content = path.read_bytes()
    try:
        tree = ast.parse(content)
    except SyntaxError, ValueError:
        return ast.Constant(content)
    blocks: list[Any] = [tree]
    for block in blocks:
        block.body = [node for node in block.body if not _is_docstring(node)]
        blocks += [node for node in block.body if hasattr(node, "body")]
    return tree


def _is_docstring(node: ast.stmt) -> bool:
    return isinstance(node, ast.Expr) and isinstance(getattr(node.value, "value", None), str)


def _list_imports(tree: ast.AST) -> set[str]:
    """Return the top-level names that a module imports, also inside its functions."""
    names = []
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
            names.append(node.module)
    return {name.partition(".")[0] for name in names}
