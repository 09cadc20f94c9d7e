"""Every stack that the toolkit ships runs end to end, or `init` rejects it with the reason."""

import json
import zipfile

import cv2
import numpy as np
import pytest
import yaml
from PIL import Image
from vot.region import Mask
from vot.stack import list_integrated_stacks

from tgmcf.synthetic import generate_frames
from vot_integration import stacks
from vot_integration.scoring import score_workspace
from vot_integration.trajectories import read_regions

REJECTED = {
    "vots2026/point": "tracks points",
    "vots2026/referral": "text prompt",
    "tests/segmentation": "needs anchors",
}
# These also run the commands that draw, which are slow: one stack per protocol and channel.
RENDERED = (
    "otb100",
    "vot2016/tir",
    "vot2022/depth",
    "vot2022/longterm",
    "vots2025/votstval",
    "davis2017val",
)
TRACKER, SIZE = "tgmcf-plus", (128, 96)
FRAME_COUNT, ABSENT = 30, range(17, 29)
# The results of each analysis in the JSON of `vot analysis`, by our names.
OUTPUTS = {
    "supervised_average_ar": ["weighted_accuracy", "weighted_failures"],
    "cumulative_failures": ["failures"],
    "supervised_eao_score": ["eao"],
    "supervised_eao_curve": ["eao_curve"],
    "multistart_average_ar": ["accuracy", "robustness"],
    "multistart_eao_score": ["eao"],
    "multistart_eao_curve": ["eao_curve"],
    "average_accuracy": ["average_overlap"],
    "average_success_plot": ["success_curve"],
    "average_tpr": ["precision", "recall", "f_score"],
    "pr_curve": ["precision_recall_curve"],
    "f_curve": ["f_score_curve"],
    "longterm_ar": ["accuracy", "robustness"],
    "average_quality_auxiliary": ["nre", "dre", "adq"],
    "vos_mean_jf": ["j_and_f"],
    "vos_mean_j": ["j"],
    "vos_mean_f": ["f"],
}
pytestmark = pytest.mark.usefixtures("reuse_servers")


def get_channels(stack_name):
    suffixes = {"tir": ["ir"], "rgbtir": ["color", "ir"], "depth": ["depth"]}
    return (suffixes | {"rgbd": ["color", "depth"]}).get(stack_name.split("/")[-1], ["color"])


def encode_channel(frame, channel):
    gray = cv2.cvtColor(frame, cv2.COLOR_BGR2GRAY)
    return {"color": frame, "ir": gray, "depth": gray.astype(np.uint16) * 20}[channel]


