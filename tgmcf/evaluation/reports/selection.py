"""The primary tracker of a report, the others that its plots show, and each one's style."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from tgmcf.errors import InputError

_DEFAULT_DRAWN_COUNT = 10
# The first ten are the OTB toolkit's, with green and cyan darkened for a white background.
_COLORS = (
    *("#ff0000", "#00b400", "#0000ff", "#000000", "#ff00ff"),
    *("#00c0c0", "#808080", "#880015", "#ff7f27", "#00a2e8"),
    *("#6a3d9a", "#8c8c00", "#005f3c", "#f781bf", "#a0622d"),
    *("#1f3f7a", "#9fd000", "#b39ddb", "#c2185b", "#4a7f8c"),
)
_LINE_STYLES = ("-", "--", ":")
_MARKERS = "osD^v<>PX*h"


class PlotSelection(NamedTuple):
    """Tracker labels in display order: the primary one, the other drawn ones, then the rest."""

    labels: list[str]
    drawn_count: int

    @classmethod
    def choose(
        cls, preferred: Sequence[str], primary: str | None = None, others: Iterable[str] = ()
    ) -> PlotSelection:
        """By default `primary` is the first of `preferred`, and `others` are the next nine."""
        others = list(others)
        if unknown := [name for name in [primary, *others] if name and name not in preferred]:
            raise InputError(
                f"There is no tracker {', '.join(unknown)} with usable results. "
                f"There are {', '.join(sorted(preferred))}."
            )
        primary = primary or preferred[0]
        rest = [label for label in preferred if label != primary]
        drawn = set(others or rest[: _DEFAULT_DRAWN_COUNT - 1]) - {primary}
        rest.sort(key=lambda label: (label not in drawn, label))
        return cls([primary, *rest], 1 + len(drawn))

    @property
    def primary(self) -> str:
        return self.labels[0]

    @property
    def drawn(self) -> list[str]:
        return self.labels[: self.drawn_count]

    def get_color(self, label: str) -> str:
        return _COLORS[self._get_style_index(label) % len(_COLORS)]

    def get_line_style(self, label: str) -> dict[str, Any]:
        """Return matplotlib's arguments for a tracker's line. The primary one is on top."""
        return {
            "color": self.get_color(label),
            "linestyle": _LINE_STYLES[self._get_style_index(label) % len(_LINE_STYLES)],
            "zorder": 2 + (label == self.primary),
        }

    def get_marker_style(self, label: str) -> dict[str, Any]:
        """Return matplotlib's arguments for a tracker's marker."""
        marker = _MARKERS[self._get_style_index(label) % len(_MARKERS)]
        style = {"linestyle": "", "marker": marker, "ms": 5, "clip_on": False}
        return self.get_line_style(label) | style

    def _get_style_index(self, label: str) -> int:
        # It depends on neither rank nor `drawn`, so all plots and videos of the same results agree.
        return [self.primary, *sorted(self.labels[1:])].index(label)
