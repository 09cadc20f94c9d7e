import pickle
import threading

import numpy as np
import pytest

import tgmcf
from tgmcf.evaluation.metrics import center_error
from tgmcf.visualization.renderer import Renderer


@pytest.fixture
def guide(guide_module, monkeypatch):
    monkeypatch.syspath_prepend(".")
    return __import__("mine")


class Pixels:
    def __init__(self, stride):
        self.stride = stride

    def extract(self, patch):
        rows, columns = np.floor_divide(patch.shape[:2], self.stride)
        cells = patch.reshape(rows, self.stride, columns, self.stride, 3).mean(axis=(1, 3))
        return (cells - cells.mean(axis=(0, 1))).transpose(2, 0, 1) / 64


def test_guide_examples_run_in_order(python_blocks):
    exec("\n".join(python_blocks("extending.md")), namespace := {})
    assert min(namespace["scores"].values()) > 0.85


@pytest.mark.parametrize("stride", [1, 2, 3, 4, 8])
def test_features_of_any_stride_work_in_every_preset(
    name, run_tracker, curved_path_sequence, stride
):
    frames, boxes = curved_path_sequence
    track = run_tracker(name, frames, boxes[0], features=Pixels(stride))
    assert center_error(track[:, :4], boxes).max() < 8
    np.testing.assert_allclose(track[:, 2:4], 40, rtol=0.15)


def test_filter_works_in_every_preset_and_can_be_drawn_and_pickled(
    name, guide, curved_path_sequence
):
    frames, boxes = curved_path_sequence
    tracker = tgmcf.create(name, filter=guide.Mosse())
    tracker.init(frames[0], boxes[0])
    for frame in frames[1:20]:
        tracker.update(frame)
    restored = pickle.loads(pickle.dumps(tracker))
    actual = [tracker.update(frame) for frame in frames[20:]]
    assert actual == [restored.update(frame) for frame in frames[20:]]
    assert center_error([each.box for each in actual], boxes[20:]).max() < 6
    view = tracker.inspect()
    assert view.responses.shape == (len(view.voters), *view.features.shape[:2])
    assert Renderer(name).draw(0, frames[-1], {0: actual[-1]}, (0, view)).shape == (540, 1152, 3)


def test_one_instance_serves_interleaved_trackers(guide, run_tracker, curved_path_sequence):
    (first, *frames), boxes = curved_path_sequence
    component = guide.Mosse()
    one, other = (tgmcf.create("tgmcf", filter=component) for _ in range(2))
    one.init(first, boxes[0])
    other.init(first, (10, 10, 90, 20))
    actual = [(one.update(frame).box, other.update(frame))[0] for frame in frames]
    np.testing.assert_array_equal(
        actual, run_tracker("tgmcf", curved_path_sequence[0], boxes[0], filter=component)[1:, :4]
    )


def test_settings_of_a_replaced_component_are_rejected(guide):
    with pytest.raises(tgmcf.InputError, match="learning_rate would do nothing"):
        tgmcf.create("tgmcf", filter=guide.Mosse(), learning_rate=0.1)


def train_in_place(self, parent, examples):
    parent[0][...] += self.label_fft * examples[0].conj()
    return parent


def wrap_output(change):
    return lambda method: lambda *arguments: change(method(*arguments))


@pytest.mark.parametrize(
    ("component_type", "attribute", "corrupt", "message"),
    [
        ("Mosse", "train", lambda _: None, "lacks the method train"),
        ("Mosse", "train", lambda _: lambda self, parent, examples: parent, "does not learn"),
        ("Mosse", "train", lambda _: train_in_place, "modifies a model"),
        ("Mosse", "train", wrap_output(lambda model: None), "no model from train"),
        ("Mosse", "respond", wrap_output(lambda maps: maps[0]), r"\(models, rows, columns\)"),
        ("Mosse", "respond", wrap_output(lambda maps: maps + 0j), "complex"),
        ("Mosse", "respond", wrap_output(lambda maps: maps * 100), "not near 1"),
        (
            "Mosse",
            "respond",
            wrap_output(lambda maps: np.fft.fftshift(maps, (1, 2))),
            "label shifted",
        ),
        ("Mosse", "respond", wrap_output(lambda maps: np.roll(maps[:, ::-1], 1, 1)), "conjugate"),
        ("ColourAndEdges", "stride", lambda _: 0, "stride must be"),
        ("ColourAndEdges", "stride", lambda _: 4, r"here \(5, 24, 24\)"),
        (
            "ColourAndEdges",
            "extract",
            wrap_output(lambda cells: cells.T),
            r"\(channels, rows, columns",
        ),
        (
            "ColourAndEdges",
            "extract",
            wrap_output(lambda cells: cells[0]),
            r"\(channels, rows, columns",
        ),
        ("ColourAndEdges", "extract", wrap_output(lambda x: x / np.ptp(x[3])), "divide by zero"),
    ],
)
@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_check_part_names_the_defect(
    guide, monkeypatch, component_type, attribute, corrupt, message
):
    component_type = getattr(guide, component_type)
    tgmcf.check_part(component_type())
    monkeypatch.setattr(component_type, attribute, corrupt(getattr(component_type, attribute)))
    with pytest.raises(tgmcf.InputError, match=message):
        tgmcf.check_part(component_type())


def test_class_or_uncopyable_component_is_rejected_by_create(guide):
    with pytest.raises(tgmcf.InputError, match=r"write Mosse\(\)"):
        tgmcf.create("tgmcf", filter=guide.Mosse)
    with pytest.raises(tgmcf.InputError, match="class attribute"):
        tgmcf.create("tgmcf", filter=guide.Mosse(threading.Lock()))


@pytest.mark.parametrize("transform_offsets", [lambda dy, dx: (-dy, -dx), lambda dy, dx: (dx, dy)])
def test_check_part_detects_an_incorrect_shift(python_blocks, transform_offsets):
    exec("".join(python_blocks("extending.md")[:2]), guide := {})

    class IncorrectRecenter(guide["QuickMosse"]):
        def recentre(self, example, dy, dx):
            return super().recentre(example, *transform_offsets(dy, dx))

    with pytest.raises(tgmcf.InputError, match="recentre"):
        tgmcf.check_part(IncorrectRecenter())
