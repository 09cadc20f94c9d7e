"""The lessons' statements about their runs, each with the condition that makes it true.

`test_lessons.py` calls `evaluate_claims` in a lesson's kernel, after its last cell. A claim is
keyed by a quotation, which must occur in the lesson. It reads the lesson's variables, and its
widgets at their default values unless the text names others.
"""

import dataclasses
import re
from types import SimpleNamespace

import numpy as np

from tgmcf import Box
from tgmcf.evaluation import metrics
from tgmcf.teaching import ONE_FILTER, animations, linear_filter, record_run, scoring, templates
from tgmcf.teaching.controls import Explorer
from tgmcf.teaching.plotting import GREEN, WHITE, YELLOW, Plot
from tgmcf.teaching.synthetic_clips import get_center


def evaluate_claims(lesson_index, namespace):
    outputs = namespace["Out"].values()
    lesson = SimpleNamespace(
        **namespace,
        explorers=[each for each in outputs if isinstance(each, Explorer)],
        plots=[each for each in outputs if isinstance(each, Plot)],
    )
    claims = globals()[f"evaluate_lesson_{lesson_index}"](lesson)
    return {quotation: bool(holds) for quotation, holds in claims.items()}


def draw_with(explorer, **values):
    defaults = {name: control.value for name, control in explorer.controls.items()}
    return explorer.draw(**defaults | values)


def read_numbers(axes):
    return [float(text) for text in re.findall(r"-?\d+\.?\d*", axes.get_title())]


def measure_displacement(run):
    return np.hypot(*(run.boxes[-1] - run.boxes[0])[:2])


def is_man_tracked(run):
    """In the bundled clip, he walks 400 pixels; the signpost is at 140."""
    return measure_displacement(run) > 350


def measure_fusion_offset(animation, frame):
    """Return the horizontal offset of the recomputed box from the recorded one."""
    shapes = animation.frames[frame][-1].shapes
    lefts = {each["color"]: each["rect"][0] for each in shapes if each["kind"] == "box"}
    return lefts[WHITE] - lefts[YELLOW]


def get_ancestor_frames(run, node_id):
    node = run.nodes[node_id]
    return {*node.frames, *(get_ancestor_frames(run, node.parent_id) if node_id else ())}


def evaluate_lesson_0(lesson):
    clip, run = lesson.clip, lesson.run

    def track_box(box):
        return record_run(dataclasses.replace(clip, box=Box(*box)))

    def scale_box(factor):
        size = np.multiply(clip.box[2:], factor)
        return (*(get_center(clip.box) - size / 2), *size)

    lowest = run.views[run.lowest_peak_frame]
    return {
        "On the man, far to the right": is_man_tracked(run),
        "the man is behind the sign": 32 <= lowest.frame_index <= 36,
        "every node's peak is low": lowest.peaks.max() < 0.2,
        "three times the size and a quarter of it lose the man": not any(
            is_man_tracked(track_box(scale_box(factor))) for factor in (3, 0.25)
        ),
        "No. It means that the search window is similar": track_box((60, 330, 60, 60)).peaks.min()
        > 0.5,
        "Once the target is outside the search window": lesson.distance > 300,
    }


def evaluate_lesson_1(lesson):
    rows, images = lesson.explorers
    overfitted, regularized, image_plot = lesson.plots[-3:]
    scale = linear_filter.PATCH_SIZE / (1.6 * max(lesson.clip.box[2:]))
    true_offsets = scale * (record_run(lesson.clip).boxes[:, 0] - lesson.clip.box.x)

    def get_cross_offset(**values):
        return draw_with(images, **values).axes[3].lines[0].get_xdata()[0] - 32

    def is_on_man(frame, **values):
        return abs(get_cross_offset(frame=frame, **values) - true_offsets[frame]) < 3

    def get_peak_width(figure):
        response = figure.axes[2].lines[1].get_ydata()
        return np.sum(response > response.max() / 2)

    matched = draw_with(rows, regularization=100)
    blurred = lesson.X.T @ lesson.y
    error_rates = [
        read_numbers(draw_with(rows, noise=0.2, label_sigma=sigma).axes[2])[-1]
        for sigma in (0.3, 2, 10)
    ]
    training_peak, test_peak = (
        np.sum(lesson.w_2d * lesson.sample),
        read_numbers(image_plot.axes[4])[0],
    )
    sharp_label = linear_filter.make_label(lesson.x, 0.5)
    fit = lesson.X @ lesson.train_filter(lesson.x, sharp_label, 1e-6)
    return {
        "The signal itself, blurred by the label": np.corrcoef(
            matched.axes[1].lines[0].get_ydata(), blurred
        )[0, 1]
        > 0.95,
        "its peak is broader": get_peak_width(matched) > get_peak_width(rows.result),
        "A narrow label gives a sharper peak": get_peak_width(draw_with(rows, label_sigma=0.3))
        < get_peak_width(rows.result),
        "σ = 2 has the lowest error rate": error_rates[1] + 10 < min(error_rates[::2]),
        "fits its training data almost perfectly": abs(fit - sharp_label).max() < 0.05,
        "finds the wrong shift in most noise draws": read_numbers(overfitted.axes[2])[-1] > 50
        and read_numbers(overfitted.axes[2])[0] != 12,
        "a peak far below the label's": regularized.axes[2].lines[1].get_ydata().max() < 0.5,
        "but at the correct shift": read_numbers(regularized.axes[2])[0] == 12,
        "The filter has found the man": is_on_man(4),
        "Most of the drop from 1 is due to regularization": 1 - training_peak
        > training_peak - test_peak
        > 0,
        "scores only about a half": abs(training_peak - 0.5) < 0.05,
        "up to frame 8": all(map(is_on_man, range(9))) and abs(get_cross_offset(frame=9)) <= 1,
        "it jumps to the center": get_cross_offset(frame=8, regularization=0.01) == 0,
        "In frame 4 the cross stays on the man for any": all(
            is_on_man(4, regularization=value) for value in (1e-6, 0.01, 100)
        ),
    }


