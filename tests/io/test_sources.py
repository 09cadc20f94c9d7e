"""Valid and corrupt videos, TIFF stacks and image directories."""

import random
import shutil
import struct
import sys
import weakref
from fractions import Fraction
from pathlib import Path

import cv2
import numpy as np
import pytest
import tifffile

from tgmcf.errors import InputError
from tgmcf.io.ffmpeg import av
from tgmcf.io.images import list_images, read_image
from tgmcf.io.numbering import find_first_gap
from tgmcf.io.random_access import open_frame_reader
from tgmcf.io.sources import open_source
from tgmcf.io.video import TimestampNormalizer

PATTERN = "-f lavfi -i testsrc2=s=160x120:r=25:d=4 -g 10 -pix_fmt yuv420p"
LONG_AUDIO = "-f lavfi -i sine=d=104:r=44100"
PAUSE = "-vf setpts=(N/25+100*gte(N\\,50))/TB -fps_mode vfr"
CONSTANT_TIMES = np.arange(100) / 25
PAUSED_TIMES = CONSTANT_TIMES + 100 * (CONSTANT_TIMES >= 2)


def read_until_error(source):
    frames = []
    with pytest.raises(InputError) as error:
        frames.extend(open_source(source))
    return len(frames), str(error.value)


def test_hidden_and_unrelated_files_are_ignored(clip, save_frames):
    inner = save_frames("Straße 視頻/Straße 視頻", clip.frames, "Frame{}.PNG")
    (inner / "Frame7.PNG").rename(inner / "frame7.png")
    (inner.parent / "__MACOSX").mkdir()
    for hidden_name in ("._Frame1.PNG", "Thumbs.db", ".DS_Store", "groundtruth.txt"):
        (inner / hidden_name).write_bytes(b"junk")
    np.testing.assert_array_equal(list(open_source(inner.parent)), clip.frames)


@pytest.mark.parametrize("seed", range(5))
def test_images_are_ordered_by_number_whatever_the_padding(seed):
    rng = random.Random(seed)
    numbers = sorted(rng.sample(range(2000), 40))
    names = [f"take2_{number:0{rng.randint(1, 5)}d}.jpg" for number in numbers]
    for name in rng.sample(names, len(names)):
        Path(name).touch()
    assert [path.name for path in list_images(".")] == names


@pytest.mark.parametrize("suffix", [".png", ".tif", ".pgm"])
def test_16_bit_images_keep_their_depth(save_frames, suffix):
    thermal = np.random.default_rng(0).integers(7000, 7256, (3, 24, 32), dtype=np.uint16)
    clip_directory = save_frames("thermal", thermal, "{}" + suffix)
    np.testing.assert_array_equal(list(open_source(clip_directory)), thermal, strict=True)


def test_16_bit_video_keeps_its_depth(save_frames, run_ffmpeg):
    thermal = np.random.default_rng(0).integers(7000, 7256, (3, 32, 64), dtype=np.uint16)
    save_frames("thermal", thermal)
    run_ffmpeg("-i thermal/%04d.png -c:v ffv1 -pix_fmt gray16le thermal.mkv")
    np.testing.assert_array_equal(list(open_source("thermal.mkv")), thermal, strict=True)


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".bmp", ".tif", ".webp"])
@pytest.mark.parametrize("kept_fraction", [0, 0.5, 0.9])
def test_truncated_image_is_not_padded(clip, save_frames, suffix, kept_fraction):
    path = save_frames("one", clip.frames[:1], "{}" + suffix) / f"1{suffix}"
    path.write_bytes(path.read_bytes()[: int(kept_fraction * path.stat().st_size)])
    with pytest.raises(InputError, match=path.name):
        read_image(path)


def test_missing_image_raises_at_its_index(clip_directory):
    (clip_directory / "0012.png").unlink()
    frames, message = read_until_error(clip_directory)
    assert frames == 11
    assert "0011.png and 0013.png" in message
    assert len(list(open_source(clip_directory, allow_gaps=True))) == 29


