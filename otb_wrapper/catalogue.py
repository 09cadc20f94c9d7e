"""Facts about the 100 OTB targets, and the spellings of their names."""

import csv
import re
from importlib.resources import files
from typing import NamedTuple

from tgmcf.errors import InputError

_CAMEL_CASE_IN_TOOLKIT = ("CarDark", "CarScale", "MotorRolling", "MountainBike")


class CatalogueEntry(NamedTuple):
    """One target. All frames are image numbers.

    Attributes:
        first_frame: The frame of the first annotation.
        last_frame: The frame of the last annotation.
        excluded_start_frames: Frames, mostly of occlusions, at which no run may start.
    """

    name: str
    first_frame: int
    last_frame: int
    sets: tuple[str, ...]
    attributes: tuple[str, ...]
    excluded_start_frames: frozenset[int]

    @property
    def frame_count(self) -> int:
        return self.last_frame - self.first_frame + 1

    @property
    def directory_name(self) -> str:
        """The directory in the download, which two targets may share."""
        return self.name.partition("-")[0]


def _parse_entry(row: dict[str, str]) -> CatalogueEntry:
    spans = (map(int, span.split("-")) for span in row["excluded_start_frames"].split())
    return CatalogueEntry(
        row["name"],
        int(row["first"]),
        int(row["last"]),
        (*row["sets"].split(), "OTB-100"),
        tuple(row["attributes"].split()),
        frozenset(frame for first, last in spans for frame in range(first, last + 1)),
    )


def get_name_key(name: str) -> str:
    """Return the key that all spellings of a name have in common.

    >>> get_name_key("Jogging-1") == get_name_key("jogging.1")
    True
    """
    return re.sub(r"[-_.]", "", name.casefold())


_TABLE = files(__package__).joinpath("catalogue.csv").read_text(encoding="utf-8")
CATALOGUE = {row["name"]: _parse_entry(row) for row in csv.DictReader(_TABLE.splitlines())}
SETS = {
    title: tuple(name for name, entry in CATALOGUE.items() if title in entry.sets)
    for title in ("OTB-2013", "TB-50", "OTB-100")
}
_NAMES_BY_KEY = {get_name_key(name): name for name in CATALOGUE} | {"human4": "Human4-2"}
_SETS_BY_KEY = {get_name_key(title): names for title, names in SETS.items()} | dict.fromkeys(
    ("otb2015", "tb100"), SETS["OTB-100"]
)


def get_canonical_name(alias: str) -> str | None:
    """Return the dataset's spelling of an OTB target, or None for any other name."""
    return _NAMES_BY_KEY.get(get_name_key(alias))


def get_set_members(alias: str) -> tuple[str, ...]:
    """Return the targets of a set such as OTB-2013; none for any other name."""
    if get_name_key(alias) == "otb50":
        raise InputError(f"{alias} is used for two different sets. Name OTB-2013 or TB-50.")
    return _SETS_BY_KEY.get(get_name_key(alias), ())


def get_matlab_name(name: str) -> str:
    """Spell a target as the stock MATLAB toolkit does. It lists only those of OTB-2013."""
    if name in _CAMEL_CASE_IN_TOOLKIT:
        return name[0].lower() + name[1:]
    return name.lower() if name in SETS["OTB-2013"] else name
