"""The server, driven by the toolkit's own TraX client."""

import os
import shlex
import subprocess
import sys

import numpy as np
import pytest
from vot.dataset import load_sequence
from vot.region import Mask, Polygon, Rectangle
from vot.tracker import ObjectStatus, Tracker, TrackerException

import tgmcf
from tgmcf.io.images import list_images, read_image
from tgmcf.presets import PRESETS
from vot_integration.regions import get_polygon_box
from vot_integration.toolkit.runtimes import SingleObjectRuntime

SERVER = ["-m", "vot_integration.server"]
NOISY_SERVER = """
import os, tgmcf, vot_integration.server as server
os.write(1, b"no newline")
tracker_class = type(tgmcf.create("tgmcf"))
def add_output(method):
    def call(*arguments):
        print("\\u2588 50%", end="", flush=True)
        os.write(2, "@@TRAX:quit \\u00fc".encode())
        return method(*arguments)
    return call
tracker_class.update = add_output(tracker_class.update)
tracker_class.warm_up = add_output(tracker_class.warm_up)
server.main()
"""


def start_server(*arguments, **entry):
    command = shlex.join([sys.executable, *arguments])
    return SingleObjectRuntime(Tracker("ours", ".", command, "trax", **entry).runtime())


def get_box(status):
    return status.region.x, status.region.y, status.region.width, status.region.height


def track_with_server(runtime, directory, region):
    sequence = load_sequence(str(directory))
    replies = [runtime.initialize(sequence.frame(0), ObjectStatus(region, {}))]
    replies += [runtime.update(sequence.frame(index)) for index in range(1, len(sequence))]
    return np.array(
        [(*get_box(status), float(status.properties["confidence"])) for status, _ in replies]
    )


def track_with_api(directory, box, name="tgmcf", **overrides):
    tracker = tgmcf.create(name, **overrides)
    first, *rest = map(read_image, list_images(directory))
    estimates = [tracker.init(first, box), *map(tracker.update, rest)]
    return np.array([(*estimate.box, estimate.confidence) for estimate in estimates])


@pytest.mark.parametrize("name", PRESETS)
def test_server_matches_api_for_every_region_type(source, name):
    overrides = {"padding": 1.2} if name == "tgmcf" else {}
    rotated = [(104.13, 88.2), (142.7, 94.01), (136.13, 131.9), (97.56, 126.09)]
    starts = [
        ("glide", Polygon(rotated), get_polygon_box(rotated)),
        ("jump", Rectangle(10.25, 10, 24, 24), (10.25, 10, 24, 24)),
        ("glide", Mask(np.ones((40, 36), np.uint8), (100, 90)), (100, 90, 36, 40)),
    ]
    options = [f"--set={key}={value}" for key, value in overrides.items()]
    with start_server(*SERVER, "--tracker", name, *options) as runtime:
        for sequence, region, box in starts:
            np.testing.assert_allclose(
                track_with_server(runtime, source / sequence, region),
                track_with_api(source / sequence, box, name, **overrides),
                atol=1e-4,
                rtol=0,
            )


def test_protocol_tolerates_tracker_output_and_non_ascii_paths(source):
    directory = (source / "glide").rename(source / 'ü "β" \\ 目标')
    with start_server("-c", NOISY_SERVER) as runtime:
        boxes = track_with_server(runtime, directory, Rectangle(100, 90, 40, 40))
    np.testing.assert_allclose(
        boxes, track_with_api(directory, (100, 90, 40, 40)), atol=1e-4, rtol=0
    )


def test_initial_mask_may_exceed_pipe_capacity(source):
    stripes = np.indices((220, 301)).sum(axis=0).astype(np.uint8) % 2
    with start_server(*SERVER) as runtime:
        replies = track_with_server(runtime, source / "glide", Mask(stripes, (5, 6)))
    assert replies[0, :4].tolist() == [5, 6, 301, 220]


def test_server_exits_on_stdin_eof():
    result = subprocess.run([sys.executable, *SERVER], input=b"", capture_output=True, timeout=120)
    assert result.returncode == 0 and b"@@TRAX:hello" in result.stdout


def test_out_of_view_initialization_does_not_abort_session(source):
    with start_server(*SERVER) as runtime:
        for region in (Rectangle(900, 900, 10, 10), Rectangle(5, 5, 0, 0)):
            replies = track_with_server(runtime, source / "glide", region)
            assert np.isfinite(replies).all() and not replies[:, 4].any()
        replies = track_with_server(runtime, source / "glide", Rectangle(100, 90, 40, 40))
    assert replies[-1, :2] == pytest.approx((138, 109), abs=3)


def test_corrupt_frame_error_has_file_name(source):
    directory = (source / "glide").rename(source / "glüde")
    frame = directory / "00000007.jpg"
    frame.write_bytes(frame.read_bytes()[:300])
    with pytest.raises(TrackerException, match=r"00000007\.jpg"), start_server(*SERVER) as runtime:
        track_with_server(runtime, directory, Rectangle(100, 90, 40, 40))


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
def test_server_prints_usage_on_terminal():
    terminal, device = os.openpty()
    result = subprocess.run(
        [sys.executable, *SERVER], stdin=device, capture_output=True, text=True, timeout=60
    )
    os.close(terminal)
    os.close(device)
    assert result.returncode != 0
    assert "VOT toolkit starts it" in result.stderr
    assert "@@TRAX" not in result.stdout
