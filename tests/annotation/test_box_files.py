"""Keyframe files as users, MOT tools and CVAT save them."""

import zipfile
from pathlib import Path

import pytest

from tgmcf.annotation.box_files import format_keyframe_file, read_box_file
from tgmcf.annotation.keyframes import group_by_target
from tgmcf.errors import InputError

HEADER = "frame,target,x,y,width,height\n"
CVAT_XML = """<?xml version="1.0" encoding="utf-8"?>
<annotations><version>1.1</version>
  <track id="3" label="red car" source="manual">
    <box frame="5" keyframe="1" outside="0" occluded="0" xtl="10.5" ytl="20" xbr="30.5" ybr="60"/>
    <box frame="6" keyframe="0" outside="0" occluded="0" xtl="11" ytl="20" xbr="31" ybr="60"/>
    <box frame="7" keyframe="1" outside="1" occluded="0" xtl="12" ytl="20" xbr="32" ybr="60"/>
  </track>
</annotations>"""


def read_keyframes(text, **options):
    Path("boxes.txt").write_bytes(text.encode())
    return group_by_target(read_box_file(Path("boxes.txt"), **options).keyframes)


@pytest.mark.parametrize(
    "text",
    [
        "\ufeffFrame;Target;X;Y;Width;Height;note\r\n12;0;1,5;2;3;4;a, b\r\n;;;;;;\r\n",
        'My fixes\n\n"h","w","y","x","frame"\n4, 3, 2, "1.5", 12.0\n',
        "frame\ttarget\tx\ty\twidth\theight\n12\t0\t1.5\t2\t3\t4",
        "frame target  x y width height\n  12 0  1.5 2 3 4",
        "Frame ID,bb_left,bb_top,bb_width,bb_height\n12,1.5,2,3,4",
    ],
)
def test_csv_dialects_give_the_same_keyframe(text):
    assert read_keyframes(text) == {0: {12: (1.5, 2, 3, 4)}}


@pytest.mark.parametrize("name", ["id", "Track ID", "target_id", "object", "trackNo", "tracker_id"])
def test_id_column_separates_targets(name):
    assert [*read_keyframes(f"frame,{name},x,y,w,h\n0,1,1,2,3,4\n9,2,5,6,7,8")] == [1, 2]


def test_labels_are_compared_in_unicode_normal_form():
    read_keyframes("frame,x,y,w,h,label\n0,1,2,3,4,cafe\u0301\n9,1,2,3,4,caf\u00e9")
    assert read_box_file(Path("boxes.txt")).labels == {0: "caf\u00e9"}


def test_track_id_takes_precedence_over_a_row_id():
    assert [*read_keyframes("id,frame,track_id,x,y,w,h\n1,0,7,1,2,3,4\n2,9,7,5,6,7,8")] == [7]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (HEADER + "1.5,0,1,2,3,4", "line 2: frame: expected an integer"),
        (HEADER + "1.000,0,1,2,3,4", "line 2: frame"),
        (HEADER + "-1,0,1,2,3,4", "line 2: frame"),
        (HEADER + "1,,1,2,3,4", "line 2: target"),
        (HEADER + '1,0,"1,234",2,3,4', "line 2: x"),
        (HEADER + "1,0,1,5,2,3,4", "expected 6 columns"),
        (HEADER + "1,0,1,2,3", "line 2: height"),
        ("frame,player,x,y,w,h\n0,1,1,2,3,4\n9,2,5,6,7,8", "'player' may distinguish"),
        ("frame,label,x,y,w,h\n0,cat,1,2,3,4\n9,dog,5,6,7,8", "labeled both"),
        ("frame,x1,y1,x2,y2\n1,1,2,3,4", "corners"),
        ("x,y,w,h\n1,2,3,4", "each of frame"),
        ("0,0,1,2,3,4", "without a header this is a MOT frame"),
        ("1,-1,1,2,3,4,0.9,-1,-1,-1", "MOT id"),
        ("<annotations><image id='0'/></annotations>", "CVAT for video"),
        (CVAT_XML[:200], "not valid CVAT XML"),
        (CVAT_XML.replace('occluded="0"', 'rotation="30"'), "rotated"),
    ],
)
def test_ambiguous_or_invalid_file_raises(text, cause):
    with pytest.raises(InputError, match=cause):
        read_keyframes(text)


def test_lost_row_is_absent_unless_picked_out_and_retyped():
    rows = ["1,1.00,2.00,3.00,4.00,1", "5,1,2,3,4,1", "6,1,2,3,4,TRUE", "9,1,2,3,4,1"]
    keyframes = read_keyframes("\n".join(["frame,x,y,width,height,lost", *rows]))
    assert keyframes == {0: {1: None, 5: None, 6: None, 9: (1, 2, 3, 4)}}


def test_mot_gaps_are_absences_only_in_a_dense_file():
    sparse = "3,2,11,21,5,6,1,1,1\n50,2,11,21,5,6,1,1,1\n3,9,1,1,5,6,0,1,1\n"
    box = (10, 20, 5, 6)
    assert read_keyframes(sparse) == {1: {2: box, 49: box}}
    expected = {0: None, 2: box, 3: box, 4: None, 49: box, 50: None}
    assert read_keyframes(sparse + "4,2,11,21,5,6,1,1,1") == {1: expected}


def test_cvat_tracks_give_keyframes_absences_and_labels():
    expected = {3: {0: None, 5: (10.5, 20, 20, 40), 7: None}}
    assert read_keyframes(CVAT_XML) == expected
    assert read_keyframes(CVAT_XML, keyframes_only=False)[3][6] == (11, 20, 20, 40)
    with zipfile.ZipFile("task.zip", "w") as archive:
        archive.writestr("annotations.xml", CVAT_XML)
    box_file = read_box_file(Path("task.zip"))
    assert (group_by_target(box_file.keyframes), box_file.labels) == (expected, {3: "red car"})


def test_mot_archive_has_zero_based_pixels_and_class_names():
    with zipfile.ZipFile("task.zip", "w") as archive:
        archive.writestr("gt/labels.txt", "ball\nplayer\n")
        archive.writestr("gt/gt.txt", "1,1,20.0,100.0,36.0,36.0,1,2,1.0\n")
    box_file = read_box_file(Path("task.zip"))
    assert group_by_target(box_file.keyframes) == {0: {0: (20, 100, 36, 36)}}
    assert box_file.labels == {0: "player"}


def test_written_file_is_read_back_exactly():
    keyframes = {0: {0: None, 1200: (1.234, 1234.56, 3, 4)}, 5: {7: (-1, 2, 3, 4)}}
    labels = {0: 'Größe, "7"; a\\b', 5: "1,5"}
    assert read_keyframes(format_keyframe_file(keyframes, labels)) == keyframes
    assert read_box_file(Path("boxes.txt")).labels == labels
