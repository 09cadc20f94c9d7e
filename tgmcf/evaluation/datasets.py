"""Identify the benchmark in a directory, and select and read its targets."""

import difflib
from collections.abc import Iterable, Sequence
from pathlib import Path

from tgmcf.errors import InputError
from tgmcf.evaluation.benchmarks import BENCHMARKS
from tgmcf.evaluation.benchmarks.base import Benchmark, Source, Target
from tgmcf.evaluation.layouts import (
    LIST_FILE,
    OTB_GROUND_TRUTH_FILE,
    find_sequence_directories,
    is_otb_sequence,
)
from tgmcf.io.textfiles import read_text


class Dataset:
    """The targets in a directory. `dataset["jogging.1"]` reads one, by any spelling of its name.

    Args:
        fallback: Reads the directory if it has the layout of none of the `BENCHMARKS`.
    """

    def __init__(self, root: Path | str, fallback: Benchmark) -> None:
        self.root = Path(root)
        if not self.root.is_dir():
            raise InputError(f"The dataset directory {self.root} does not exist.")
        self.benchmark, sources = _find_sources(self.root.resolve(), fallback)
        self._sources = _index_by_name(sources)
        if not self._sources:
            raise InputError(
                f"{self.root} contains no sequences. Expected directories with img/ and "
                f"{OTB_GROUND_TRUTH_FILE}, or UAV123, TC128, LaSOT or GOT-10k as downloaded."
            )
        self.names = list(self._sources)
        self._names_by_key: dict[str, list[str]] = {}
        for name in self.names:
            self._names_by_key.setdefault(self.benchmark.get_name_key(name), []).append(name)

    def __getitem__(self, alias: str) -> Target:
        if (name := self.find_name(alias)) is None:
            raise self._build_unknown_name_error(alias)
        try:
            return self.benchmark.read_target(self._sources[name])
        except FileNotFoundError as error:
            raise InputError(f"{error.filename} is missing, so {name} is incomplete.") from error

    def find_name(self, alias: str) -> str | None:
        """Return the name of the one target that `alias` denotes, or None."""
        for name in (alias, self.benchmark.get_canonical_name(alias)):
            if name in self._sources:
                return name
        matches = self._names_by_key.get(self.benchmark.get_name_key(alias), [])
        return matches[0] if len(matches) == 1 else None

    def get_set_members(self, set_name: str) -> Sequence[str]:
        """Return the names in a set such as OTB-2013, or in a list such as `testing_set.txt`."""
        if set_name.lower().endswith(".txt") or (self.root / f"{set_name}.txt").is_file():
            for path in (self.root / set_name, self.root / f"{set_name}.txt", Path(set_name)):
                if path.is_file():
                    return [self.find_name(name) or name for name in _read_names(path)]
        return self.benchmark.get_set_members(set_name)

    def select(self, requested: Iterable[str] = ()) -> list[str]:
        """Expand the names of targets, directories and sets to the targets here; none means all."""
        selected: list[str] = []
        for alias in requested:
            if name := self.find_name(alias):
                selected.append(name)
                continue
            members = set(self.get_set_members(alias))
            group = [
                name
                for name in self.names
                if name in members or name.casefold().rpartition("-")[0] == alias.casefold()
            ]
            if not group:
                raise self._build_unknown_name_error(alias)
            selected += group
        return list(dict.fromkeys(selected)) or self.names

    def _build_unknown_name_error(self, alias: str) -> InputError:
        matches = difflib.get_close_matches(alias, self.names, n=1)
        hint = f" Did you mean {matches[0]}?" if matches else ""
        return InputError(f"{self.root} has no sequence {alias!r}.{hint}")


def _find_sources(root: Path, fallback: Benchmark) -> tuple[Benchmark, list[Source]]:
    def is_sequence(directory: Path) -> bool:
        return (directory / "img").is_dir() or any(b.identify_split(directory) for b in BENCHMARKS)

    directories = find_sequence_directories(root, is_sequence, depth=4)
    splits = {
        d: [(b, split) for b in BENCHMARKS if (split := b.identify_split(d))] for d in directories
    }
    keys = list(dict.fromkeys(key for matches in splits.values() for key in matches))
    keys = [key for key in keys if key[0].superseded_by not in {b.title for b, _ in keys}]
    if not keys:
        return fallback, _add_listed_sources(root, [*fallback.find_sequences(root)])
    names = [f"{benchmark.title} {split.name}".strip() for benchmark, split in keys]
    if any(is_otb_sequence(directory) for directory in directories if not splits[directory]):
        names.append("sequences in OTB's layout")
    if len(names) > 1:
        raise InputError(f"{root} contains {' and '.join(names)}. Name the directory of one.")
    # An unidentified sequence lacks a file. It is kept, so that reading it reports which one.
    directories = [d for d in directories if keys[0] in splits[d] or not splits[d]]
    benchmark = keys[0][0]
    sources = [
        source for directory in directories for source in benchmark.find_sequences(directory)
    ]
    return benchmark, _add_listed_sources(root, sources)


def _add_listed_sources(root: Path, sources: list[Source]) -> list[Source]:
    """Add the absent sequences that a `list.txt` names, so that reading them reports an error."""
    known = {path for s in sources if s.directory for path in (s.directory, *s.directory.parents)}
    file_names = {s.directory.parent: s.ground_truth_path.name for s in sources if s.directory}
    for parent, file_name in file_names.items():
        if parent.is_relative_to(root) and (parent / LIST_FILE).is_file():
            paths = [parent / name for name in _read_names(parent / LIST_FILE)]
            sources += [Source(p.name, p / file_name, p) for p in paths if p not in known]
    return sources


def _read_names(path: Path) -> list[str]:
    return list(filter(None, map(str.strip, read_text(path).splitlines())))


def _index_by_name(sources: Iterable[Source]) -> dict[str, Source]:
    index: dict[str, Source] = {}
    for source in sources:
        paths = index.setdefault(source.name, source).ground_truth_path, source.ground_truth_path
        # Some copies of OTB have Jogging-1 both as a directory and inside Jogging.
        if paths[0] != paths[1] and _read_tokens(paths[0]) != _read_tokens(paths[1]):
            raise InputError(
                f"{paths[0]} and {paths[1]} are both called {source.name}. Rename or remove one."
            )
    return index


def _read_tokens(path: Path) -> list[bytes]:
    return path.read_bytes().split() if path.is_file() else []
