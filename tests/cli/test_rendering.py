"""What the rendered video shows, and that a browser plays it."""

from pathlib import Path

import cv2
import numpy as np
import pytest

import tgmcf
from tgmcf.data import DEMO_BOX, DEMO_CLIP
from tgmcf.io.sources import open_source
from tgmcf.synthetic import generate_frames
from tgmcf.visualization import canvas, tree_panel
from tgmcf.visualization.renderer import Renderer
from tgmcf.visualization.tree_panel import draw_tree_panel


def find_pixels(image, color):
    return (image == color).all(axis=2)


def test_box_is_drawn_at_the_scaled_position():
    frame = np.random.default_rng(0).integers(0, 200, (864, 1536, 3), dtype=np.uint8)
    tracker = tgmcf.create("tgmcf")
    estimate = tracker.init(frame, (400, 200, 100, 160))
    untouched = frame.copy()
    image = Renderer("tgmcf").draw(0, frame, {0: estimate}, (0, tracker.inspect()))
    rows, columns = np.nonzero(find_pixels(image[:432, :768], canvas.YELLOW))
    outline = columns.min(), rows.min(), columns.max(), rows.max()
    np.testing.assert_allclose(outline, (200, 100, 250, 180), atol=1)
    np.testing.assert_array_equal(frame, untouched)


def test_panel_shows_weights_and_rejected_candidates():
    boxes = [(100, 100, 40, 40)] * 33
    frames = generate_frames(boxes, hidden=range(21, 33))
    tracker = tgmcf.create("tgmcf")
    tracker.init(frames[0], boxes[0])
    outcomes = set()
    for frame in frames[1:]:
        tracker.update(frame)
        view = tracker.inspect()
        panel = draw_tree_panel(view, view.decision)
        if view.decision:
            outcomes.add(view.decision.accepted)
            assert find_pixels(panel, canvas.RED).any() != view.decision.accepted
        bar_lengths = find_pixels(panel, canvas.YELLOW)[96::54].sum(axis=1)[: len(view.weights)]
        np.testing.assert_allclose(bar_lengths / 70, view.weights, atol=0.02)
    assert outcomes == {True, False}


@pytest.mark.parametrize(
    ("name", "settings"), [("tgmcf-plus", {}), ("tgmcf", {}), ("tgmcf", {"max_nodes": 10})]
)
def test_panel_weights_sum_to_1_and_tree_is_connected(monkeypatch, name, settings):
    written, write = [], tree_panel.draw_text
    monkeypatch.setattr(
        tree_panel, "draw_text", lambda *a, **k: written.append(a) or write(*a, **k)
    )
    first, *frames = open_source(DEMO_CLIP)
    tracker = tgmcf.create(name, **settings)
    tracker.init(first, DEMO_BOX)
    for frame in frames:
        tracker.update(frame)
        written.clear()
        panel = draw_tree_panel(tracker.inspect(), None)
        weights = [float(text) for _, text, (x, _), *_ in written if x == 300 and text != "weight"]
        assert sum(weights) == pytest.approx(1, abs=1e-9)
        foreground = np.uint8((panel[46:440, :58] != canvas.BACKGROUND).any(axis=2))
        assert cv2.connectedComponents(cv2.dilate(foreground, np.ones((7, 7))))[0] == 2


@pytest.mark.parametrize("seed", range(12))
def test_any_frame_box_and_tree_can_be_drawn(seed, presets):
    rng = np.random.default_rng(seed)
    width, height = rng.choice([17, 101, 640, 1921], 2)
    frame = rng.integers(0, 256, (height, width, 3)[: rng.integers(2, 4)], dtype=np.uint8)
    frame = [frame, frame.astype(np.uint16) * 257, frame.astype(np.float32) / 255][seed // 4]
    box = (-1, -1, *rng.choice([3, 16, max(width, height)], 2))
    name = list(presets)[seed % len(presets)]
    tracker = tgmcf.create(name, max_nodes=int(rng.integers(1, 12)), frames_per_node=1)
    renderer = Renderer(name)
    tracker.init(frame, box)
    for index in range(12):
        image = renderer.draw(index, frame, {0: tracker.update(frame)}, (0, tracker.inspect()))
    assert image.shape == (540, 1152, 3) and image.dtype == np.uint8
    assert image[:432, :768].max() > 100


@pytest.mark.parametrize("name", ["v.webm", "v.mp4"])
def test_browser_plays_the_video(run_cli, clip, clip_directory, browser_page, name):
    assert run_cli("track", clip_directory, clip.box, "--video", name, "--frames=10").code == 0
    Path("page.html").write_text(f'<video muted src="{name}"></video>')
    play = """async video => {
        await video.play();
        await new Promise((done, fail) => { video.onended = done; video.onerror = fail; });
        return [video.videoWidth, video.videoHeight, video.duration, video.webkitDecodedFrameCount];
    }"""
    played = browser_page("page.html").locator("video").evaluate(play)
    assert played == [1152, 540, pytest.approx(0.4), 10]


@pytest.mark.parametrize(("name", "size"), [("v.mp4", 320), ("v.mp4", 319), ("v.webm", 319)])
def test_plain_video_keeps_size_colors_and_timestamps(
    run_cli, clip, clip_directory, run_ffmpeg, read_rows, name, size
):
    uneven = f"crop={size}:240:0:0,setpts=(N/25+3*gte(N\\,10))/TB -fps_mode vfr"
    run_ffmpeg(f"-i walk/%04d.png -vf {uneven} -c:v ffv1 in.mkv")
    assert run_cli("track", "in.mkv", clip.box, "--video", name, "--plain", "--out=b.csv").code == 0
    times = [n / 25 + 3 * (n >= 10) for n in range(30)]
    assert [float(row["time"]) for row in read_rows("b.csv")] == pytest.approx(times)
    assert [item.seconds for item in open_source(name).stream] == pytest.approx(times)

    run_ffmpeg(f"-i {name} -frames:v 1 first.png")
    image, frame = cv2.imread("first.png").astype(int), clip.frames[0][:, :size]
    assert image.shape == frame.shape
    assert abs((image - frame)[130:].mean(axis=(0, 1))).max() < 3
    assert abs(image[80, 65:95].mean(axis=0) - canvas.YELLOW).max() < 70


def test_render_draws_boxes_trails_and_no_lost_rows(run_cli, save_frames):
    save_frames("black", np.zeros((20, 120, 320, 3), np.uint8))
    rows = [f"{n},0,{10 * n}.00,50.00,20.00,40.00,{int(n in (3, 4))}" for n in range(20)]
    Path("t.csv").write_text("\n".join(["frame,target,x,y,width,height,lost", *rows]))
    command = "render", "black", "t.csv", "--out=v.mp4"
    assert run_cli(*command, "--trail=10", "--label=0=car").code == 0
    frames = np.array(list(open_source("v.mp4"))).max(axis=3) > 100
    assert frames.shape == (20, 120, 320)

    def get_extent(row):
        return np.flatnonzero(row)[[0, -1]]

    np.testing.assert_allclose(get_extent(frames[19, 80]), (190, 210), atol=2)
    np.testing.assert_allclose(get_extent(frames[19, 70]), (100, 210), atol=2)
    np.testing.assert_allclose(get_extent(frames[8, 70]), (60, 100), atol=2)
    assert not frames[3, 20:].any() and frames[3, :17, :40].any()

    assert "--force" in run_cli(*command).stderr
    Path("black/0020.png").unlink()
    assert "ends with frame 18" in run_cli(*command, "--force").stderr
