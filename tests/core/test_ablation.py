"""Sequences that are tracked only if one particular component works."""

import numpy as np
import pytest

import tgmcf
from tgmcf.evaluation.metrics import center_error
from tgmcf.synthetic import generate_texture

parametrize_seed = pytest.mark.parametrize("seed", range(3))
INITIAL_BOX = (140, 100, 40, 40)


def make_textures(seed, count=2):
    return [generate_texture(40, 40, 6, 10 * seed + k, (120, 120, 120)) for k in range(count)]


def blend_images(one, other, fraction):
    return ((1 - fraction) * one + fraction * other).astype(np.uint8)


def draw_frame(*sprites):
    """Each sprite is an image and its x offset from `INITIAL_BOX`."""
    frame = np.full((240, 320, 3), 120, np.uint8)
    for image, dx in sprites:
        frame[100:140, 140 + dx : 180 + dx] = image
    return frame


def get_last_view(frames, name, **settings):
    tracker = tgmcf.create(name, **settings)
    tracker.init(frames[0], INITIAL_BOX)
    for frame in frames[1:]:
        tracker.update(frame)
    return tracker.inspect()


@parametrize_seed
def test_updated_model_prefers_the_current_appearance(name, seed):
    old, new = make_textures(seed)
    frames = [draw_frame((blend_images(old, new, min(k / 80, 1)), 0)) for k in range(200)]
    # Both copies are outside the motion gate, which would hold the box between them.
    view = get_last_view([*frames, draw_frame((old, -21), (new, 21))], name, recovery=False)
    assert view.estimate.box.x == pytest.approx(161, abs=6)


@parametrize_seed
def test_recurring_appearance_branches_from_its_original_nodes(seed):
    target, other = make_textures(seed)
    frames = (
        [draw_frame((target, 0))] * 5
        + [draw_frame((other, 0))] * 12
        + [draw_frame((target, 0))] * 5
    )
    view = get_last_view(frames, "tgmcf", threshold=0, learning_rate=0.3, motion_prior=10)
    assert view.nodes[-1].frames == (17, 18, 19, 20)
    assert view.nodes[-1].parent_id in (0, 1)
    # Its model descends from that parent too: one frameset could not undo the other appearance.
    slow = get_last_view(
        [*frames, frames[5]], "tgmcf", threshold=0, learning_rate=0.1, motion_prior=10
    )
    assert slow.peaks[-1] < 0.6 * slow.peaks[-2]


@parametrize_seed
def test_reliable_nodes_outweigh_a_drifted_majority(seed):
    target, other = make_textures(seed)[0], np.full((40, 40, 3), 120, np.uint8)
    other[::8] = other[1::8] = 255
    other[14:26, 14:26] = target[14:26, 14:26]  # Enough to keep the response centered.
    frames = [draw_frame((target, 0))] * 5 + [draw_frame((other, 0))] * 20
    frames.append(draw_frame((target, -20), (other, 20)))
    settings = {"threshold": 0, "learning_rate": 0.5, "padding": 3, "window_cells": 40}
    view = get_last_view(frames, "tgmcf", **settings)
    unweighted = view.responses.mean(axis=0)
    assert unweighted.flat[view.fused.argmax()] < 0.9 * unweighted.max()
    assert view.estimate.box.x == pytest.approx(120, abs=6)


@parametrize_seed
def test_color_model_tracks_a_target_with_random_texture(run_tracker, seed):
    boxes = np.array([(60 + 5 * k, 100, 40, 40) for k in range(30)])
    frames = [generate_texture(320, 240, 6, seed, (120, 120, 120)) for _ in boxes]
    for k, frame in enumerate(frames):
        frame[100:140, 60 + 5 * k : 100 + 5 * k, :2] //= 3

    def compute_error(weight):
        track = run_tracker("tgmcf", frames, boxes[0], colour_weight=weight, threshold=1)
        return center_error(track[-1, :4], boxes[-1])

    assert compute_error(3) < 8 and compute_error(0) > 40


@parametrize_seed
def test_motion_prior_prefers_a_near_match_to_a_better_distant_one(seed):
    target, other = make_textures(seed)
    frames = [
        draw_frame((target, 0)),
        draw_frame((blend_images(target, other, 0.5), 0), (target, 44)),
    ]
    biased, unbiased = (
        get_last_view(frames, "tgmcf-plus", association={"enabled": False}, **settings)
        for settings in ({}, {"motion_prior": 0})
    )
    assert biased.estimate.box.x == pytest.approx(140, abs=8)
    assert unbiased.estimate.box.x == pytest.approx(184, abs=8)
