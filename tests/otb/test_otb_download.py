import http.server
import io
import threading
import zipfile
from pathlib import Path
from types import SimpleNamespace

import pytest

from otb_wrapper import download


def build_zip(files):
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return stream.getvalue()


def build_sequence_files(name, frames):
    images = {f"{name}/img/{number:04}.jpg": b"jpeg" for number in range(1, frames + 1)}
    return {**images, f"{name}/groundtruth_rect.txt": b"1,2,3,4\n" * frames}


def read_files(directory):
    paths = (path for path in directory.rglob("*") if path.is_file())
    return {path.relative_to(directory).as_posix(): path.read_bytes() for path in paths}


DEER, SKIING = build_sequence_files("Deer", 71), build_sequence_files("Skiing", 81)


@pytest.fixture
def server(otb, tmp_path, monkeypatch):
    """A loopback server of archives, with `fetch` to run the command against it."""
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    state = SimpleNamespace(
        archives={"Deer": build_zip(DEER), "Skiing": build_zip(SKIING)}, requested=[]
    )
    state.out, state.cut = tmp_path / "deep" / "otb", set()

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            name = Path(self.path).stem
            state.requested.append(name)
            if name not in state.archives:
                self.send_error(404)
                return
            self.send_response(200)
            self.send_header("Content-Length", str(len(state.archives[name])))
            self.end_headers()
            self.wfile.write(state.archives[name][: 500 if name in state.cut else None])

        def log_message(self, *arguments):
            pass

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as listening:
        threading.Thread(target=listening.serve_forever, args=(0.01,), daemon=True).start()
        url = f"http://127.0.0.1:{listening.server_port}/seq/"
        state.fetch = lambda *names: otb("download", state.out, *names, "--base-url", url)
        yield state
        listening.shutdown()


def test_complete_sequences_are_skipped(server):
    assert server.fetch("deer").code == 0
    assert "1 downloaded, 1 already complete" in server.fetch("Deer", "Skiing").text
    assert server.requested == ["Deer", "Skiing"]
    assert read_files(server.out) == DEER | SKIING


def test_names_and_sets_select_archives():
    assert download.select_archives(["jogging", "Jogging-2", "Human4"]) == ["Jogging", "Human4"]
    assert (len(download.select_archives()), len(download.select_archives(["OTB-2013"]))) == (
        98,
        50,
    )


@pytest.mark.parametrize(
    ("archive", "message"),
    [
        (None, "404"),
        (b"<html>Not archived</html>", "not a zip"),
        (build_zip(dict(list(DEER.items())[1:])), "lacks frame 1"),
        (build_zip(DEER).replace(b"jpeg", b"jpxg", 1), "CRC"),
        (build_zip(DEER | {"../../../escaped": b"x"}), "outside its directory"),
        (build_zip(DEER | {"..\\escaped": b"x"}), "outside its directory"),
    ],
    ids=["absent", "page", "short", "corrupt", "parent", "backslash"],
)
def test_invalid_archive_writes_nothing_and_others_are_downloaded(
    server, tmp_path, archive, message
):
    del server.archives["Deer"]
    if archive:
        server.archives["Deer"] = archive
    result = server.fetch("Deer", "Skiing")
    assert result.code == 1
    assert message in result.text
    assert read_files(server.out) == SKIING
    assert len(read_files(tmp_path)) == len(SKIING)


def test_truncated_download_writes_nothing_and_a_retry_succeeds(server):
    server.cut.add("Deer")
    assert (server.fetch("Deer").code, list(server.out.iterdir())) == (1, [])
    server.cut.clear()
    assert (server.fetch("Deer").code, read_files(server.out)) == (0, DEER)


def test_interrupt_during_extraction_writes_nothing(server, monkeypatch):
    def extract_some(archive, directory):
        archive.extract(archive.namelist()[0], directory)
        raise KeyboardInterrupt

    monkeypatch.setattr(zipfile.ZipFile, "extractall", extract_some)
    assert (server.fetch("Deer").code, list(server.out.iterdir())) == (130, [])


@pytest.mark.parametrize("limit", ["MAX_ARCHIVE_BYTES", "MAX_ARCHIVE_FILES"])
def test_archive_limits_are_enforced(server, monkeypatch, limit):
    monkeypatch.setattr(download, limit, 50)
    assert "limit" in server.fetch("Deer").text
    assert read_files(server.out) == {}


def test_incomplete_directory_is_completed_without_replacing_files(server):
    server.fetch("Deer")
    custom = {"Deer/notes.txt": b"mine", "Deer/groundtruth_rect.txt": b"5,6,7,8\n" * 71}
    for name, content in custom.items():
        (server.out / name).write_bytes(content)
    (server.out / "Deer/img/0005.jpg").unlink()
    assert (server.fetch("Deer").code, read_files(server.out)) == (0, DEER | custom)
    assert (server.fetch("Deer", "--force").code, read_files(server.out)) == (0, custom | DEER)


def test_custom_sequence_with_an_otb_name_is_not_modified(server, make_sequence):
    make_sequence(server.out / "Deer")
    before = read_files(server.out)
    assert (server.fetch("Deer").code, read_files(server.out)) == (1, before)


def test_unknown_name_raises_before_any_request(server):
    assert (server.fetch("Deer", "../x").code, server.requested) == (1, [])
