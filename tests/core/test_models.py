"""Downloading the model, from a loopback server with stub files."""

import hashlib
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from tgmcf import InputError, models

NAME, CONTENT = "nanotrack_head.onnx", bytes(range(256)) * 4000


@pytest.fixture
def requests(tmp_path, monkeypatch, serve):
    pooch = pytest.importorskip("pooch")
    (tmp_path / NAME).write_bytes(CONTENT)
    address, requested_paths = serve(tmp_path)
    monkeypatch.setattr(models, "SOURCE_URL", address)
    monkeypatch.setitem(models.CHECKSUMS, NAME, hashlib.sha256(CONTENT).hexdigest())
    monkeypatch.setattr(pooch, "os_cache", lambda name: tmp_path / "cache")
    return requested_paths


def test_file_is_downloaded_again_only_if_corrupt(requests, tmp_path):
    assert models.read_model_file(NAME, "") == models.read_model_file(NAME, "") == CONTENT
    assert requests == [f"/{NAME}"]
    (tmp_path / "cache" / NAME).write_bytes(CONTENT[:100])
    assert models.read_model_file(NAME, "") == CONTENT


def test_concurrent_downloads_all_read_the_complete_file(requests, tmp_path):
    with ThreadPoolExecutor(8) as pool:
        assert set(pool.map(models.read_model_file, [NAME] * 8, [""] * 8)) == {CONTENT}
    assert [path.name for path in (tmp_path / "cache").iterdir()] == [NAME]


@pytest.mark.parametrize(
    ("served", "cause"), [(None, "not be downloaded"), (b"x", "wrong SHA-256")]
)
def test_failed_download_names_the_files_and_the_directory(requests, tmp_path, served, cause):
    (tmp_path / NAME).write_bytes(served) if served else (tmp_path / NAME).unlink()
    with pytest.raises(InputError, match=f"{cause}.*backbone.onnx and .*cache.*TGMCF_MODELS"):
        models.read_model_file(NAME, "")
    assert not list((tmp_path / "cache").iterdir())


def test_model_directory_is_verified_and_never_written(requests, tmp_path):
    assert models.read_model_file(NAME, str(tmp_path)) == CONTENT
    (tmp_path / NAME).write_bytes(b"a pointer file")
    for directory, cause in (tmp_path, "wrong SHA-256"), (tmp_path / "none", "cannot be read"):
        with pytest.raises(InputError, match=cause):
            models.read_model_file(NAME, str(directory))
    assert not requests


def test_only_the_network_preset_needs_onnxruntime(tmp_path):
    script = """
import sys, tgmcf
sys.modules["onnxruntime"] = sys.modules["pooch"] = None
tgmcf.create("tgmcf-plus").warm_up()
from tgmcf.cli.main import main
main(["demo", "--tracker", "tgmcf-net"])
"""
    process = subprocess.run(
        [sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True
    )
    assert process.returncode and "Traceback" not in process.stderr
    is_installable = sys.version_info < (3, 15)
    assert ('pip install ".[net]"' in process.stderr) == is_installable
    assert ("Python 3.14 environment" in process.stderr) != is_installable
