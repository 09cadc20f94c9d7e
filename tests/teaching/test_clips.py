import http.server
import shutil
import threading
from functools import partial
from pathlib import Path

import pytest

from tgmcf import InputError
from tgmcf.teaching import choose_clip, load_clip, scoring
from tgmcf.teaching.chooser import CHOICE_FILE, Chooser
from tgmcf.teaching.clips import list_videos

BOX = (60, 80, 40, 40)
OTB = {"groundtruth_rect.txt": "61,81,40,40"}


@pytest.fixture(autouse=True)
def unset_data_directory(monkeypatch):
    monkeypatch.delenv("TGMCF_DATA", raising=False)


@pytest.mark.parametrize("row", ["60,80,40,40", "60,80,99,80,99,119,60,119", "m60,80,40,40,0,1600"])
def test_vot_regions_give_the_same_box(row, save_sequence):
    if row.startswith("m"):
        pytest.importorskip("vot")
    save_sequence("data/vot/walk", "color", {"groundtruth.txt": row})
    assert list_videos("data") == ["vot/walk"]
    assert load_clip("walk").box == load_clip("vot/walk").box == BOX


@pytest.mark.parametrize("video", ["Walk", "walk", "data/otb/Walk", ' "data/otb/Walk" '])
def test_an_otb_sequence_is_found_by_name_or_path(video, save_sequence):
    save_sequence("data/otb/Walk", "img", OTB)
    clip = load_clip(video, frames=20)
    assert (clip.name, clip.box, len(clip)) == ("Walk", BOX, 20)


def test_large_frames_are_downscaled_with_their_box(save_sequence):
    clip = load_clip(save_sequence("große Bilder", scale=6), box=(360, 480, 240, 240))
    assert (clip.size, clip.box) == ((960, 720), (180, 240, 120, 120))


def test_invalid_arguments_raise_input_error(save_sequence):
    short = save_sequence("short", frame_count=5)
    for arguments, message in [
        ({"video": "nothing"}, "no video or sequence nothing"),
        ({"video": short}, "Draw a box"),
        ({"video": short, "box": BOX}, "has 5 frames"),
        ({"box": (5000, 0, 10, 10)}, "outside"),
        ({"frames": 10**6}, "frames must be"),
    ]:
        with pytest.raises(InputError, match=message):
            load_clip(**arguments)


def test_unannotated_video_requires_a_box_and_the_choice_persists(save_sequence):
    chooser = Chooser()
    chooser.video.value = str(save_sequence("mine"))
    chooser.save_button.click()
    assert "Drag a box" in chooser.status.value
    assert not CHOICE_FILE.exists()

    chooser.box.value = BOX
    chooser.save_button.click()
    later = Chooser()
    assert (later.clip.name, later.clip.box, later.box.value) == ("mine", BOX, BOX)

    later.video.value = ""
    later.save_button.click()
    assert Chooser().clip.box == load_clip().box


def test_changing_the_data_directory_loads_the_annotated_box(save_sequence):
    save_sequence("elsewhere/Walk", "img", OTB)
    chooser = Chooser()
    chooser.video.value = "Walk"
    assert not any(chooser.box.value)
    chooser.save_button.click()
    assert "no video" in chooser.status.value
    assert not CHOICE_FILE.exists()
    chooser.data_directory.value = "elsewhere"
    chooser.save_button.click()
    assert Chooser().clip.box == BOX


@pytest.mark.parametrize(
    "content", ["{", "[]", '{"format": 2}', '{"video": "gone"}', '{"box": 3}', '{"frames": "x"}']
)
def test_invalid_choice_file_is_reported_and_preserved(content, capsys):
    CHOICE_FILE.write_text(content)
    assert "bundled" in choose_clip().name
    assert "clip did not load" in capsys.readouterr().out
    assert CHOICE_FILE.read_text() == content


def test_the_download_button_fetches_a_sequence(save_sequence, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    save_sequence("site/Deer", "img", OTB, frame_count=71)
    shutil.make_archive("site/Deer", "zip", "site", "Deer")
    handler = partial(http.server.SimpleHTTPRequestHandler, directory=Path("site").resolve())
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        chooser = Chooser(f"http://127.0.0.1:{server.server_port}")
        messages = []
        for name in ("", "OTB-100", "Coke", "deer"):
            chooser.video.value = name
            chooser.download_button.click()
            messages.append(chooser.status.value)
        server.shutdown()
    for message, part in zip(messages, ("Type", "one sequence", "404", "keep this"), strict=True):
        assert part in message
    chooser.save_button.click()
    assert Chooser().clip.name == "Deer"


def test_ground_truth_is_otb_where_present_and_its_source_is_printed(save_sequence, capsys):
    clip = load_clip()
    assert len(scoring.load_benchmark_targets(clip)) == 4
    assert "synthetic clips" in capsys.readouterr().out
    save_sequence("data/Walk", "img", OTB)
    assert [target.name for target in scoring.load_benchmark_targets(clip)] == ["Walk"]
    assert "your OTB sequences Walk" in capsys.readouterr().out
    ((real_clip, ground_truth),) = scoring.load_real_clips(clip)
    assert (real_clip.name, ground_truth.shape, tuple(ground_truth[0])) == ("Walk", (24, 4), BOX)
