import shutil
from collections import Counter

import numpy as np
import pytest

from otb_wrapper.catalogue import CATALOGUE, SETS, get_canonical_name
from otb_wrapper.dataset import Dataset, load_targets
from tgmcf.errors import InputError
from tgmcf.io import textfiles

ROWS = [[10.5, 20, 30, 40], [11, 21, 31, 41.25]]


def test_catalogue_has_the_published_counts():
    assert [len(names) for names in SETS.values()] == [51, 50, 100]
    assert len(set(SETS["OTB-2013"]) & set(SETS["TB-50"])) == 28
    assert len({entry.directory_name for entry in CATALOGUE.values()}) == 98
    assert sum(entry.frame_count for entry in CATALOGUE.values()) == 59_040
    assert sum(bool(entry.excluded_start_frames) for entry in CATALOGUE.values()) == 27
    counts = Counter(code for entry in CATALOGUE.values() for code in entry.attributes)
    codes = ("IV", "OPR", "SV", "OCC", "DEF", "MB", "FM", "IPR", "OV", "BC", "LR")
    assert [counts[code] for code in codes] == [38, 63, 64, 49, 44, 29, 39, 51, 14, 31, 9]


@pytest.mark.parametrize("alias", ["Human4", "Human4-2", "human4_2", "Human4.2"])
def test_aliases_map_to_the_canonical_name(alias):
    assert get_canonical_name(alias) == "Human4-2"


@pytest.mark.parametrize(
    "text",
    [
        "10.5,20,30,40\n11,21,31,41.25",
        "10.5\t20\t30\t40\r\n11 21  31,41.25\r\n",
        "\ufeff10.5, 20, 30, 40,\n\n,,,\n11, 21, 31, 41.25,\n\n",
        "x;y;w;h\n10,5;20;30;40\n11;21;31;41,25\n",
        "10,5\t20\t30\t40\n11\t21\t31\t41,25\n",
        'Run 2 of 2019\n"x","y","w","h"\n"10.5","20","30","40"\n# note\n1.1e1,21,31,41.25',
        "top,left,height,width\n20,10.5,40,30\n21,11,41.25,31\n",
    ],
)
def test_box_file_dialects(tmp_path, text):
    (tmp_path / "boxes.txt").write_bytes(text.encode())
    assert textfiles.read_boxes(tmp_path / "boxes.txt").tolist() == ROWS


def test_nan_rows_keep_their_index(tmp_path):
    (tmp_path / "boxes.txt").write_text("NaN,NaN,NaN,NaN\n1,2,3,4\nnan nan nan nan\n")
    assert np.isnan(textfiles.read_boxes(tmp_path / "boxes.txt")[:, 0]).tolist() == [
        True,
        False,
        True,
    ]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"1,2,3,4\n1,2,3\n", "boxes.txt, line 2"),
        (b"1,2x,3,4\n1,2,3,4\n", "line 1"),
        (b"1,2,3,4\nlost\n1,2,3,4\n", "line 2"),
        (b"#N/A,2,3,4\n1,2,3,4\n", "line 1"),
        (b"1,2,3,4,5\n", "line 1"),
        (b"1,2,inf,4\n", "line 1"),
        (b"x1,y1,x2,y2\n1,2,3,4\n", "corners"),
        (b"\n", "no boxes"),
        ("1,2,3,4".encode("utf-16"), "UTF-8"),
    ],
)
def test_invalid_box_files_raise(tmp_path, content, message):
    (tmp_path / "boxes.txt").write_bytes(content)
    with pytest.raises(InputError, match=message):
        textfiles.read_boxes(tmp_path / "boxes.txt")


def test_file_size_limit_is_enforced(tmp_path):
    with (tmp_path / "boxes.txt").open("wb") as stream:
        stream.truncate(textfiles.MAX_TEXT_BYTES + 1)
    with pytest.raises(InputError, match="limit"):
        textfiles.read_boxes(tmp_path / "boxes.txt")


