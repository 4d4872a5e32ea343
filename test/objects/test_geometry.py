import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from mpdf_ros.kernels import boxes as kernels
from mpdf_ros.kernels.boxes import BOX, SCORE, WIDTH
from mpdf_ros.objects import geometry
from mpdf_ros.objects.matching import Matched, match

L_SHAPE = np.array([(0, 0), (4, 0), (4, 1), (1, 1), (1, 4), (0, 4)], float)


def test_overlap_is_intersection_over_union():
    others = np.array([[0, 0, 2, 2], [1, 0, 3, 2], [5, 5, 6, 6], [0, 0, 0, 0]], float)
    assert kernels.overlaps(others[:1], others)[0] == pytest.approx([1, 1 / 3, 0, 0])


def test_corners_turn_as_scipy_turns_them():
    turn = Rotation.from_euler("xyz", [20, -35, 110], degrees=True)
    found = kernels.corners(np.array([[1, 2, 3, 4, 2, 1, *turn.as_quat()]]))[0]
    assert found[7] == pytest.approx(turn.apply([2, 1, 0.5]) + np.array([1, 2, 3]))


def test_a_solid_that_reaches_behind_the_camera_stays_on_its_own_side():
    projection = np.array([[500, 0, 480, 0], [0, 500, 240, 0], [0, 0, 1, 0]], float)
    solids = np.array([[2, 0, z, 2, 2, 8, 0, 0, 0, 1] for z in (1, -1)], float)
    boxes, behind = kernels.project(solids, np.eye(4), projection, np.array([960.0, 480] * 2), 0.1)
    assert boxes.ravel() == pytest.approx([580, 0, 960, 480, 0, 0, 0, 0])
    assert behind.tolist() == [False, True]


def test_quaternions_compose_as_scipy_composes_them():
    first, then = Rotation.from_euler("xyz", [[20, -35, 110], [-70, 15, 40]], degrees=True)
    found = geometry.turned(first.as_quat()[None], then.as_quat())[0]
    assert Rotation.from_quat(found).as_matrix() == pytest.approx((then * first).as_matrix())


@pytest.mark.parametrize(
    ("box", "touching"),
    [
        ((0.2, 0.2, 0.4, 0.4), True),
        ((-9, -9, 9, 9), True),
        ((2, -1, 3, 2), True),
        ((2, 2, 3, 3), False),
        ((5, 0, 6, 1), False),
    ],
    ids=["within", "around", "across", "in the notch", "in line with two edges"],
)
def test_a_box_touches_a_concave_polygon(box, touching):
    assert geometry.touch(geometry.outlines(np.array([box], float)), L_SHAPE)[0] == touching


def test_assignment_is_optimal_where_greedy_matching_would_strand_a_box():
    def rows(*lefts):
        made = np.zeros((len(lefts), WIDTH))
        made[:, SCORE], made[:, BOX] = 0.9, np.add.outer(lefts, [0, 0, 10, 10]) * (1, 0, 1, 0)
        made[:, BOX.stop - 1] = 10
        return made

    tables, _ = match(
        [(0, rows(0, 4)[None]), (1, rows(1, -3)[None])], Matched.unseen(rows()[None], 2)
    )
    assert tables[0, ..., BOX.start].tolist() == [[0, -3], [4, 1]]