@pytest.mark.parametrize(
    ("names", "gap"),
    [
        ("0 5 10 15", None),
        ("0 5 15 20", 2),
        ("cam2_8 cam2_9 cam2_11", 2),
        ("1000 1033 1067 1100", None),
        ("1000 1033 1066 1133", 3),
        ("3 4 19 47 200", None),
        ("a b c", None),
        ("7", None),
    ],
)
def test_gaps_in_frame_numbers(names, gap):
    assert find_first_gap([Path(f"{name}.png") for name in names.split()]) == gap


@pytest.mark.parametrize(
    "unrelated_name", ["cover.png", "0003 (1).png", "0003.jpg", "0003_mask.png"]
)
def test_unrelated_image_raises(clip_directory, unrelated_name):
    shutil.copy(clip_directory / "0003.png", clip_directory / unrelated_name)
    with pytest.raises(InputError) as error:
        open_source(clip_directory)
    assert unrelated_name in str(error.value)


def test_directory_of_several_sequences_raises(clip, save_frames):
    for name in ("set/a", "set/b"):
        save_frames(name, clip.frames[:2])
    with pytest.raises(InputError, match="Name a subdirectory"):
        open_source("set")


@pytest.mark.parametrize(
    "matrix",
    [(a, 0, 0, d) for a in (1, -1) for d in (1, -1)]
    + [(0, b, c, 0) for b in (1, -1) for c in (1, -1)],
)
def test_display_matrix_is_applied_to_pixels_and_aspect_ratio(run_ffmpeg, matrix):
    run_ffmpeg(f"{PATTERN} -vf setsar=2 -frames:v 2 stored.mp4")
    video = bytearray(Path("stored.mp4").read_bytes())
    a, b, c, d = matrix
    struct.pack_into(">5i", video, video.index(b"tkhd") + 44, a << 16, b << 16, 0, c << 16, d << 16)
    Path("phone.mp4").write_bytes(video)
    stored, source = list(open_source("stored.mp4"))[1], open_source("phone.mp4")
    displayed = list(source)[1]
    y, x = np.indices(stored.shape[:2])
    new_x, new_y = a * x + c * y, b * x + d * y
    np.testing.assert_array_equal(displayed[new_y - new_y.min(), new_x - new_x.min()], stored)
    assert source.sample_aspect_ratio == (2 if a else Fraction(1, 2))


def test_resolution_change_is_scaled_to_the_first_size(run_ffmpeg):
    for name, size in (("first", "160:120"), ("second", "80:60")):
        options = "-crf 10 -bf 0 -frames:v 12"
        run_ffmpeg(f"{PATTERN} -vf scale={size} {options} {name}.h264")
    Path("both.h264").write_bytes(
        Path("first.h264").read_bytes() + Path("second.h264").read_bytes()
    )
    frames, seconds = zip(*open_source("both.h264").stream, strict=True)
    assert [frame.shape for frame in frames] == [(120, 160, 3)] * 24
    expected = cv2.resize(list(open_source("second.h264"))[3], (160, 120))
    errors = [cv2.absdiff(frame, expected).mean() for frame in frames]
    assert np.argmin(errors) == 15 and errors[15] < 8  # The two interpolate chroma differently.
    assert seconds == pytest.approx(np.arange(24) / 25)


