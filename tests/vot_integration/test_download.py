"""The toolkit's download, against a server on loopback."""

import json
import zipfile
from pathlib import Path
from typing import NamedTuple

import pytest
from vot.workspace import Workspace


class Mirror(NamedTuple):
    directory: Path
    url: str
    requests: list[str]


def write_archive(path, files):
    with zipfile.ZipFile(path, "w") as archive:
        for file in files:
            archive.write(file, file.name)


@pytest.fixture
def mirror(tmp_path, source, serve):
    directory, entries = tmp_path / "mirror", []
    directory.mkdir()
    for name in ("glide", "jump"):
        write_archive(directory / f"{name}.zip", [source / name / "groundtruth.txt"])
        write_archive(directory / f"{name}-color.zip", (source / name).glob("*.jpg"))
        color = {"url": f"{name}-color.zip", "uncompressed": 1, "pattern": "%08d.jpg"}
        annotations = {"url": f"{name}.zip", "uncompressed": 1, "uid": name}
        entries.append(
            {"name": name, "fps": 30, "annotations": annotations, "channels": {"color": color}}
        )
    (directory / "description.json").write_text(json.dumps({"name": "mock", "sequences": entries}))
    address, requests = serve(directory)
    return Mirror(directory, f"{address}description.json", requests)


@pytest.mark.parametrize("defect", ["missing", "short", "corrupt"])
def test_incomplete_download_fails_and_resumes(tmp_path, source, mirror, run_tgmcf_vot, defect):
    root, archive = tmp_path / "workspace", mirror.directory / "jump-color.zip"
    valid_content = archive.read_bytes()
    archive.unlink()
    if defect == "short":
        write_archive(archive, sorted((source / "jump").glob("*.jpg"))[:-1])
    elif defect == "corrupt":
        archive.write_bytes(valid_content[:1000])

    for _ in range(2):  # The toolkit reports its second attempt as a success.
        result = run_tgmcf_vot("init", root, "--url", mirror.url)
        assert result.exit_code == 1 and "is incomplete" in result.output
        assert not (root / "config.yaml").exists() and not (root / "sequences/list.txt").exists()

    archive.write_bytes(valid_content)
    assert run_tgmcf_vot("init", root, "--url", mirror.url).exit_code == 0
    lengths = {sequence.name: len(sequence) for sequence in Workspace.load(str(root)).dataset}
    assert lengths == {"glide": 20, "jump": 32}
    assert mirror.requests.count("/glide-color.zip") == 1
    assert {path.name for path in (root / "sequences").iterdir()} == {"glide", "jump", "list.txt"}


def test_single_archive_without_list_is_converted(tmp_path, source, mirror, run_tgmcf_vot):
    with zipfile.ZipFile(mirror.directory / "bundle.zip", "w") as archive:
        for path in (source / "glide").iterdir():
            archive.write(path, f"bundle/glide/{path.name.replace('.jpg', '.png')}")
    url = mirror.url.replace("description.json", "bundle.zip")
    assert run_tgmcf_vot("init", tmp_path / "w", "--stack=vot2015/tir", "--url", url).exit_code == 0
    assert len(Workspace.load(str(tmp_path / "w")).dataset["glide"]) == 20


def test_archive_cannot_write_outside_its_directory(tmp_path, mirror, run_tgmcf_vot):
    with zipfile.ZipFile(mirror.directory / "jump.zip", "a") as archive:
        archive.writestr("../../../outside.txt", "text")
    run_tgmcf_vot("init", tmp_path / "workspace", "--url", mirror.url)
    found = [path.parent for path in tmp_path.rglob("outside.txt")]
    assert found == [tmp_path / "workspace/sequences/jump"]


def test_existing_sequences_skip_download(tmp_path, source, mirror, run_tgmcf_vot):
    (source / "list.txt").unlink()
    source.rename(tmp_path / "sequences")
    assert run_tgmcf_vot("init", tmp_path, "--url", mirror.url).exit_code == 0
    assert (tmp_path / "sequences/list.txt").read_text() == "glide\njump\n"
    assert not mirror.requests
