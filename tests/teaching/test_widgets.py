import dataclasses
from collections import Counter
from itertools import combinations

import cv2
import numpy as np
import pytest

from tgmcf.teaching import (
    animations,
    figures,
    load_clip,
    record_run,
    synthetic_clips,
    templates,
    widgets,
)
from tgmcf.teaching.controls import Explorer, create_slider
from tgmcf.teaching.figures.failures import compute_roc
from tgmcf.teaching.plotting import GREEN, LIGHT_GRAY, RED, WHITE, YELLOW
from tgmcf.teaching.tree_animation import assign_rows


@pytest.fixture(scope="module")
def clip():
    return load_clip()


def get_texts(animation, frame):
    return [
        shape["text"] for shape in animation.frames[frame][-1].shapes if shape["kind"] == "text"
    ]


def get_boxes(animation, frame, color):
    shapes = (shape for display_list in animation.frames[frame] for shape in display_list.shapes)
    return [s["rect"] for s in shapes if s["kind"] == "box" and s["color"] == color]


@pytest.mark.parametrize("name", ["Shake", "Zoom"])
def test_synthetic_ground_truth_contains_the_target(clip, name):
    synthetic_clip, ground_truth = synthetic_clips.make_annotated_clips(clip)[name]

    def crop_target(frame):
        x, y, width, height = ground_truth[frame].round().astype(int)
        pixels = synthetic_clip.frames[frame][y : y + height, x : x + width]
        return cv2.resize(pixels, (15, 39), interpolation=cv2.INTER_AREA).ravel()

    assert abs(ground_truth[-1] - ground_truth[0]).max() > 10
    assert np.corrcoef(crop_target(0), crop_target(-1))[0, 1] > 0.95


@pytest.mark.parametrize("replay_parent", [True, False])
def test_frame_weights_reconstruct_the_nodes(clip, replay_parent):
    run = record_run(clip, learning_rate=0.1, replay_parent=replay_parent, blend_coefficients=False)
    view = run.views[50]
    for node, response in zip(view.voters, view.responses, strict=True):
        template = templates.compute_template(run, templates.compute_frame_weights(run, node.id))
        np.testing.assert_allclose(run.compute_response(template, 50), response, atol=0.01)


def test_fusing_all_nodes_gives_the_recorded_box_and_fusing_none_gives_no_box(clip):
    run = record_run(clip)
    count = run.settings.max_nodes
    animation = animations.animate_fusion(run, [True] * count)
    for frame in (1, run.lowest_peak_frame, 60):
        recomputed, recorded = (get_boxes(animation, frame, color) for color in (WHITE, YELLOW))
        np.testing.assert_allclose(recomputed, recorded, atol=0.05)
    assert get_boxes(animations.animate_fusion(run, [False] * count), 60, WHITE) == []


def test_newest_is_the_newest_while_the_tree_is_not_full(clip):
    run = record_run(clip)
    animation = animations.animate_fusion(run, [False] * 6 + [True])
    assert len(run.views[10].voters) == 3
    assert get_texts(animation, 10)[-1] == "1.00"
    assert "no fused response." not in get_texts(animation, 10)
    assert "no fused response." in get_texts(
        animations.animate_fusion(run, [False] * 5 + [True, False]), 10
    )


@pytest.mark.parametrize(("size", "legend"), [(4, "each frameset"), (1, "one frameset in 2")])
def test_tree_legend_says_which_framesets_have_a_thumbnail(clip, size, legend):
    run = record_run(dataclasses.replace(clip, frames=clip.frames[:30]), frames_per_node=size)
    assert legend in str(animations.animate_tree(run).frames[0][0].shapes)


def test_tree_animation_draws_active_evicted_and_rejected_framesets(clip):
    run = record_run(clip)
    shapes = animations.animate_tree(run).frames[-1][-1].shapes
    dots = Counter(shape["color"] for shape in shapes if shape["kind"] == "dot")
    cross_line_count = sum(
        shape.get("color") == RED and shape.get("width") == 2.5 for shape in shapes
    )
    assert (dots[GREEN], dots[LIGHT_GRAY]) == (7, len(run.nodes) - 7)
    assert cross_line_count == 2 * (len(run.decisions) - len(run.nodes) + 1) > 0


def test_response_maps_have_a_fixed_color_scale(clip):
    response = figures.plot_detection(clip, 0.02, 1.8, 0.4, 0.15).axes[3].images[0]
    assert response.get_array().max() < 0.1
    assert response.get_clim() == (0, 1)
    assert response.colorbar


def test_invalid_box_is_reported_and_keeps_the_animation(clip):
    explorer = widgets.explore_pipeline(clip)
    animation, width = explorer.output.animation, explorer.controls["box"].children[2]
    width.value = 0
    assert "no area" in explorer.status.value
    assert explorer.output.animation == animation
    width.value = 50
    assert (explorer.status.value, explorer.result.clip.box.width) == ("", 50)


def test_callback_exception_is_displayed_and_raised(clip):
    explorer = Explorer(
        lambda n: figures.plot_image_filter(clip, 1 / n, 2), n=create_slider("n", 1, 0, 1)
    )
    with pytest.raises(ZeroDivisionError):
        explorer.controls["n"].value = 0
    assert "division" in explorer.status.value


def test_table_cells_are_escaped():
    assert "&lt;b&gt;" in figures.format_table(["name"], [["<b>"]]).data


@pytest.mark.parametrize(
    "settings",
    [{}, {"frames_per_node": 1}, {"frames_per_node": 2, "max_nodes": 12}, {"threshold": 0.42}],
)
def test_tree_edges_meet_only_at_a_common_node(clip, settings):
    run = record_run(clip, **settings)
    rows, edges = assign_rows(run), []
    for view in run.decisions:
        parent, child = run.nodes[view.decision.parent_id].frame_index, view.frame_index
        assert rows[parent] <= rows[child]
        points = {(parent, row) for row in range(rows[parent], rows[child])}
        edges.append((parent, child, points | {(x, rows[child]) for x in range(parent, child + 1)}))
    assert max(rows.values()) > 1
    for (parent, child, points), (later_parent, _, later_points) in combinations(edges, 2):
        is_adjacent = later_parent in (parent, child)
        assert {x for x, _ in points & later_points} <= ({later_parent} if is_adjacent else set())


def test_exact_ties_are_labeled(clip):
    run = record_run(clip)
    animation = animations.animate_tree(run)
    for view in run.decisions:
        values, texts = view.decision.reliabilities, get_texts(animation, view.frame_index)
        assert texts.count("tie") == np.sum(values == values.max()) - 1
        assert f"{view.decision.edge_scores[0]:.3f}".removeprefix("0") in texts


def test_roc_area_is_the_probability_that_a_failure_scores_lower():
    generator = np.random.default_rng(0)
    is_failure = generator.random(200) < 0.3
    scores = (generator.random(200) - 0.3 * is_failure).round(1)
    differences = scores[~is_failure] - scores[is_failure, np.newaxis]
    false_rates, true_rates = compute_roc(scores, is_failure, np.append(np.unique(scores), np.inf))
    assert np.trapezoid(true_rates, false_rates) == pytest.approx(
        np.mean(np.sign(differences) + 1) / 2
    )


def test_roc_plot_reports_a_video_without_failures():
    figure = figures.plot_roc({"a": np.ones(3), "b": np.ones(3)}, np.zeros(3, bool), 0.5)
    assert "No ROC curve" in figure.axes[2].get_title()
