"""Newton's method, stopped by the change in the function's value."""

import numpy as np
import pytest

import likecore as lc


@pytest.mark.parametrize("ftol", [1, 1e-2, 1e-6])
def test_it_stops_at_the_first_small_change(ftol):
    result = lc.optimize.newton(lambda v: np.cosh(v[0] - 1), [5], ftol=ftol, trace=True)
    changes = -np.diff(result.path_values)
    assert changes[-1] < ftol <= changes[:-1].min()
    assert (result.success, result.status, result.fun) == (True, 7, result.path_values[-1])


def test_it_does_not_stop_at_a_saddle():
    result = lc.optimize.newton(lambda v: v[0] ** 2 + 1e-3 * (v[1] ** 2 - 1) ** 2, [0, 1e-9], ftol=1e-2)
    assert abs(result.x[1]) > 0.57  # past the inflection


@pytest.mark.parametrize("ftol", [0, -1, np.nan])
def test_it_must_be_positive(ftol):
    with pytest.raises(ValueError, match="ftol must be positive"):
        lc.optimize.newton(lambda v: v[0] ** 2, [1], ftol=ftol)