def evaluate_lesson_2(lesson):
    (detection,), (shift_axes, peak_axes) = lesson.explorers, lesson.plots[-1].axes
    narrow = draw_with(detection, kernel_sigma=0.02)
    shifts = shift_axes.lines[0].get_xdata()
    ends = [np.argmax(abs(line.get_ydata() - shifts) > 0.2) for line in shift_axes.lines[1:]]
    peaks = [np.array(line.get_ydata()) for line in peak_axes.lines]

    def is_correct(figure):
        return figure.texts[0].get_color() == GREEN

    return {
        "It has 31": len(lesson.hog) == 31,
        "of 1.8 it is 2.8 times": lesson.run.settings.padding == 1.8,
        "The unshifted sample has the largest coefficient": lesson.alpha.argmax() == 32,
        "a few pixels to either side have negative ones": (lesson.alpha[[28, 36]] < 0).all(),
        "The stripe. A dot product": lesson.scores["linear"].argmax() == 1,
        "the stripe is far from every training sample": abs(lesson.scores["Gaussian"][1]) < 0.01,
        "No. The cosine window is fixed": is_correct(detection.result)
        and read_numbers(detection.result.axes[3])[0] < 0.9,
        "the kernel correlation is high at every shift": read_numbers(detection.result.axes[2])[0]
        > 0.9,
        "both maps are near zero": all(
            axes.images[0].get_array().max() < 0.1 for axes in narrow.axes[2:4]
        ),
        "a dx of 1.2 fails at a padding of 1.8": not is_correct(draw_with(detection, dx=1.2)),
        "and succeeds at 4": is_correct(draw_with(detection, dx=1.2, padding=4)),
        "The peak falls well before that": all(
            each[end - 1] < 0.5 for each, end in zip(peaks, ends, strict=True)
        ),
        "does not fall monotonically": all(np.diff(each[:5]).max() > 0 for each in peaks),
        "More padding gives a larger search range": 0 < ends[0] < ends[1] < ends[2],
    }


def evaluate_lesson_3(lesson):
    run, reference = lesson.run, lesson.tree_run
    frozen, fastest = (record_run(lesson.clip, **ONE_FILTER, learning_rate=rate) for rate in (0, 1))
    is_lost = metrics.overlap(fastest.boxes, reference.boxes) < 0.2
    occlusion, rotation = (np.array(line.get_ydata()) for line in lesson.plots[-2].axes[2].lines)
    return {
        "watch the sign replace the man": lesson.explorers[0].controls["learning_rate"].value
        == lesson.rate
        and 120 < measure_displacement(run) < 200,
        "Soon the peak is higher than in any frame since the first": run.peaks[38:50].min()
        > run.peaks[1:32].max(),
        "The peak even exceeds 1": run.peaks.max() > 1.05,
        "Below 0.5 from frame 3 on": frozen.peaks[3:].max() < 0.5,
        "The box loses him at the sign": metrics.overlap(frozen.boxes, reference.boxes)[:30].min()
        > 0.5
        and not is_man_tracked(frozen),
        "the box slides onto the background": measure_displacement(fastest) < 100,
        "it is higher on the background than it was on the man": fastest.peaks[is_lost].mean()
        > fastest.peaks[1:][~is_lost[1:]].mean(),
        "the filter ignores the occluder": occlusion[:3].max() < 2,
        "from 0.05 on it adapts to the occluder and follows it": occlusion[3:].min() > 50,
        "The rotation needs a high rate": rotation[:2].min() > 30 and rotation[-2:].max() < 5,
        "None of these rates keeps both errors below 10 pixels": np.maximum(
            occlusion, rotation
        ).min()
        > 10,
        "The tree keeps the man": is_man_tracked(reference),
        "An abrupt occlusion makes the peak dip": run.peaks[31:34].max() < run.peaks[15:31].min(),
    }


