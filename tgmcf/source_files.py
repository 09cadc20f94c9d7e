"""The source files that determine a preset's tracks."""

from pathlib import Path

# The import contracts keep the tracking code from importing these packages.
_OTHER_PACKAGES = {
    *(
        "adapters",
        "annotation",
        "cli",
        "data",
        "evaluation",
        "geometry",
        "io",
        "teaching",
        "visualization",
    )
}


def list_tracking_sources() -> list[Path]:
    """Return the Python files of the tracking code, in the same order on every platform."""
    package = Path(__file__).parent
    paths = sorted(package.rglob("*.py"), key=Path.as_posix)
    return [path for path in paths if path.relative_to(package).parts[0] not in _OTHER_PACKAGES]
