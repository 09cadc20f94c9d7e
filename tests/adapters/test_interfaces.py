"""Each library's tracker gets the images and boxes that the library's own runner passes."""

import os
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from tgmcf.adapters.custom import CustomTrackerAdapter
from tgmcf.adapters.specification import parse_tracker
from tgmcf.errors import InputError

BOX = (3.0, 2.0, 5.0, 4.0)
BGR = np.tile(np.array([10, 20, 30], np.uint8), (12, 16, 1))
MASK = np.pad(np.ones((3, 4), np.uint8), ((5, 4), (2, 10)))

PYTRACKING = {
    "pytracking.tracker.base": """
        class BaseTracker:
            def __init__(self, params):
                self.params, self.visdom = params, None
    """,
    "pytracking.parameter.demo": """
        from types import SimpleNamespace

        def parameters(step=1):
            return SimpleNamespace(step=step, score=0.5, debug=2)
    """,
    "lab": """
        from pytracking.tracker.base import BaseTracker

        class Demo(BaseTracker):
            def initialize(self, image, info):
                self.image, self.info = image, info
                return {"target_bbox": info["init_bbox"]}

            def track(self, image, info=None):
                x, *rest = info["previous_output"]["target_bbox"]
                box = [x + self.params.step, *rest]
                return {"target_bbox": box, "object_presence_score": self.params.score}
    """,
}
PYSOT = {
    "torch": """
        import json
        from types import SimpleNamespace

        cuda = SimpleNamespace(is_available=lambda: False)

        def load(path, map_location):
            return json.load(open(path))
    """,
    "pysot.core.config": """
        class Config:
            def merge_from_file(self, path):
                self.score = float(open(path).read())

        cfg = Config()
    """,
    "pysot.models.model_builder": """
        from types import SimpleNamespace

        class ModelBuilder:
            def load_state_dict(self, weights, strict=True):
                if strict and weights.keys() != {"step"}:
                    raise RuntimeError("Missing or unexpected key(s) in state_dict")
                self.step = weights.get("step")
                return SimpleNamespace(missing_keys=sorted({"step"} - weights.keys()))

            def eval(self):
                return self

            def to(self, device):
                assert device == "cpu"
                return self
    """,
    "pysot.tracker.tracker_builder": """
        from pysot.core.config import cfg

        class Tracker:
            def __init__(self, model):
                self.model = model

            def init(self, img, bbox):
                self.image, self.size = img, bbox[2:]
                self.center = [bbox[0] + (bbox[2] - 1) / 2, bbox[1] + (bbox[3] - 1) / 2]

            def track(self, img):
                self.center[0] += self.model.step
                corner = [center - size / 2 for center, size in zip(self.center, self.size)]
                return {"bbox": corner + self.size, "best_score": cfg.score}

        def build_tracker(model):
            return Tracker(model)
    """,
}


def create_adapter(api="auto", **methods):
    return CustomTrackerAdapter(SimpleNamespace(**methods), "demo", api)


def ignore_arguments(*arguments):
    pass


@pytest.mark.parametrize("frame", [BGR, BGR.astype(np.uint16) * 257, BGR / 255])
@pytest.mark.parametrize("origin", [0, 1])
def test_got10k_tracker_gets_rgb_pil_images_and_annotation_coordinates(frame, origin):
    calls = []
    adapter = create_adapter(
        "got10k",
        init=lambda image, box: calls.append((image, box)),
        update=lambda image: calls[0][1] + [1, 0, 0, 0],
    )
    adapter.origin = origin
    adapter.init(frame, BOX)
    [(image, box)] = calls
    assert (image.mode, image.getpixel((0, 0))) == ("RGB", (30, 20, 10))
    assert box.tolist() == [3 + origin, 2 + origin, 5, 4]
    assert adapter.update(frame).box == (4, 2, 5, 4)


def test_pytracking_tracker_is_built_from_its_parameter_module(write_modules):
    write_modules(PYTRACKING)
    spec = parse_tracker("lab:Demo", ["params=pytracking.parameter.demo", "step=2", "score=0.7"])
    adapter = spec.create()
    assert "--api pytracking, because it derives from pytracking." in spec.describe_api(adapter)
    adapter.origin = 1
    adapter.init(BGR, BOX, MASK)
    tracker = adapter.interface.tracker
    assert tracker.image[0, 0].tolist() == [30, 20, 10]
    assert tracker.info["init_bbox"] == [4, 3, 5, 4] and tracker.info["init_mask"] is MASK
    assert (tracker.params.debug, tracker.params.visualization) == (0, False)
    assert [adapter.update(BGR) for _ in range(2)][1] == ((7, 2, 5, 4), 0.7, False)


@pytest.mark.parametrize(
    ("assignments", "message"),
    [([], "--set params="), (["params=pytracking.parameter.demo", "scor=1"], "no parameter scor")],
)
def test_invalid_pytracking_settings_raise(write_modules, assignments, message):
    write_modules(PYTRACKING)
    with pytest.raises(InputError, match=message):
        parse_tracker("lab:Demo", assignments).create()