def evaluate_lesson_4(lesson):
    clip, run = lesson.clip, lesson.run
    unfiltered, path = record_run(clip, threshold=0), record_run(clip, threshold=0, max_nodes=1)
    worst = min(unfiltered.nodes.values(), key=lambda node: node.reliability)
    decisions = [view.decision for view in run.decisions]
    tied = [
        each for each in decisions if np.sum(each.reliabilities == each.reliabilities.max()) > 1
    ]
    edge_scores = [node.edge_score for node in path.nodes.values()]
    highest, strict = (line.get_ydata() for line in lesson.plots[-1].axes[0].lines)
    broad_scores = record_run(clip, top_values=10).decisions[0].decision.edge_scores
    return {
        "Exact ties are common": len(tied) > len(decisions) / 4,
        "the oldest of the tied nodes becomes the parent": all(
            view.voters[view.decision.reliabilities.argmax()].id == view.decision.parent_id
            for view in run.decisions
        ),
        "The frameset behind the sign was rejected": not run.views[36].decision.accepted,
        "no later node descends from the occluded frames": all(
            34 not in get_ancestor_frames(run, each) for each in run.nodes
        ),
        "the node behind the sign stays a": 34 in worst.frames
        and all(node.parent_id != worst.id for node in unfiltered.nodes.values()),
        "the reliability stays at the lowest edge score so far": np.allclose(
            [node.reliability for node in path.nodes.values()], np.minimum.accumulate(edge_scores)
        ),
        "the frameset behind the sign is now accepted": record_run(clip, frames_per_node=12)
        .views[36]
        .decision.accepted,
        "Why do the scores fall": broad_scores[0] < decisions[0].edge_scores[0],
        "is non-increasing over time": np.diff(highest).max() <= 0 and highest[-1] < 0.5,
        "then the tree is never updated": min(strict) == 1 and len(lesson.trial.nodes) == 1,
    }


def evaluate_lesson_5(lesson):
    run, (training,) = lesson.run, lesson.explorers
    parent_peak, child_peak = (read_numbers(axes)[-1] for axes in lesson.plots[-1].axes[3:5])

    def get_new_weight(**values):
        label = draw_with(training, **values).axes[5].get_legend().get_texts()[0].get_text()
        return int(re.search(r"\d+", label)[0])

    return {
        "only the frames on its path from the root have a nonzero weight": all(
            set(np.flatnonzero(row)) == get_ancestor_frames(run, node_id)
            for node_id, row in enumerate(lesson.weights)
        ),
        "a bad frameset can be excluded": lesson.weights[:, 34].any()
        and not templates.compute_frame_weights(run, max(run.nodes))[34],
        "the largest single weight in every node": not lesson.weights.argmax(axis=1).any(),
        "At first the parent is the root": training.controls["parent_id"].value == 0,
        "Zero: the template is the last frame alone": get_new_weight(rate=1) == 100,
        "At about 0.08, with eight updates": abs(get_new_weight(rate=0.08, parent_id=15) - 50) <= 2,
        "five updates and it is 0.13": get_new_weight(rate=0.13) == 50,
        "The occluder is now in the child's template": 34 in lesson.worst.decision.frames,
        "the child has a higher peak on the next frame": child_peak > parent_peak,
        "Each child is then nearly its parent": lesson.correlation > 0.95,
    }


