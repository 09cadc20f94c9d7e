"""The annotator's back end: incremental tracking, saving, and the HTTP server's access control."""

import json
import threading
from contextlib import closing
from http.client import HTTPConnection
from pathlib import Path

import cv2
import numpy as np
import pytest

from tgmcf.adapters.specification import build_spec
from tgmcf.annotation.api import track_keyframes
from tgmcf.annotation.segments import TrackingPass
from tgmcf.annotation.server import AnnotationServer
from tgmcf.annotation.session import AnnotationSession

KEYFRAME_PATH = Path("walk-keyframes.csv")


@pytest.fixture
def open_session(clip_directory, request):
    def open_session(boxes_path=None, tracker="tgmcf-plus"):
        session = AnnotationSession(clip_directory, boxes_path, build_spec(tracker, {}))
        request.addfinalizer(session.close)
        return session

    return open_session


def apply_edit(session, action, index=0, target=0, wait=True, **fields):
    edit = {"action": action, "index": index, "target": target, **fields}
    response, _ = session.handle_request({"index": index, "edit": edit})
    assert not wait or session.scheduler.wait_until_idle(600)  # Includes the first compilation.
    return response


@pytest.fixture
def tracked_frames(monkeypatch):
    indices, track_frame = [], TrackingPass.track_frame

    def record_frame(self, *arguments):
        indices.append(self.next_index)
        track_frame(self, *arguments)

    monkeypatch.setattr(TrackingPass, "track_frame", record_frame)
    return indices


def test_edit_tracks_only_between_its_neighbors(open_session, clip, tracked_frames):
    session = open_session()
    for index, target in ((0, None), (10, 0), (20, 0)):
        apply_edit(session, "setBox", index, target, box=clip.boxes[index])
    tracked_frames.clear()
    apply_edit(session, "setBox", 14, box=clip.boxes[14])
    assert sorted(tracked_frames) == sorted([*range(10, 21), 14])
    tracked_frames.clear()
    apply_edit(session, "undo")
    assert not tracked_frames


@pytest.mark.parametrize("is_custom", [False, True])
def test_any_edit_sequence_gives_the_batch_result(
    open_session, clip, shared_state_tracker, is_custom
):
    tracker = shared_state_tracker if is_custom else "tgmcf-plus"
    session, rng = open_session(tracker=tracker), np.random.default_rng(0)
    apply_edit(session, "setBox", 9, None, wait=False, box=clip.boxes[9])
    apply_edit(session, "setBox", 15, None, wait=False, box=(200, 30, 50, 60))
    actions = ["setBox"] * 3 + ["setAbsent", "deleteKeyframe", "undo", "redo"]
    for step, action in enumerate(rng.choice(actions, 25)):
        index = int(rng.integers(30))
        apply_edit(session, str(action), index, wait=step % 5 == 4, box=clip.boxes[index])
    assert len(session.document.targets[0].keyframes) > 3
    for target, annotation in session.document.targets.items():
        expected = track_keyframes(clip.frames, annotation.keyframes, tracker)
        rows = session.scheduler.tracks[target].rows
        start = int(np.isnan(rows[:, 0]).sum())
        np.testing.assert_array_equal(rows[start:, :4], [each.box for each in expected[start:]])


def test_frames_are_served_with_progress_while_tracking_is_blocked(open_session, clip, monkeypatch):
    release, track_frame = threading.Event(), TrackingPass.track_frame
    monkeypatch.setattr(TrackingPass, "track_frame", lambda *a: release.wait() and track_frame(*a))
    session = open_session()
    try:
        apply_edit(session, "setBox", 0, None, wait=False, box=clip.boxes[0])
        response, jpeg = session.handle_request({"index": 25, "needsImage": True})
    finally:
        release.set()
    assert response["remainingCount"] == 30 and response["targets"][0]["box"] is None
    image = cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR)
    assert np.argmin([cv2.absdiff(image, frame).mean() for frame in clip.frames]) == 25


