import numpy as np
import pytest
from vot.region import Polygon, Rectangle, calculate_overlap

from tgmcf.errors import InputError
from vot_integration.regions import get_mask_box, get_polygon_box


def test_axis_aligned_polygon_box_has_iou_1():
    corners = [(10, 20), (30, 20), (30, 60), (10, 60)]
    assert calculate_overlap(Rectangle(*get_polygon_box(corners)), Polygon(corners)) == 1


@pytest.mark.parametrize("seed", range(20))
def test_rotated_rectangle_box_preserves_center_and_area(seed):
    random = np.random.default_rng(seed)
    center, size, angle = random.uniform(-20, 500, 2), random.uniform(2, 200, 2), seed / 3
    rotation = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
    corners = center + (np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)]) * size / 2) @ rotation

    x, y, width, height = get_polygon_box(corners[:: (-1) ** seed])

    assert (width - 1) * (height - 1) == pytest.approx(size.prod())
    assert (x + (width - 1) / 2, y + (height - 1) / 2) == pytest.approx(center, abs=1e-9)


def test_degenerate_polygon_box_has_positive_size():
    assert get_polygon_box([5, 5, 9, 5, 9, 5, 5, 5]) == (5, 5, 5, 1)


def test_mask_box_is_bounding_box():
    assert get_mask_box([[0, 0, 0], [0, 1, 1], [0, 0, 1], [0, 1, 0]], (10, 20)) == (11, 21, 2, 3)
    with pytest.raises(InputError, match="empty"):
        get_mask_box(np.zeros((3, 3)))