@pytest.mark.parametrize(
    ("matrix", "expected_bgr"),
    [
        # Y = 120, Cg = -20 and Co = 30 in full range: B = Y - Cg - Co, G = Y + Cg, R = Y - Cg + Co.
        ("YCgCo", (110, 100, 170)),
        # B = Y + 1.8814 Cb, G = Y - 0.1646 Cb - 0.5714 Cr and R = Y + 1.4746 Cr.
        *[(name, (82, 106, 164)) for name in ("bt2020nc", "bt2020c", "ICtCp", "chroma-derived-nc")],
    ],
)
def test_uncommon_color_matrix_is_converted(matrix, expected_bgr):
    planes = np.broadcast_to(np.uint8([120, 108, 158])[:, None, None], (3, 48, 96)).copy()
    options = {"x264-params": f"colormatrix={matrix}:colorprim=bt2020:fullrange=on", "qp": "1"}
    with av.open("video.mp4", "w") as container:
        stream = container.add_stream("libx264", 25, options)
        codec = stream.codec_context
        codec.width, codec.height, codec.pix_fmt = 96, 48, "yuv444p"
        container.mux(stream.encode(av.VideoFrame.from_ndarray(planes, format="yuv444p")))
        container.mux(stream.encode(None))
    [frame] = open_source("video.mp4")
    np.testing.assert_allclose(frame[20, 40], expected_bgr, atol=2)


@pytest.mark.parametrize(
    ("timestamps", "expected"),
    [
        ([50, 51, 51, 53, 54], [0, 1, 1, 3, 4]),
        ([50, 52, 51, 53], [0, 2, 2, 3]),
        ([50, 51, 52, 50, 51], [0, 1, 2, 3, 4]),
        ([0, 100, 101, 5, 7], [0, 100, 101, 102, 104]),
        ([None, None, 9, None, 12], [0, 1, 2, 3, 5]),
    ],
)
def test_only_a_clock_restart_shifts_later_timestamps(timestamps, expected):
    normalizer = TimestampNormalizer(25)
    seconds = [normalizer.normalize_timestamp(tick and tick / 25) for tick in timestamps]
    assert seconds == pytest.approx(np.array(expected) / 25)


@pytest.mark.parametrize(
    "names",
    [
        [str(round(1700000000.1234567 + index * 0.0333371, 7)) for index in range(60)],
        [f"t={index / 100}s" for index in range(120)],
        [f"cam2_{index * 0.25}" for index in range(9)],
        [f"take2.{index}" for index in range(1, 30)],
        [f"{take}.{index}" for take in (1, 2) for index in range(1, 13)],
        [f"12_{minute:02d}_{second:02d}" for minute in (1, 2, 3) for second in range(0, 60, 10)],
    ],
    ids=lambda names: names[1],
)
def test_decimal_timestamps_and_dotted_counters_are_ordered(names):
    for index, name in enumerate(names):
        cv2.imwrite(f"{name}.png", np.full((2, 2), index, np.uint8))
    assert [frame[0, 0] for frame in open_source(".")] == list(range(len(names)))


@pytest.mark.parametrize("pattern", ["img_t{0:03}_ch{1:02}", "C{1}-t{0}", "z{1}_{0}", "{0:04}_{1}"])
def test_channels_in_file_names_are_not_frames(pattern):
    for time, channel in np.ndindex(6, 2):
        cv2.imwrite(pattern.format(time, channel) + ".png", np.zeros((2, 2), np.uint8))
    with pytest.raises(InputError, match="different channels"):
        open_source(".")


@pytest.mark.parametrize("name", ["Straße 視頻.MP4", "12:30.mp4", "100%d.mp4", "0"])
def test_video_opens_under_any_name(run_ffmpeg, name):
    run_ffmpeg(f"{PATTERN} -frames:v 5 plain.mp4")
    Path("plain.mp4").rename(name)
    assert len(list(open_source(name))) == 5