def test_overlapping_targets_are_listed_for_review(open_session, clip):
    session = open_session()
    for _ in range(2):
        apply_edit(session, "setBox", 0, None, box=clip.boxes[0])
    [interval] = session.handle_request({"index": 0})[0]["timeline"]["review"]
    assert interval["description"] == "frames 0 to 29: targets 0 and 1 overlapped"


def test_edit_by_another_program_is_not_overwritten(open_session, clip):
    first, second = open_session(), open_session()
    apply_edit(first, "setBox", 0, None, box=clip.boxes[0])
    assert "reloaded" in apply_edit(second, "setBox", 5, None, box=(9, 9, 30, 30))["error"]
    apply_edit(second, "setBox", 5, None, box=(9, 9, 30, 30))
    assert KEYFRAME_PATH.read_text().splitlines()[1:] == ["0,0,60,80,40,40,", "5,1,9,9,30,30,"]


@pytest.mark.parametrize(
    "text", ["1,1,61,81,40,40,1,1,1\n", "frame,x,y,width,height,note\n0,60,80,40,40,keep me\n"]
)
def test_imported_file_is_kept_and_edits_survive_a_restart(open_session, text):
    Path("import.txt").write_text(text)
    apply_edit(open_session(Path("import.txt")), "setAbsent", 9)
    assert Path("import.txt").read_text() == text
    document = open_session(Path("import.txt")).document
    assert document.path.name == "import-keyframes.csv"
    assert document.targets[0].keyframes == {0: (60, 80, 40, 40), 9: None}


@pytest.mark.parametrize(
    ("action", "fields"),
    [
        ("setBox", {"box": [1, 2, 0, 4]}),
        ("setBox", {"box": "1234"}),
        ("setAbsent", {}),
        ("setLabel", {"label": "=1+1"}),
        ("setLabel", {"label": "x", "target": 9}),
        ("unknown", {}),
    ],
)
def test_invalid_edit_changes_nothing(open_session, clip, action, fields):
    session = open_session()
    apply_edit(session, "setBox", 0, None, box=clip.boxes[0])
    saved = KEYFRAME_PATH.read_bytes()
    assert "not saved" in apply_edit(session, action, **fields)["error"]
    assert KEYFRAME_PATH.read_bytes() == saved and len(session.document.undo_stack) == 1


def test_corrupt_frame_is_reported_and_editing_continues(open_session, clip, clip_directory):
    (clip_directory / "0020.png").write_bytes(b"corrupt")
    session = open_session()
    apply_edit(session, "setBox", 0, None, box=clip.boxes[0])
    assert "0020.png" in session.handle_request({"index": 0})[0]["trackingError"]
    apply_edit(session, "setAbsent", 15)
    assert session.handle_request({"index": 0})[0]["trackingError"] == ""


def test_server_listens_on_loopback_and_requires_its_token(open_session, clip, request):
    server = AnnotationServer(open_session())
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    request.addfinalizer(server.server_close)
    request.addfinalizer(server.shutdown)
    assert server.socket.getsockname()[0] == "127.0.0.1"

    def send_request(method, path, body=None, token=None):
        with closing(HTTPConnection("127.0.0.1", server.server_port)) as connection:
            headers = {"Authorization": f"Bearer {token}"} if token else {}
            connection.request(method, path, body, headers)
            response = connection.getresponse()
            return response.status, response.read()

    edit = json.dumps({"index": 0, "edit": {"action": "setBox", "index": 0, "box": clip.boxes[0]}})
    for token in (None, server.token[:-1]):
        assert send_request("POST", "/request", edit, token)[0] == 403
    assert not KEYFRAME_PATH.exists()
    assert send_request("GET", "/walk/0001.png")[0] == 404
    assert not any(server.token.encode() in send_request("GET", p)[1] for p in server.assets)
    assert send_request("POST", "/request", "[1]", server.token)[0] == 400
    assert send_request("POST", "/request", edit, server.token)[0] == 200
    assert KEYFRAME_PATH.exists()