def evaluate_lesson_6(lesson):
    run, separation = lesson.run, lesson.explorers[0]
    peaks, reliabilities = lesson.separation_run.node_scores[29]
    thumbnails = [node.frame_index for node in lesson.separation_run.views[29].voters]
    weight_ratios = [view.weights.max() / view.weights.min() for view in run.views]
    easy_frame = 60
    single_node_offsets = [
        measure_fusion_offset(
            animations.animate_fusion(run, np.eye(7, dtype=bool)[index].tolist()), easy_frame
        )
        for index in (0, 6)
    ]
    cell_width = lesson.cell_size[1] * 370 / lesson.clip.size[0]
    return {
        "every peak is below its node's reliability": (lesson.peaks < lesson.reliabilities).all(),
        "four nodes are trained on the occluder, and three older ones": [
            frame >= 13 for frame in thumbnails
        ]
        == [False] * 3 + [True] * 4,
        "their mean peak is higher": peaks[3:].mean() > peaks[:3].mean(),
        "To the man": lesson.separation_run.boxes[29, 0] < lesson.clip.box.x - 7
        and abs(measure_fusion_offset(separation.result, 29)) < 0.1,
        "unnormalized weights to about 0.2": abs(reliabilities[3:] - 0.2).max() < 0.05,
        "the white box goes to the occluder": measure_fusion_offset(
            draw_with(separation, use_reliability=False), 29
        )
        > 10,
        "By less than a cell, as a rule": np.abs(single_node_offsets).max() < cell_width,
        "that peak is the lowest of all": run.views[15].peaks.argmin()
        == 0
        == run.views[15].voters[0].id,
        "the nodes rarely disagree": np.mean(run.peak_spread < 1) > 0.9,
        "the weights are nearly uniform": np.median(weight_ratios) < 1.3,
        "many have inherited the same reliability": len(set(run.node_scores[-1][1])) <= 3,
    }


def evaluate_lesson_7(lesson):
    tree, kcf, plus = (
        np.array([*scoring.get_measured_gains(*pair).values()]) for pair in scoring.COMPARISONS
    )
    low, high = metrics.compute_bootstrap_interval(tree)
    *_, negative_percent, _, large_percent, _ = read_numbers(lesson.explorers[-1].result.axes[1])
    return {
        "0.25, although its center error is 0": read_numbers(lesson.plots[0].axes[2]) == [0, 0.25],
        "its box never changes size": not np.ptp(lesson.boxes[:, 2:], axis=0).round(6).any(),
        "therefore runs twelve times": len(lesson.plots[-1].axes[0].lines[0].get_xdata()) == 12,
        "Occlusion was built to defeat a single filter": lesson.aucs["tgmcf"][0]
        > lesson.aucs["one filter"][0] + 0.3,
        "36 OTB targets and 35 from other": (
            len(tree),
            len(scoring.get_measured_gains("tgmcf", "kcf", "otb")),
        )
        == (71, 36),
        "ends well below 13.9 points": metrics.compute_bootstrap_interval(kcf)[1] < 10,
        "over one filter includes 0": low < 0 < high,
        "The largest gain is that of": plus.mean() > max(tree.mean(), kcf.mean()),
        "About half of the samples show a loss": 40 <= negative_percent <= 60,
        "a few percent reach 14 points": 1 <= large_percent <= 8,
        "On most targets the tree changes the AUC by less than 2 points": np.mean(abs(tree) < 2)
        > 0.5,
    }


def evaluate_lesson_8(lesson):
    def compute_auc(tracker, name):
        target = next(each for each in lesson.targets if each.name == name)
        return lesson.results.compute_score(tracker, target).auc

    kernel, linear = lesson.filter_runs.values()
    peaks, reliability_scores = lesson.drift_scores.values()
    alone = compute_auc("yours, alone", "Rotation")
    return {
        "Yes, as on the synthetic clip Rotation": compute_auc("yours, in the tree", "Rotation")
        < alone - 0.05,
        "the linear filter has lower peaks": np.median(linear.peaks)
        < np.median(kernel.peaks) - 0.05,
        "can therefore reject correct framesets": len(linear.nodes) < len(kernel.nodes) - 2,
        "removes most of this lag": abs(compute_auc("with θ = 0 and M = 1", "Rotation") - alone)
        < 0.02,
        "protects the tree from a short occlusion": compute_auc("yours, in the tree", "Occlusion")
        > compute_auc("with θ = 0 and M = 1", "Occlusion") + 0.3,
        "both filters track the man": is_man_tracked(kernel) and is_man_tracked(linear),
        "adapts to the occluder and follows it": measure_displacement(lesson.drift_run) > 70,
        "The peak recovers": peaks[-1] > 0.55 > peaks[13],
        "The reliability score stays low": reliability_scores[13:].max() < 0.3,
        "makes either score a perfect detector": all(
            each[13:].max() < 0.8 for each in (peaks, reliability_scores)
        ),
        "so they score 1": min(peaks[:13].min(), reliability_scores[:13].min()) > 0.98,
        "so that some runs fail": 0.1 < lesson.is_failure.mean() < 0.9,
        "A real target changes in every frame": lesson.false_positive_rate > 0.9,
        "both areas are below 0.7": all(
            float(text.get_text().split()[-1]) < 0.7
            for text in lesson.explorers[0].result.axes[2].get_legend().get_texts()
        ),
        "On the bundled clip they do": all(
            each[lesson.is_failure].max() > each[~lesson.is_failure].min()
            for each in lesson.scores.values()
        ),
    }