@pytest.mark.parametrize(
    ("arguments", "times"),
    [
        *[(f"{LONG_AUDIO} v.{end}", CONSTANT_TIMES) for end in ("mp4", "mkv", "flv", "wmv", "ts")],
        *[(f"{LONG_AUDIO} {PAUSE} v.{end}", PAUSED_TIMES) for end in ("mp4", "flv", "wmv", "mpg")],
        (f"{PAUSE} v.avi", PAUSED_TIMES),
        (f"{PAUSE} -muxrate 200k v.ts", PAUSED_TIMES),
        ("-ss 0.2 -c copy trimmed.mp4", CONSTANT_TIMES[:95]),
        ("-c copy reordered.avi", CONSTANT_TIMES),
        ("-c copy bare.h264", CONSTANT_TIMES),
        ("-c copy -output_ts_offset 50 late.mkv", CONSTANT_TIMES),
        ("-c:v mjpeg -seekable 0 piped.avi", CONSTANT_TIMES),
        ("-c:v wmv2 -seekable 0 piped.wmv", CONSTANT_TIMES),
        ("-c:v libaom-av1 -cpu-used 8 -usage realtime av1.mp4", CONSTANT_TIMES),
        ("-c copy -metadata title=caf\udce9 latin1.avi", CONSTANT_TIMES),
    ],
)
def test_valid_video_yields_all_frames_and_timestamps(run_ffmpeg, arguments, times):
    run_ffmpeg(f"{PATTERN} whole.mp4")
    before, after = ("-ss 0.2", arguments[8:]) if arguments.startswith("-ss") else ("", arguments)
    run_ffmpeg(f"{before} -i whole.mp4 {after}")
    items = list(open_source(arguments.split()[-1]).stream)
    assert [item.seconds for item in items] == pytest.approx(times, abs=0.002)