@pytest.mark.parametrize(
    ("name", "frames", "annotated"),
    [
        ("David", range(1, 771), range(300, 771)),
        ("David", range(300, 771), range(300, 771)),
        ("Football1", range(1, 82), range(1, 75)),
        ("BlurCar3", range(3, 360), range(3, 360)),
        ("Tiger1", range(1, 355), range(6, 355)),
    ],
)
def test_frames_are_chosen_by_number(tmp_path, make_sequence, name, frames, annotated):
    make_sequence(tmp_path / name, frames, annotated)
    assert [int(path.stem) for path in Dataset(tmp_path)[name].images] == list(annotated)


def test_extra_image_does_not_replace_a_missing_frame(tmp_path, make_sequence):
    make_sequence(tmp_path / "Football1", range(1, 82), range(1, 75))
    (tmp_path / "Football1/img/0040.png").unlink()
    with pytest.raises(InputError, match="lacks frame 40"):
        next(Dataset(tmp_path)["Football1"].frames())


@pytest.mark.parametrize(("missing_number", "message"), [(7, "missing between"), (1, "44 images")])
def test_custom_sequence_requires_every_frame(dataset, missing_number, message):
    (dataset / f"One/img/{missing_number:04}.png").unlink()
    with pytest.raises(InputError, match=message):
        next(Dataset(dataset)["One"].frames())


def test_ground_truth_of_the_wrong_length_raises(tmp_path, make_sequence):
    make_sequence(tmp_path / "Deer", range(1, 72), range(1, 71))
    with pytest.raises(InputError, match="70 rows, but OTB's Deer has 71"):
        load_targets(tmp_path)


def test_custom_sequence_may_have_an_otb_name(tmp_path, make_sequence):
    make_sequence(tmp_path / "David")
    [target] = load_targets(tmp_path)
    assert (target.first_frame, target.attributes, len(target.images)) == (1, (), 24)


def test_directory_with_two_targets(tmp_path):
    for path, rows in [("Jogging/1", 307), ("Jogging/2", 307), ("Human4/1", 0), ("Human4/2", 667)]:
        directory, number = path.split("/")
        (tmp_path / directory).mkdir(exist_ok=True)
        (tmp_path / directory / f"groundtruth_rect.{number}.txt").write_text(
            f"{number},1,1,1\n" * rows
        )
    dataset = Dataset(tmp_path)
    assert dataset.names == ["Human4-2", "Jogging-1", "Jogging-2"]
    assert dataset["jogging.2"].truth[0, 0] == 2
    assert dataset.select(["jogging"]) == dataset.select(["otb2013"]) == dataset.names[1:]
    with pytest.raises(InputError, match="OTB-2013 or TB-50"):
        dataset.select(["OTB50"])
    with pytest.raises(InputError, match="Did you mean Human4-2"):
        dataset.select(["Humn4-2"])


def test_nested_directories_and_hidden_files(tmp_path, make_sequence):
    directory = tmp_path / "données 1" / "OTB" / "Clip é" / "Clip é"
    make_sequence(directory)
    for path in list((directory / "img").iterdir()):
        path.rename(path.with_name(f"frame{int(path.stem)}.PNG"))
    for hidden_name in ("img/._frame1.PNG", "img/Thumbs.db", "._groundtruth_rect.txt"):
        (directory / hidden_name).write_bytes(b"\0")
    shutil.copytree(directory, tmp_path / "données 1" / "__MACOSX" / "Other")
    for root in (tmp_path / "données 1", directory):
        [target] = load_targets(root)
        assert target.name == "Clip é"
        assert [path.stem for path in target.images] == [f"frame{n}" for n in range(1, 25)]


def test_duplicate_sequence_names_raise(tmp_path, make_sequence):
    make_sequence(tmp_path / "a" / "Clip")
    make_sequence(tmp_path / "b" / "Clip", top=10)
    with pytest.raises(InputError, match="both called Clip"):
        Dataset(tmp_path)
