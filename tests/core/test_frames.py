from contextlib import nullcontext

import cv2
import numpy as np
import pytest

import tgmcf
from tgmcf.evaluation.metrics import center_error
from tgmcf.intensity import IntensityMapping
from tgmcf.patches import extract_patch
from tgmcf.synthetic import generate_frames
from tgmcf.window import Pose, Window


def make_read_only(frame):
    frame = frame.copy()
    frame.flags.writeable = False
    return frame


EQUIVALENT_FORMATS = {
    "bgra": lambda frame: cv2.cvtColor(frame, cv2.COLOR_BGR2BGRA),
    "uint16": lambda frame: frame * np.uint16(257),
    "uint16 holding 8 bits": lambda frame: frame.astype(np.uint16),
    "float32": lambda frame: frame / np.float32(255),
    "float64": lambda frame: frame / 255,
    "float to 255": lambda frame: frame.astype(np.float32),
    "reversed channels": lambda frame: frame[..., ::-1].copy()[..., ::-1],
    "upside down in memory": lambda frame: frame[::-1].copy()[::-1],
    "mirrored in memory": lambda frame: frame[:, ::-1].copy()[:, ::-1],
    "fortran": np.asfortranarray,
    "slice of bgra": lambda frame: cv2.cvtColor(frame, cv2.COLOR_BGR2BGRA)[..., :3],
    "read-only": make_read_only,
}


@pytest.mark.parametrize("pixel_format", EQUIVALENT_FORMATS)
@pytest.mark.parametrize("side", [40, 150])
def test_equivalent_pixel_formats_give_identical_tracks(name, run_tracker, pixel_format, side):
    boxes = [(60 + 2.5 * i, 40 + i, side, side) for i in range(10)]
    frames = generate_frames(boxes)
    converted = [EQUIVALENT_FORMATS[pixel_format](frame) for frame in frames]
    np.testing.assert_array_equal(
        run_tracker(name, converted, boxes[0]), run_tracker(name, frames, boxes[0])
    )
    assert all(
        map(
            np.array_equal,
            converted,
            map(EQUIVALENT_FORMATS[pixel_format], generate_frames(boxes)),
            strict=False,
        )
    )


def test_grayscale_frames_need_no_settings(name, run_tracker, curved_path_sequence):
    frames, boxes = curved_path_sequence
    gray = [cv2.cvtColor(frame, cv2.COLOR_BGR2GRAY) for frame in frames]
    track = run_tracker(name, gray, boxes[0])
    assert center_error(track[:, :4], boxes).max() < 4
    for shaped in ([g[..., None] for g in gray], [np.dstack([g] * 3) for g in gray]):
        np.testing.assert_array_equal(run_tracker(name, shaped, boxes[0]), track)


@pytest.mark.parametrize(
    "thermal",
    [
        lambda gray, i: gray + np.uint16(7000),
        lambda gray, i: gray // 8 + np.uint16(30000),
        lambda gray, i: gray + np.uint16(7000 + 12 * i),
        lambda gray, i: gray / 50 - 20.0,
    ],
    ids=["7000 to 7255", "32 levels", "drifting", "degrees below zero"],
)
def test_narrow_range_is_tracked(name, run_tracker, curved_path_sequence, thermal):
    frames, boxes = curved_path_sequence
    frames = [thermal(cv2.cvtColor(frame, cv2.COLOR_BGR2GRAY), i) for i, frame in enumerate(frames)]
    assert center_error(run_tracker(name, frames, boxes[0])[:, :4], boxes).max() < 4


@pytest.mark.parametrize("drift", [0, -12])
@pytest.mark.parametrize(
    ("region", "value"),
    [(np.s_[112, 92], 65535), (np.s_[112, 92], 0), (np.s_[200:230, 240:300], 65535)],
    ids=["hot pixel", "dead pixel", "hot object"],
)
def test_outliers_do_not_flatten_a_narrow_range(
    run_tracker, curved_path_sequence, region, value, drift
):
    frames, boxes = curved_path_sequence
    frames = [frame[..., 1] + np.uint16(30000 + drift * i) for i, frame in enumerate(frames)]
    for frame in frames:
        frame[region] = value
    track = run_tracker("tgmcf-plus", frames, boxes[0])
    assert center_error(track[:, :4], boxes).max() < 4 and not track[:, 5].any()


@pytest.mark.parametrize("center", [(50.0, 40.0), (0.0, 0.0), (99.0, 75.0), (-61.0, 353.0)])
def test_patch_equals_the_frame_with_replicated_borders(center):
    frame = np.random.default_rng(0).integers(0, 256, (80, 100, 3), np.uint8)
    patch = extract_patch(frame, IntensityMapping(), Window(6, 8, 2, 2), Pose(*center, 8, 8))
    rows = np.clip(np.arange(-12, 12) + int(center[1]), 0, 79)
    columns = np.clip(np.arange(-16, 16) + int(center[0]), 0, 99)
    np.testing.assert_array_equal(patch, frame[rows][:, columns])