@pytest.mark.parametrize(
    "output",
    [
        *("-movflags +faststart v.mp4", "v.mkv", "v.avi", "v.mpg", "v.ts", "-c:v libx264 v.flv"),
        *("-c:v wmv2 v.wmv", "-c:v mpeg2video v.mxf", "-c:v mjpeg -seekable 0 v.avi"),
        "-c:v libvpx -deadline realtime -live 1 v.webm",
        "-c:v libaom-av1 -cpu-used 8 -usage realtime -movflags +faststart v.mp4",
        "-c:v libx265 -x265-params log-level=none -movflags +faststart v.mp4",
    ],
)
def test_corruption_raises_before_any_wrong_frame_index(run_ffmpeg, output):
    # Each frame's brightness tells its number, and still does if the frame is partly broken.
    numbered = "nullsrc=s=160x120:r=25:d=4,format=gray,geq=25+2*N,noise=c0s=20:c0f=t"
    run_ffmpeg(f"-f lavfi -i {numbered} -pix_fmt yuv420p -strict -1 -g 10 -q:v 3 {output}")
    path = Path(output.split()[-1])
    video, levels = path.read_bytes(), np.array([frame.mean() for frame in open_source(path)])
    rng = random.Random(0)
    for corruption in ("cut", "zeroed", "zeroed", "zeroed"):
        start = rng.randrange(len(video) * 3 // 10, len(video) * 7 // 10)
        gap_size = len(video) * 15 // 100
        rest = b"" if corruption == "cut" else bytes(gap_size) + video[start + gap_size :]
        path.write_bytes(video[:start] + rest)
        frames = []
        try:
            frames.extend(open_source(path))
        except InputError as error:
            assert path.name in str(error) and "corrupt or truncated" in str(error)
        else:
            assert corruption == "cut" and path.suffix in (".ts", ".mpg")  # They state no length.
        numbers = [abs(levels - frame[:8].mean()).argmin() for frame in frames]
        assert 10 < len(frames) < 100
        # The frames that hold or build on the damage may show anything.
        assert np.allclose(numbers[:-3], range(len(frames) - 3), atol=1)
        assert max(number - index for index, number in enumerate(numbers)) <= 4


@pytest.mark.parametrize("depth", [np.uint8, np.uint16, np.float32])
def test_multi_page_tiff_is_a_video(depth):
    pages = np.random.default_rng(0).uniform(0, 4000, (9, 24, 32)).astype(int).astype(depth)
    Path("parts").mkdir()
    for part in range(3):
        cv2.imwritemulti(f"parts/part_{part}.tif", list(pages[3 * part : 3 * part + 3]))
    np.testing.assert_array_equal(list(open_source("parts")), pages, strict=True)
    np.testing.assert_array_equal(list(open_source("parts/part_0.tif")), pages[:3])
    with pytest.raises(InputError, match="several pages"):
        read_image("parts/part_0.tif")


def test_stack_keeps_its_colors_and_raises_if_truncated(clip):
    cv2.imwritemulti("stack.tif", clip.frames[:9])
    np.testing.assert_array_equal(list(open_source("stack.tif")), clip.frames[:9])
    whole = Path("stack.tif").read_bytes()
    for kept_fraction in (0.05, 0.15, 0.5, 0.97):
        Path("stack.tif").write_bytes(whole[: int(kept_fraction * len(whole))])
        with pytest.raises(InputError, match=r"stack\.tif"):
            list(open_source("stack.tif"))


@pytest.mark.parametrize("style", [{}, {"imagej": True}, {"ome": True}], ids=str)
@pytest.mark.parametrize(("axes", "shape"), [("TCYX", (5, 2)), ("TZYX", (5, 2)), ("CYX", (2,))])
def test_channels_and_slices_in_a_stack_are_not_frames(style, axes, shape):
    pages = np.zeros((*shape, 8, 9), np.uint8)
    tifffile.imwrite("stack.tif", pages, metadata={"axes": axes}, **style)
    assert f"axes are {axes}" in read_until_error("stack.tif")[1]


def test_one_depth_stack_per_time_point_raises():
    for time in range(3):
        pages = np.zeros((5, 8, 9), np.uint8)
        tifffile.imwrite(f"t{time}.tif", pages, imagej=True, metadata={"axes": "ZYX"})
    assert "depth slices" in read_until_error(".")[1]


@pytest.mark.parametrize(
    ("shape", "options"),
    [
        ((5, 8, 9), {"imagej": True, "truncate": True, "metadata": {"axes": "TYX"}}),
        ((5, 8, 9), {"ome": True, "metadata": {"axes": "TYX"}, "compression": "zlib"}),
        ((5, 8, 9), {"byteorder": ">", "bigtiff": True}),
        ((5, 8, 9, 3), {"photometric": "rgb"}),
        ((5, 3, 8, 9), {"photometric": "rgb", "planarconfig": "separate"}),
    ],
)
def test_stack_layouts_give_the_stored_pixels(shape, options):
    pages = np.random.default_rng(0).integers(0, 4000, shape, dtype=np.uint16)
    tifffile.imwrite("stack.tif", pages, **options)
    if pages.ndim == 4:
        pages = np.moveaxis(pages, shape.index(3), -1)[..., ::-1]
    np.testing.assert_array_equal(list(open_source("stack.tif")), pages, strict=True)
    np.testing.assert_array_equal(open_frame_reader("stack.tif").read_frame(3), pages[3])


@pytest.mark.parametrize("writer", ["opencv", "imagej", "imagej-contiguous"])
def test_stack_truncated_anywhere_in_a_directory_raises(writer):
    pages = np.random.default_rng(0).integers(0, 256, (6, 24, 32), dtype=np.uint8)
    for path in ("part0.tif", "part1.tif"):
        if writer == "opencv":
            cv2.imwritemulti(path, list(pages))
        else:
            options = {"truncate": writer != "imagej", "metadata": {"axes": "TYX"}}
            tifffile.imwrite(path, pages, imagej=True, **options)
    content = Path("part1.tif").read_bytes()
    for size in range(10, len(content) - 50, 137):
        Path("part1.tif").write_bytes(content[:size])
        frame_count, message = read_until_error(".")
        assert frame_count == 6 and "part1.tif" in message


@pytest.mark.skipif(sys.platform != "linux", reason="other systems have no such names")
def test_name_need_not_be_utf_8(run_ffmpeg):
    run_ffmpeg(f"{PATTERN} -frames:v 5 caf\udce9.mp4")
    assert len(list(open_source("caf\udce9.mp4"))) == 5


def test_streamed_frames_are_released(clip_directory):
    source = open_source(clip_directory)
    seen = [weakref.ref(next(source.stream).frame) for _ in range(20)]
    assert sum(frame() is not None for frame in seen) <= 1
    source.close()
