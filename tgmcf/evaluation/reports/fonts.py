"""A small copy of matplotlib's default font. Embedding the whole font dominates saving a PDF."""

import functools
from pathlib import Path

import matplotlib
from matplotlib import font_manager

from tgmcf.io.files import atomic_path

_DEFAULT_FAMILY, _SUBSET_FAMILY = "DejaVu Sans", "Plot Sans"
# By OpenType name id: the family, the style, the full name and the PostScript name.
_SUBSET_NAMES = {1: _SUBSET_FAMILY, 2: "Regular", 4: _SUBSET_FAMILY, 6: "PlotSans"}
_CODE_POINTS = [*range(0x20, 0x7F), *map(ord, "–−…")]


@functools.cache
def get_font_families() -> list[str]:
    """Return an ASCII subset of the default font, and then that font for other characters."""
    path = Path(matplotlib.get_cachedir(), f"tgmcf-font-{matplotlib.__version__}.ttf")
    if not path.is_file():
        _write_subset(path)
    font_manager.fontManager.addfont(path)
    return [_SUBSET_FAMILY, _DEFAULT_FAMILY]


def _write_subset(path: Path) -> None:
    from fontTools import subset

    options = subset.Options(glyph_names=True, legacy_kern=True, notdef_outline=True)
    options.drop_tables += ["FFTM", "GDEF", "GPOS", "GSUB", "MATH"]
    source = Path(matplotlib.get_data_path(), "fonts/ttf/DejaVuSans.ttf")
    with subset.load_font(str(source), options) as font, atomic_path(path) as temporary:
        subsetter = subset.Subsetter(options)
        subsetter.populate(unicodes=_CODE_POINTS)
        subsetter.subset(font)
        for record in font["name"].names:
            record.string = _SUBSET_NAMES.get(record.nameID, record.string)
        font.save(temporary)
