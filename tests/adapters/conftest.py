import sys
from pathlib import Path
from textwrap import dedent

import pytest


@pytest.fixture
def write_modules(tmp_path, monkeypatch):
    """Write Python modules, by dotted name, into a temporary working directory."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    module_names = set()

    def write(sources):
        for name, source in sources.items():
            path = Path(*name.split(".")).with_suffix(".py")
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(dedent(source))
            module_names.add(name.partition(".")[0])

    yield write
    for name in [name for name in sys.modules if name.partition(".")[0] in module_names]:
        del sys.modules[name]
