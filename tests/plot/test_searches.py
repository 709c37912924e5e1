"""What the plots of a minimiser's trace draw, against the methods' own rules."""

import math
from itertools import pairwise

import numpy as np
import pytest
from numpy.testing import assert_allclose

import likecore as lc
from tests.support.checks import close
from tests.support.figures import contours, drawn, outlines


def kicks(v):
    return 200 * v[0] - 122 * math.log(v[0])


def bowl(v):
    return ((v[0] - v[1]) ** 2 + (v[0] - 2) ** 2 + (v[1] - 3) ** 4) / 10


def newton_from(start):
    derivatives = {"jac": lambda v: 200 - 122 / v, "hess": lambda v: [122 / v**2]}
    return lc.optimize.newton(kicks, [start], bounds=[(1e-9, None)], trace=True, **derivatives)


def test_a_newton_step_follows_its_tangent_to_zero():
    ax = lc.plot.newton(newton_from(0.8), kicks, steps=2)
    mu, slopes = drawn(ax, "iterate")
    assert len(mu) == 3
    assert mu[1:] == close(2 * mu[:-1] - mu[:-1] ** 2 / 0.61, 1e-10)
    assert slopes == close(200 - 122 / mu, 1e-10)
    assert drawn(ax, "tangent").ravel() == close([0.8, mu[1], 47.5, 0], 1e-10)
    x, curve = drawn(ax, "derivative")
    assert_allclose(curve, 200 - 122 / x, atol=1e-4)


def test_a_shortened_step_stays_on_its_tangent_and_the_margin_may_leave_the_domain():
    ax = lc.plot.newton(newton_from(30), kicks)
    (start, end), (first, last) = drawn(ax, "tangent")
    assert (last - first) / (end - start) == close(122 / 900, 1e-10)
    x, curve = drawn(ax, "derivative")
    assert x[0] < 0
    assert np.isnan(curve[x < 0]).all()
    assert np.isfinite(curve[x > 0.1]).all()


def test_each_triangle_keeps_two_corners_or_shrinks_to_its_best():
    result = lc.optimize.nelder_mead(bowl, [1, 1], trace=True)
    ax = lc.plot.nelder_mead(result, bowl)
    triangles = [patch.get_xy()[:3] for patch in ax.patches]
    assert 10 < len(triangles) < len(result.simplexes)
    for before, after in pairwise(triangles):
        best, second, worst = sorted(before, key=bowl)
        centre = (best + second) / 2
        moves = [[best, second, centre + t * (centre - worst)] for t in (1, 2, 0.5, -0.5)] + [(before + best) / 2]
        assert any(np.allclose(sorted(move, key=bowl), after) for move in moves)
    assert drawn(ax, "minimum").ravel() == close([2.25, 2.5], 1e-5)
    for height, points in zip(contours(ax).levels, outlines(ax), strict=True):
        assert_allclose(bowl(points.T), height, rtol=0.02)


def test_the_wrong_result_or_function_is_named():
    with pytest.raises(ValueError, match="newton with trace=True"):
        lc.plot.newton(lc.optimize.bfgs(bowl, [0, 0], trace=True), bowl)
    with pytest.raises(ValueError, match="1 coordinate, not 2"):
        lc.plot.newton(lc.optimize.newton(bowl, [0, 0], trace=True), bowl)
    with pytest.raises(ValueError, match="nelder_mead with trace=True"):
        lc.plot.nelder_mead(lc.optimize.nelder_mead(bowl, [0, 0]))
    with pytest.raises(ZeroDivisionError):
        lc.plot.newton(newton_from(0.4), lambda v: 1 / 0)
