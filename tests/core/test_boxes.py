import dataclasses

import numpy as np
import pydantic
import pytest

import tgmcf
from tgmcf.presets import apply_overrides, find_inactive_settings
from tgmcf.settings import flatten_settings
from tgmcf.synthetic import generate_frames, generate_texture

SCHEMAS = pydantic.TypeAdapter(tgmcf.Settings).json_schema()["properties"]
for group, parameters in vars(tgmcf.Settings()).items():
    if dataclasses.is_dataclass(parameters):
        members = pydantic.TypeAdapter(type(parameters)).json_schema()["properties"]
        SCHEMAS |= {f"{group}.{key}": schema for key, schema in members.items()}
        del SCHEMAS[group]
FRAME = generate_texture(320, 240, 8, 0, (120, 120, 120))


def assert_valid_track(track):
    assert np.isfinite(track).all()
    assert (track[:, 2:4] > 0).all()
    assert ((track[:, 4] >= 0) & (track[:, 4] <= 1)).all()


@pytest.mark.parametrize(
    ("box", "message"),
    [
        ((10, 10, 0, 20), r"\(10, 10, 0, 20\) has no area"),
        ((10, 10, 20, -5), "not two corners"),
        ((10, float("nan"), 20, 20), r"\(10, nan, 20, 20\) contains NaN"),
        ((320, 10, 20, 20), "entirely outside the 320×240"),
        ((-20, 10, 20, 20), "entirely outside"),
        ((0, 0, 1e6, 20), "over 10 times"),
        ((1, 2, 3), "four numbers"),
        ("1234", "four numbers"),
        (None, "four numbers"),
    ],
)
def test_invalid_box_raises_an_error_with_its_cause(box, message):
    with pytest.raises(ValueError, match=message):
        tgmcf.create("tgmcf").init(FRAME, box)


@pytest.mark.parametrize(
    "box",
    [
        (50, 50, 2, 2),
        (50, 50, 0.3, 0.3),
        (50, 50, 1, 100),
        (5, 5, 300, 4),
        (0, 0, 320, 240),
        (-30, 215, 40, 40),
    ],
)
def test_any_valid_box_is_stable_on_a_static_image(name, run_tracker, box):
    track = run_tracker(name, [FRAME] * 8, box)
    assert_valid_track(track)
    centers = track[:, :2] + track[:, 2:4] / 2
    assert abs(centers - centers[0]).max() < 1 + 0.05 * max(box[2:])


@pytest.mark.parametrize("level", [0, 128, 255])
def test_blank_frames_are_reported_lost(name, run_tracker, level):
    blank = np.full((720, 1280, 3), level, np.uint8)
    for frames in ([blank] * 6, [generate_texture(1280, 720, 8, 0, (120, 120, 120))] + [blank] * 5):
        for box in ((5, 5, 500, 10), (300, 300, 40, 40)):
            track = run_tracker(name, frames, box)
            assert_valid_track(track)
            assert track[1:, 5].all()


@pytest.mark.parametrize("velocity", [(5, 0), (-5, 0), (0, 5), (0, -5)])
def test_target_that_exits_the_frame_is_reported_lost(name, run_tracker, velocity):
    boxes = [(140 + velocity[0] * i, 100 + velocity[1] * i, 40, 40) for i in range(86)]
    track = run_tracker(name, generate_frames(boxes), boxes[0])
    assert_valid_track(track)
    assert not track[:15, 5].any()
    # Only tgmcf-plus stops learning, so the others eventually adapt to the background.
    assert track[40:, 5].all() if name == "tgmcf-plus" else track[15:45, 5].any()


def draw_random_settings(name, rng):
    """Leave each setting at its default or set it to an extreme, within a bound on cost."""
    cost_limits = {"max_nodes": 9, "frames_per_node": 3, "window_cells": 64}
    component_choices = {"filter": ["kernel", "constrained"], "features": ["hog", "reduced"]}
    chosen = {}
    for key, schema in SCHEMAS.items():
        maximum = cost_limits.get(key, schema.get("maximum", True))
        extremes = schema.get("enum", (schema.get("minimum", False), maximum))
        options = component_choices.get(key, extremes)
        if rng.random() < (0.1 if "." in key else 0.3) and schema.get("type") != "array":
            chosen[key] = options[rng.integers(len(options))]
    if chosen.get("window_cells", 0) == 0:
        is_reference_window = rng.random() >= 0.6
        chosen |= (
            {"filter": "kernel", "size": "fixed"} if is_reference_window else {"window_cells": 8}
        )
    settings = apply_overrides(name, chosen)
    inactive = find_inactive_settings(settings)
    return {key: value for key, value in flatten_settings(settings).items() if key not in inactive}


@pytest.mark.parametrize("seed", range(60))
def test_random_frames_boxes_and_settings_give_valid_tracks(name, run_tracker, presets, seed):
    rng = np.random.default_rng(seed)
    size = np.exp(rng.uniform(0, 5.3, 2)).astype(int)
    sides = np.exp(rng.uniform(-2, np.log(1.5 * size)))
    box = (*rng.uniform(0.01 - sides, size - 0.01), *sides)
    frames = [
        generate_texture(*size.tolist(), 5, seed + i // 3, (120, 120, 120)) for i in range(12)
    ]
    settings = draw_random_settings(name, rng)
    if settings["matcher"] and "tgmcf-net" not in presets:
        pytest.skip("needs the extra net, and TGMCF_MODELS")
    assert_valid_track(run_tracker(name, frames, box, **settings))
