import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import tgmcf

TRACK = """
import tgmcf
from tgmcf.features.hog import fhog
from tgmcf.synthetic import generate_frames

first, second = generate_frames([(50, 50, 40, 40), (54, 50, 40, 40)])
tracker = tgmcf.create("tgmcf")
tracker.init(first, (50, 50, 40, 40))
print(abs(tracker.update(second).box.x - 54) < 2, "cached" if fhog.stats.cache_hits else "compiled")
"""


def test_read_only_install_caches_for_the_user_even_when_started_twice_at_once(tmp_path):
    package = tmp_path / "site" / "tgmcf"
    shutil.copytree(
        Path(tgmcf.__file__).parent, package, ignore=shutil.ignore_patterns("__pycache__")
    )
    # Permissions do not stop root, but a file in place of the cache directory does.
    for directory in [package, *filter(Path.is_dir, package.rglob("*"))]:
        (directory / "__pycache__").touch()
    home = {name: str(tmp_path / "home") for name in ("HOME", "XDG_CACHE_HOME")}
    environment = {k: v for k, v in os.environ.items() if k != "NUMBA_CACHE_DIR"} | home

    def start_process(script=TRACK):
        command = [sys.executable, "-c", script]
        return subprocess.Popen(
            command, cwd=package.parent, env=environment, stdout=subprocess.PIPE, text=True
        )

    processes = [start_process(), start_process()]
    assert [process.communicate()[0].split()[0] for process in processes] == ["True", "True"]
    assert start_process().communicate()[0].split() == ["True", "cached"]

    # An upgrade that changes only a constant in another file must not reuse the old code.
    window = package / "window.py"
    window.write_text(window.read_text("utf-8").replace("CELL_SIZE = 4", "CELL_SIZE = 8"), "utf-8")
    cells = "from tgmcf.features.hog import *; print(fhog(np.zeros((32, 32), 'u1')).shape[1])"
    assert start_process(cells).communicate()[0].strip() == "4"

    # Nor must one in a directory that is added later.
    (package / "later").mkdir()
    (package / "later" / "module.py").write_text("SIZE = 1")
    checksum = "from tgmcf.jit import CACHE_KEY as sum; print(sum)"
    before = start_process(checksum).communicate()[0]
    (package / "later" / "module.py").write_text("SIZE = 2")
    assert start_process(checksum).communicate()[0] != before


@pytest.mark.parametrize("failure", ["no directory", "full disk"])
def test_compiled_code_runs_where_it_cannot_be_cached(tmp_path, failure):
    pytest.importorskip("resource")
    (tmp_path / "module.py").write_text(
        "import resource\nfrom tgmcf.jit import jit\n"
        + "resource.setrlimit(resource.RLIMIT_FSIZE, (10, 10))\n" * (failure == "full disk")
        + "@jit\ndef double(x):\n    return 2 * x\nprint(double(21))"
    )
    cache = tmp_path / "__pycache__"
    cache.touch() if failure == "no directory" else cache.mkdir()
    homes = dict.fromkeys(("HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"), str(cache))
    process = subprocess.check_output(
        [sys.executable, tmp_path / "module.py"], env=os.environ | homes
    )
    assert process.strip() == b"42"


@pytest.mark.parametrize(
    "arguments", [["-m", "tgmcf", "demo"], ["-c", "import tgmcf; tgmcf.create"]]
)
def test_missing_libgl_gives_a_one_line_error(tmp_path, arguments):
    failure = "libGL.so.1: cannot open shared object file: No such file or directory"
    (tmp_path / "cv2.py").write_text(f"raise ImportError({failure!r})")
    process = subprocess.run(
        [sys.executable, *arguments], cwd=tmp_path, capture_output=True, text=True
    )
    lines = process.stderr.splitlines()
    assert process.returncode == 1 and "apt-get install libgl1" in lines[-1]
    assert len(lines) == 1 or arguments[0] == "-c"


def test_code_that_was_cached_under_another_signature_is_not_run(tmp_path):
    """Two processes that compile at once may write different signatures to the same file."""
    script = """
import numpy as np
from tgmcf.intensity import IntensityMapping
for dtype in "uint16", "float32":
    IntensityMapping().convert_pixels(np.full((1, 1), 7, dtype), out := np.zeros((1, 1), "uint8"))
    print(out.item())
"""
    command, environment = [sys.executable, "-c", script], {"NUMBA_CACHE_DIR": str(tmp_path)}
    subprocess.run(command, env=os.environ | environment, check=True)
    one, other = tmp_path.rglob("*convert_rows*.nbc")
    contents = one.read_bytes(), other.read_bytes()
    other.write_bytes(contents[0]), one.write_bytes(contents[1])
    assert subprocess.check_output(command, env=os.environ | environment).split() == [b"7", b"7"]
