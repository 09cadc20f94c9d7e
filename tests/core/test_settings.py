import dataclasses
import importlib.util
import json
from pathlib import Path

import numpy as np
import pytest

import tgmcf
from tgmcf.adapters.specification import build_spec, parse_tracker
from tgmcf.presets import build_settings
from tgmcf.settings import flatten_settings

DOCS = Path(__file__).parents[2] / "docs"


def test_defaults_are_the_paper_settings():
    settings = tgmcf.create("tgmcf").settings
    assert (settings.padding, settings.max_nodes, settings.frames_per_node) == (1.8, 7, 4)
    assert settings.threshold == 0.27


def test_settings_are_overridden_by_keyword_and_then_frozen():
    tracker = tgmcf.create("tgmcf", max_nodes=np.int64(5), padding=2)
    assert repr((tracker.settings.max_nodes, tracker.settings.padding)) == "(5, 2.0)"
    with pytest.raises(dataclasses.FrozenInstanceError):
        tracker.settings.max_nodes = 3


@pytest.mark.parametrize(
    ("name", "overrides", "message"),
    [
        ("csrt", {}, "no tracker 'csrt'"),
        ("tgmcf", {"max_node": 5}, "'max_node'. Did you mean max_nodes"),
        ("tgmcf", {"max_nodes": 0}, "greater than or equal to 1, not 0"),
        ("tgmcf", {"max_nodes": 2.5}, "integer, not 2.5"),
        ("tgmcf", {"max_nodes": True}, "not True"),
        ("tgmcf", {"padding": float("nan")}, "not nan"),
        ("tgmcf", {"ties": "best"}, "'oldest', 'edge' or 'newest'"),
        ("tgmcf", {"window_cells": 3}, "at least 8"),
        ("kcf", {"size": "free"}, "size=fixed"),
        ("tgmcf", {"filter": "mosse"}, "one of kernel, constrained"),
        ("tgmcf-plus", {"kernel_sigma": 0.3}, "kernel_sigma would do nothing.*filter=kernel"),
        ("tgmcf", {"parent_pull": 2}, "needs filter=constrained"),
        ("tgmcf-plus", {"features": "hog", "colour_channels": 2}, "needs features=reduced"),
        ("tgmcf-plus", {"siamese.size_rate": 0.6}, "siamese.size_rate .* needs matcher=true"),
        ("tgmcf", {"scale": {"gain": 1}}, "scale.gain would do nothing"),
        ("tgmcf-plus", {"scale.gian": 1}, "Did you mean scale.gain"),
        ("tgmcf-plus", {"scale": {"gain": -1}}, "scale.gain should be greater than or equal to 0"),
        ("tgmcf-plus", {"scale": 2}, "no setting 'scale'"),
        ("tgmcf", {"rotation": True}, "needs size=free"),
        ("kcf", {"keep_root": True}, "needs max_nodes above 1"),
    ],
)
def test_invalid_setting_raises_an_error_with_its_key(name, overrides, message):
    with pytest.raises(tgmcf.InputError, match=message):
        tgmcf.create(name, **overrides)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("padding", "name=value"),
        ("padding=1,5", "number, not .1, 5"),
        ("sub_cell=maybe", "boolean"),
    ],
)
def test_malformed_assignment_raises_an_error(text, message):
    with pytest.raises(tgmcf.InputError, match=message):
        parse_tracker("tgmcf", [text])


def test_every_syntax_sets_one_parameter_and_keeps_the_others():
    preset = tgmcf.PRESETS["tgmcf-net"]
    group = dataclasses.replace(preset.siamese, size_rate=0.6)
    expected = dataclasses.replace(preset, siamese=group)
    for overrides in (
        {"siamese.size_rate": 0.6},
        {"siamese": {"size_rate": 0.6}},
        {"siamese": group},
    ):
        assert build_settings("tgmcf-net", **overrides) == expected
    assert parse_tracker("tgmcf-net", ["siamese.size-rate=0.6"]).list_overrides() == [
        "siamese.size_rate=0.6"
    ]


def test_parameters_survive_a_command_line_and_json():
    spec = parse_tracker(
        "tgmcf-plus", ["constrained.admm_penalties=0.1,1", "static.min_static_frames=9"]
    )
    assert parse_tracker("tgmcf-plus", spec.list_overrides()) == spec
    assert json.loads(json.dumps(spec.settings)) == spec.settings
    assert spec.create(warm=False).settings.constrained.admm_penalties == (0.1, 1)


def test_settings_page_is_generated_from_the_current_code():
    spec = importlib.util.spec_from_file_location("generator", DOCS / "generate_settings.py")
    spec.loader.exec_module(generator := importlib.util.module_from_spec(spec))
    page = (DOCS / "settings.md").read_text("utf-8")
    assert page == generator.render_page()
    assert all(f"| `{key}` |" in page for key in flatten_settings(tgmcf.Settings()))


@pytest.mark.parametrize(
    ("name", "selection", "redundant"),
    [
        ("tgmcf-plus", {"size": "scale"}, {"rotation": False}),
        ("tgmcf-plus", {"size": "fixed"}, {"rotation": False}),
        ("tgmcf-plus", {"features": "hog"}, {"colour_channels": 0}),
        ("tgmcf-plus", {"filter": "kernel"}, {"parent_pull": 1}),
        ("kcf", {"filter": "constrained", "window_cells": 24}, {"blend_coefficients": False}),
    ],
)
def test_value_that_changes_nothing_is_accepted(name, selection, redundant):
    assert build_spec(name, selection | redundant) == build_spec(name, selection)
