"""The challenge attributes with which benchmarks tag their sequences."""

from pathlib import Path

from tgmcf.io.textfiles import read_flags

ATTRIBUTE_NAMES = {
    "IV": "illumination variation",
    "OPR": "out-of-plane rotation",
    "SV": "scale variation",
    "OCC": "occlusion",
    "DEF": "deformation",
    "MB": "motion blur",
    "FM": "fast motion",
    "IPR": "in-plane rotation",
    "OV": "out of view",
    "BC": "background clutter",
    "LR": "low resolution",
    "ARC": "aspect ratio change",
    "CM": "camera motion",
    "FOC": "full occlusion",
    "POC": "partial occlusion",
    "ROT": "rotation",
    "SOB": "similar object",
    "VC": "viewpoint change",
}


def read_attribute_flags(path: Path, codes: str) -> tuple[str, ...]:
    """Return those of the space-separated `codes` that a file flags.

    A dataset may lack the whole attribute directory, but not single files in it.
    """
    flags = read_flags(path, len(codes.split()), allow_short=False) if path.parent.is_dir() else ()
    return tuple(code for code, flag in zip(codes.split(), flags, strict=False) if flag)