def create_mask(box):
    mask, (x, y, width, height) = np.zeros(SIZE[::-1], np.uint8), box
    cv2.ellipse(mask, (x + width // 2, y + height // 2), (11, 11), 0, 0, 360, 1, cv2.FILLED)
    return mask


def write_dataset(root, stack_name, write_lines):
    """Write two sequences with the channels and annotations of the stack's real dataset."""
    config = next(iter(stacks.load_stock_stack(stack_name)["experiments"].values()))
    has_absence = config.get("multiobject") or "average_tpr" in stacks.get_analyses(config)
    for seed, name in enumerate(["first", "second"]):
        # Without an absence, the target of the second sequence jumps, which causes a failure.
        jump = 0 if has_absence else 60 * seed
        boxes = [(8 + i + jump * (i >= 16), 10, 24, 24) for i in range(FRAME_COUNT - 4 * seed)]
        absent = ABSENT if has_absence else ()
        frames = generate_frames(boxes, SIZE, hidden=absent, seed=seed)
        for frame in frames:
            frame[60:84, 90:114] = frames[0][10:34, 8:32][::-1, :, ::-1]
        masks = {"1": [create_mask(box) * (i not in absent) for i, box in enumerate(boxes)]}
        if seed == 0:
            masks["2"] = [create_mask((90, 60, 24, 24))] * len(boxes)

        if stack_name.startswith("davis"):
            write_lines(root / "ImageSets/2017/val.txt", ["first", "second"])
            for kind in ("JPEGImages", "Annotations"):
                (root / kind / "480p" / name).mkdir(parents=True)
            for i, frame in enumerate(frames):
                cv2.imwrite(root / f"JPEGImages/480p/{name}/{i:05}.jpg", frame)
                labels = sum(int(key) * each[i] for key, each in masks.items()).astype(np.uint8)
                Image.fromarray(labels).save(root / f"Annotations/480p/{name}/{i:05}.png")
            continue
        directory = root / name
        for channel in get_channels(stack_name):
            (directory / channel).mkdir(parents=True)
            for number, frame in enumerate(frames, 1):
                cv2.imwrite(
                    directory / channel / f"{number:08}.png", encode_channel(frame, channel)
                )
        write_lines(directory / "anchor.value", [1, *[0] * (len(boxes) - 2), -1])
        write_lines(directory / "evaluation.tag", [int(i % 7 != 3) for i in range(len(boxes))])
        if config.get("multiobject"):
            for key, each in masks.items():
                regions = [Mask(mask, optimize=True) for mask in each]
                write_lines(directory / f"groundtruth_{key}.txt", regions)
        else:
            rows = [
                "nan,nan,nan,nan" if i in absent else ",".join(map(str, box))
                for i, box in enumerate(boxes)
            ]
            write_lines(directory / "groundtruth.txt", rows)


def assert_scores_match_toolkit(scores, config, toolkit_results):
    actual = scores.measures | scores.curves if hasattr(scores, "curves") else vars(scores)
    actual.setdefault("average_overlap", actual.get("quality"))
    for entry, [results] in zip(config.get("analyses", []), toolkit_results, strict=True):
        for name, expected in zip(OUTPUTS[entry["type"]], results, strict=False):
            tolerance = 1e-6 if "supervised" in entry["type"] else 1e-12
            np.testing.assert_allclose(actual[name], np.array(expected, float), atol=tolerance)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")  # The toolkit's EAO of short sequences.
@pytest.mark.parametrize("stack_name", sorted(list_integrated_stacks()))
def test_stack_runs_end_to_end_or_is_rejected(
    stack_name, tmp_path, run_tgmcf_vot, run_toolkit, write_lines
):
    root, source = tmp_path / "workspace", tmp_path / "data"
    write_dataset(source, stack_name, write_lines)
    result = run_tgmcf_vot("init", root, "--sequences", source, "--stack", stack_name)
    if stack_name in REJECTED:
        assert result.exit_code == 1 and not root.exists()
        assert stack_name in result.output and REJECTED[stack_name] in result.output
        return
    assert result.exit_code == 0, result.output
    channels = get_channels(stack_name)
    assert (f"use the {channels[0]} channel" in result.output) == (channels != ["color"])
    assert all((root / "sequences/first" / channel).is_dir() for channel in channels)

    run_toolkit("evaluate", "--workspace", root, TRACKER)
    run_toolkit("analysis", "--workspace", root, TRACKER, "--name", "a")
    analysis = json.loads((root / "analysis/a.json").read_text())["results"]
    experiments = stacks.load_stock_stack(stack_name)["experiments"]
    for name, config in experiments.items():
        scored = score_workspace(root, experiment=name)
        assert not scored.problems
        assert_scores_match_toolkit(scored.scores[TRACKER], config, analysis[name]["results"])
        if "realtime" not in config:  # Those results depend on the machine's load.
            assert all(trace.overlaps[1:5].min() > 0.5 for trace in scored.traces[TRACKER].values())

    assert run_tgmcf_vot("pack", root, TRACKER, "--out", tmp_path / "a.zip").exit_code == 0
    with zipfile.ZipFile(tmp_path / "a.zip") as archive:
        assert yaml.safe_load(archive.read("manifest.yml"))["stack"] == stack_name
        assert {name.split("/")[0] for name in archive.namelist()} == {*experiments, "manifest.yml"}

    if stack_name in RENDERED:
        assert run_tgmcf_vot("report", root).exit_code == 0
        for name in experiments:
            page = (root / f"reports/tgmcf-{name}/index.html").read_text()
            assert "Worst sequences" in page and page.count('class="timeline"') >= 2
        result = run_tgmcf_vot("render", root, "first", "--out", tmp_path / "a.mp4")
        assert result.exit_code == 0
        assert cv2.VideoCapture(tmp_path / "a.mp4").get(cv2.CAP_PROP_FRAME_COUNT) == FRAME_COUNT


def test_redetection_moves_target_to_its_ground_truth(
    tmp_path, run_tgmcf_vot, run_toolkit, write_lines
):
    root = tmp_path / "workspace"
    write_dataset(tmp_path / "data", "vot2022/longterm", write_lines)
    run_tgmcf_vot("init", root, "--sequences", tmp_path / "data", "--stack", "vot2022/longterm")
    run_toolkit("evaluate", "--workspace", root, TRACKER)

    assert len(read_regions(root / f"results/{TRACKER}/redetection/first/first_001.bin")) == 200
    [sequence] = score_workspace(root, experiment="redetection", only=["first"]).sequences
    template = cv2.imread(sequence.images[4])[10:34, 8:32]
    response = cv2.matchTemplate(cv2.imread(sequence.images[5]), template, cv2.TM_SQDIFF)
    moved = sequence.ground_truth[5]
    assert (moved.x, moved.y) == cv2.minMaxLoc(response)[2] != (8, 10)
    # Long-term measures use the confidence, so a lost target still has a box.
    directory = root / f"results/{TRACKER}/longterm/first"
    assert "1" in (directory / "first_001_lost.value").read_text().split()
    assert not any(region.is_empty() for region in read_regions(directory / "first_001.bin")[1:])


@pytest.mark.parametrize(
    ("dataset", "stack_name", "removed", "message"),
    [
        ("vots2023", "vot2015", None, "has 2 objects"),
        ("vot2017", "vot2020", "anchor.value", "first has no anchors"),
        ("vot2019/rgbd", "vot2019/rgbd", "depth/00000030.png", "29 depth images for 30"),
    ],
)
def test_init_rejects_sequences_that_stack_cannot_run(
    tmp_path, run_tgmcf_vot, write_lines, dataset, stack_name, removed, message
):
    root, source = tmp_path / "workspace", tmp_path / "data"
    write_dataset(source, dataset, write_lines)
    if removed:
        (source / "first" / removed).unlink()
    result = run_tgmcf_vot("init", root, "--sequences", source, "--stack", stack_name)
    assert result.exit_code == 1 and message in result.output and not root.exists()


@pytest.mark.parametrize("stack_name", ["vot2016/tir", "vots2023"])
def test_check_runs_on_infrared_and_multiobject_sequences(
    tmp_path, run_tgmcf_vot, write_lines, stack_name
):
    write_dataset(tmp_path / "data", stack_name, write_lines)
    run_tgmcf_vot("init", tmp_path, "--sequences", tmp_path / "data", "--stack", stack_name)
    assert run_tgmcf_vot("check", tmp_path, "kcf") == (0, "kcf: ok\n")
