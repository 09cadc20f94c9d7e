import numpy as np
import pytest

from tgmcf.errors import InputError
from tgmcf.io import textfiles
from tgmcf.io.tables import parse_table


@pytest.fixture
def write_file(tmp_path):
    def write(text):
        (tmp_path / "rows.txt").write_text(text, encoding="utf-8")
        return tmp_path / "rows.txt"

    return write


@pytest.mark.parametrize(
    "text",
    [
        "# x y w h\n1.5 2 3 4",
        "# Format: y, x, h, w\n2,1.5,4,3",
        "bb_left,bb_top,bb_width,bb_height\n1.5,2,3,4",
        "Width (px);Height (px);X1;Y1\n3;4;1,5;2",
        "My own ground truth\n1.5,2,3,4",
        "# My own ground truth\n1.5 2 3 4",
        "sep=;\nBoxes\n1.5;2;3;4",
        "1,50;2,00;3,00;4,00",
        "x;y;w;h\n1,5;2,0;3,0;4,0",
        "1.5e+00,+2,3.,.4e1",
    ],
)
def test_header_orders_columns_and_title_is_skipped(write_file, text):
    assert textfiles.read_boxes(write_file(text)).tolist() == [[1.5, 2, 3, 4]]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("x0,y0,x1,y1\n1,2,3,4", "names corners"),
        ("xtl,ytl,xbr,ybr\n1,2,3,4", "names corners"),
        ("# left top right bottom\n1,2,3,4", "names corners"),
        ("cx,cy,w,h\n1,2,3,4", "names centers"),
        ("center x,center y,width,height\n1,2,3,4", "names centers"),
        ("x_center y_center width height\n1 2 3 4", "names centers"),
        ("a,b,c,d\n1,2,3,4", "supported"),
        ("links oben breite höhe\n1 2 3 4", "supported"),
        ("row,col,h,w\nA title\n1,2,3,4", "supported"),
        ("frame,x,y,size\n1,2,3,4", "supported"),
        ("frame,id,x,y,w,h\n1,1,1,2,3,4", "supported"),
        ("21,101;57,101;57,137;21,137\n23,101;59,101;59,137;23,137", "could be points"),
        ("21,101 57,101 57,137 21,137", "could be points"),
        ("21,101;57,137", "could be points"),
        ("1,2,3,1e999\n1,2,3,4", "neither numbers"),
    ],
)
def test_unsupported_columns_raise_with_file_and_line(write_file, text, cause):
    with pytest.raises(InputError, match=rf"rows\.txt, line 1: .*{cause}"):
        textfiles.read_boxes(write_file(text))


def test_header_orders_a_polygon_and_must_match_the_column_count(write_file):
    [row] = textfiles.read_rows(write_file("x1,x2,x3,y1,y2,y3\n1,3,5,2,4,6"))
    assert row.text == "1,2,3,4,5,6"
    with pytest.raises(InputError, match="line 2: expected 4 columns as in the header, found 6"):
        textfiles.read_rows(write_file("x,y,w,h\n1,2,3,4,5,6"))


@pytest.mark.parametrize("seed", range(20))
def test_random_boxes_round_trip_in_any_dialect(write_file, seed):
    random = np.random.default_rng(seed)
    boxes = random.uniform(-5, 400, (8, 4)).round(random.integers(3))
    order, separator = random.permutation(4), random.choice([",", ";", "\t", " ", ", "])
    point = "." if "," in separator else random.choice([".", ","])
    lines = [separator.join(np.array(["x", "y", "w", "h"])[order])]
    lines += [separator.join(f"{v:g}".replace(".", point) for v in box[order]) for box in boxes]
    assert np.array_equal(textfiles.read_boxes(write_file("\n".join(lines))), boxes)


@pytest.mark.parametrize(
    "text",
    [
        "0\n1\n1",
        "FALSE\nTRUE\ntrue\nFalse\n\n",
        "occluded\n0\n1\n1\n0",
        "0\n\n1\n\n1\n\n0",
        "0,1,1,0",
        "0.00e+00\n1e+00\n1.\n0",
        "0.0,\n1.0,\n1.0,",
    ],
)
def test_flag_file_dialects(write_file, text):
    assert textfiles.read_flags(write_file(text), 4).tolist() == [False, True, True, False]