def test_weights_that_pytracking_loads_lazily_are_recorded(write_modules):
    source = """
        import os
        from lab import Demo

        class Deep(Demo):
            def initialize_features(self):
                with open(os.path.join("networks", "net.pth")) as stream:
                    self.weights = stream.read()
    """
    write_modules(PYTRACKING | {"deep": source})
    Path("networks").mkdir()
    Path("networks/net.pth").write_text("1")
    spec = parse_tracker("deep:Deep", ["params=pytracking.parameter.demo"])
    spec.create()
    assert spec.get_loaded_files() == {Path("networks/net.pth").resolve()}


def test_pysot_tracker_is_built_from_config_and_snapshot(write_modules):
    write_modules(PYSOT)
    Path("config.yaml").write_text("0.9")
    Path("model.pth").write_text('{"state_dict": {"module.step": 3, "module.unused": 0}}')
    assignments = ["config=config.yaml", "snapshot=model.pth"]
    spec = parse_tracker("pysot.tracker.tracker_builder:build_tracker", assignments)
    adapter = spec.create()
    adapter.init(BGR, BOX)
    assert adapter.interface.tracker.image[0, 0].tolist() == [10, 20, 30]
    assert adapter.update(BGR) == ((6, 2, 5, 4), 0.9, False)
    assert {path.name for path in spec.get_loaded_files()} == {"config.yaml", "model.pth"}


@pytest.mark.parametrize(
    ("assignments", "message"),
    [
        (["config=config.yaml", "snapshot=model.pth"], "lacks 1 tensor.* step"),
        (["config=config.yaml"], "--set snapshot=FILE.pth"),
        ([], "--set config=FILE.yaml"),
    ],
)
def test_incomplete_pysot_model_raises(write_modules, assignments, message):
    write_modules(PYSOT)
    Path("config.yaml").write_text("0.9")
    Path("model.pth").write_text('{"unused": 0}')
    with pytest.raises(InputError, match=message):
        parse_tracker("pysot.tracker.tracker_builder:build_tracker", assignments).create()


@pytest.mark.parametrize(
    ("attributes", "expected"),
    [
        ("init update", "tgmcf"),
        ("init update track", "tgmcf"),
        ("init update is_deterministic", "got10k"),
        ("initialize track", "pytracking"),
        ("init track", "pysot"),
    ],
)
def test_api_is_detected_from_method_names(attributes, expected):
    adapter = create_adapter(**dict.fromkeys(attributes.split(), ignore_arguments))
    assert adapter.interface.name == expected


def test_explicit_api_is_validated():
    with pytest.raises(InputError, match="no method initialize, which --api pytracking"):
        create_adapter("pytracking", init=ignore_arguments, update=ignore_arguments)
    with pytest.raises(InputError, match="not to kcf"):
        parse_tracker("kcf", api="got10k")


@pytest.mark.parametrize(
    ("methods", "box"),
    [
        ({"update": lambda frame: MASK > 0}, (2, 5, 4, 3)),
        ({"update": lambda frame: SimpleNamespace(mask=MASK * 255)}, (2, 5, 4, 3)),
        ({"update": lambda frame: SimpleNamespace(mask=MASK, box=BOX)}, BOX),
        ({"track": lambda frame: {"bbox": BOX, "mask": MASK * 0.2 + 0.2}}, BOX),
        (
            {"initialize": ignore_arguments, "track": lambda frame: {"segmentation": MASK}},
            (2, 5, 4, 3),
        ),
    ],
)
def test_mask_passes_through(methods, box):
    adapter = create_adapter(init=ignore_arguments, **methods)
    adapter.init(BGR, BOX, MASK)
    assert adapter.update(BGR) == (box, 1, False)
    np.testing.assert_array_equal(adapter.mask, MASK)


def test_initial_mask_reaches_an_init_with_that_parameter_and_an_empty_mask_is_lost():
    masks = []
    adapter = create_adapter(
        init=lambda frame, box, mask=None: masks.append(mask), update=lambda frame: MASK * 0
    )
    adapter.init(BGR, BOX, mask=MASK)
    assert masks[0] is MASK
    assert adapter.update(BGR) == (BOX, 0, True)


def test_tracker_output_goes_to_stderr(write_modules, capfd):
    source = """
        import os
        print("import")

        class Verbose:
            def __init__(self):
                print("construct")

            def init(self, frame, box):
                print("init")

            def update(self, frame):
                os.write(1, b"native")
    """
    write_modules({"lab": source})
    adapter = parse_tracker("lab:Verbose").create()
    adapter.init(BGR, BOX)
    adapter.update(BGR)
    os.write(1, b"row")
    assert tuple(capfd.readouterr()) == ("row", "import\nconstruct\ninit\nnative")


@pytest.mark.parametrize("stage", ["import", "construct", "init", "update"])
def test_sys_exit_raises_input_error(write_modules, stage):
    source = f"""
        import sys

        def enter(stage):
            if stage == {stage!r}:
                sys.exit()

        enter("import")

        class Exiting:
            def __init__(self):
                enter("construct")

            def init(self, frame, box):
                enter("init")

            def update(self, frame):
                enter("update")
    """
    write_modules({"lab": source})
    with pytest.raises(InputError, match=r"called sys\.exit\(None\)"):
        adapter = parse_tracker("lab:Exiting").create()
        adapter.init(BGR, BOX)
        adapter.update(BGR)