@pytest.mark.parametrize("size", [5.0, 13.7, 16.0, 29.0, 50.0])
def test_patch_of_a_ramp_is_the_ramp_at_any_scale(size):
    y, x = np.mgrid[:250, :250].astype(np.uint8)
    patch = extract_patch(
        np.dstack([x, y, x]), IntensityMapping(), Window(8, 8, 2, 2), Pose(120.3, 130.6, size, size)
    )
    offsets = (np.arange(32) - 15.5) * size / 8 - 0.5
    np.testing.assert_allclose(patch[5, :, 0], 120.3 + offsets, atol=0.6)
    np.testing.assert_allclose(patch[:, 5, 1], 130.6 + offsets, atol=0.6)


VALID_FRAME = np.zeros((240, 320, 3), np.uint8)


@pytest.mark.parametrize(
    ("frame", "message"),
    [
        (None, "None"),
        ((True, VALID_FRAME), r"\(ok, frame\)"),
        ((False, None), r"\(ok, frame\)"),
        ("0001.jpg", "not a str"),
        (VALID_FRAME.transpose(2, 0, 1), r"\(3, 240, 320\)"),
        (VALID_FRAME[None], r"\(1, 240, 320, 3\)"),
        (VALID_FRAME[:0], r"\(0, 320, 3\)"),
        (VALID_FRAME.astype(np.int64), "int64"),
        (np.zeros((2, 40000), np.uint8), "limit"),
    ],
)
def test_invalid_frame_raises_an_error_with_its_cause(frame, message):
    tracker = tgmcf.create("tgmcf")
    with pytest.raises(tgmcf.InputError, match=message):
        tracker.init(frame, (0, 0, 20, 20))
    tracker.init(VALID_FRAME, (0, 0, 20, 20))
    with pytest.raises(tgmcf.InputError, match=message):
        tracker.update(frame)


def test_rejected_frame_leaves_the_track_unchanged(name, run_tracker, curved_path_sequence):
    frames, boxes = [frame / 255 for frame in curved_path_sequence[0]], curved_path_sequence[1]
    frame_with_nan = frames[1].copy()
    frame_with_nan[110:125, 90:105] = np.nan
    invalid_frames = {
        "NaN": frame_with_nan,
        "320×240 to 160×120": frames[1][::2, ::2],
        "float64 to uint8": VALID_FRAME,
    }
    tracker = tgmcf.create(name)
    tracker.init(frames[0], boxes[0])
    for message, frame in invalid_frames.items():
        with pytest.raises(tgmcf.InputError, match=message):
            tracker.update(frame)
    actual = [tracker.update(frame).box for frame in frames[1:]]
    np.testing.assert_array_equal(actual, run_tracker(name, frames, boxes[0])[1:, :4])


def test_nan_outside_the_window_is_ignored(name, run_tracker, curved_path_sequence):
    frames, boxes = [frame / 255 for frame in curved_path_sequence[0][:8]], curved_path_sequence[1]
    expected = run_tracker(name, frames, boxes[0])
    for frame in frames:
        frame[:, 280:] = np.nan
    np.testing.assert_array_equal(run_tracker(name, frames, boxes[0]), expected)


@pytest.mark.parametrize("dtype", ["uint16", "float32", "float64"])
def test_levels_are_rounded_to_the_nearest_and_clipped(dtype):
    pixels = np.random.default_rng(0).integers(0, 1200, (20, 70, 3)).astype(dtype)[:, 3:60]
    actual = np.empty(pixels.shape, np.uint8)
    assert IntensityMapping(0.25, -20.1).convert_pixels(pixels, actual)
    np.testing.assert_array_equal(actual, np.rint(0.25 * pixels - 20.1).clip(0, 255))


@pytest.mark.parametrize("value", [np.nan, np.inf, -np.inf, 1e300])
@pytest.mark.parametrize("channel", range(4))
def test_only_a_non_finite_color_channel_is_rejected(value, channel):
    frame = np.ones((40, 40, 4))
    frame[20, 20, channel] = value
    is_rejected = channel < 3 and not np.isfinite(value)
    with pytest.raises(tgmcf.InputError, match="NaN") if is_rejected else nullcontext():
        assert (
            extract_patch(frame, IntensityMapping(), Window(6, 6, 2, 2), Pose(20, 20, 8, 8)).min()
            == 1
        )


def test_drift_compensation_ignores_a_hot_pixel():
    patch = np.random.default_rng(0).integers(0, 56, (64, 64, 3), np.uint8)
    patch[:20], patch[32, 32] = 0, 255
    assert IntensityMapping().compensate_drift(patch).offset == pytest.approx(100, abs=2)