def test_blank_lines_are_0_if_the_last_frame_is_flagged(write_file):
    assert textfiles.read_flags(write_file("\n1\n\n1\n"), 4).tolist() == [False, True, False, True]


@pytest.mark.parametrize(
    ("text", "line"),
    [
        ("\n\n1", 1),
        ("0\n\n1\n1", 2),
        ("1\n\n1", 2),
        ("no\n1", 1),
        ("no\nyes", 1),
        ("0\n2", 2),
        ("0\n" * 5, 5),
    ],
)
def test_ambiguous_flag_files_raise(write_file, text, line):
    with pytest.raises(InputError, match=f"line {line}:"):
        textfiles.read_flags(write_file(text), 4)


def test_line_limit_is_enforced(write_file):
    with pytest.raises(InputError, match="500,000 lines"):
        textfiles.read_boxes(write_file("\n" * 500_001))


@pytest.mark.parametrize(
    "text",
    [
        "x;y;width;height\n998,5;214;34;81\n1.195;214,5;34;81",
        "998,5;214;34;81\n1.195;214,5;34;81",
        "998,5\t214\t34\t81\n1.195,0\t214,5\t34\t81",
        "998.5;214;34;81\n1,195;214.5;34;81",
        '998.5,214,34,81\n"1,195.00",214.5,34,81',
        'x,y,w,h\n998.5,214,34,81\n"1,195",214.5,34,81',
    ],
)
def test_thousands_separator_is_inferred_from_the_decimal_separator(write_file, text):
    expected = [[998.5, 214, 34, 81], [1195, 214.5, 34, 81]]
    assert textfiles.read_boxes(write_file(text)).tolist() == expected


@pytest.mark.parametrize(
    "text", ["1.195,214,34,81", "1.195\t2.000\t3.000\t4.000", "1,195;214,5;34;81"]
)
def test_three_decimals_are_not_thousands(write_file, text):
    assert textfiles.read_boxes(write_file(text))[0, 0] == 1.195


@pytest.mark.parametrize(
    "text", ["1.195;214;34;81", "1,195;214;34;81", "x y w h\n1.195 2,5 3.5 4", "1.195\t2\t3\t4"]
)
def test_ambiguous_separator_raises(write_file, text):
    with pytest.raises(InputError, match=r"line \d: .* decimal or a thousands separator"):
        textfiles.read_boxes(write_file(text))


@pytest.mark.parametrize(
    "text",
    [
        '\ufeffFrame;Track ID;X;Y;W;H;note\r\n12;0;1,5;2;3;4;"a; b"\r\n;;;;;;\r\n13;0;;;;',
        'Title\n"frame","track_id","left","top","w","h","note"\n12, 0, "1.5", 2, 3, 4, a; b\n13,0',
        "frame\ttrackid\tx\ty\tw\th\tnote\n# comment\n12\t0\t1.5\t2\t3\t4\ta; b\n13\t0\t\t\t\t\t",
    ],
)
def test_table_keeps_extra_columns_and_empty_cells(text):
    table = parse_table(text, "boxes.csv")
    assert table.columns == ["frame", "trackid", "x", "y", "width", "height", "note"]
    first, second = table.rows
    numbers = [table.parse_number(cell, first.location) for cell in first.cells[:6]]
    assert (numbers, first.cells[6]) == ([12, 0, 1.5, 2, 3, 4], "a; b")
    assert second.cells == ["13", "0", "", "", "", "", ""]


def test_quoted_cell_may_span_lines():
    table = parse_table('x,y,w,h,note\n1,2,3,4,"a\nb"\n5,6,7,8,c', "boxes.csv")
    assert [(row.cells[4], row.location[-6:]) for row in table.rows] == [
        ("a\nb", "line 2"),
        ("c", "line 4"),
    ]


@pytest.mark.parametrize("cell", ["1.5", "1.000", "", "nan"])
def test_non_integer_cell_raises(cell):
    table = parse_table(f"frame,x,y,w,h\n{cell},1,2,3,4", "boxes.csv")
    with pytest.raises(InputError, match="line 2: expected a"):
        table.parse_integer(cell, table.rows[0].location)


@pytest.mark.parametrize("text", ["", "0\n1"])
def test_short_flag_file_raises_unless_allowed(write_file, text):
    assert len(textfiles.read_flags(write_file(text), 4)) == 4
    with pytest.raises(InputError, match="expected 4 flags"):
        textfiles.read_flags(write_file(text), 4, allow_short=False)
