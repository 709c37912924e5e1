"""The bounds of docs/reference/accuracy.md, on the first draws of each region and the full run's hardest points."""

import math

import pytest

from tests.families.accuracy import distribution_errors, fit_errors
from tests.families.accuracy.distribution_errors import EPSILON, log_density_error, log_tail_error
from tests.families.registry import FIT_REGIONS, REGIONS

DRAWS = 3


@pytest.mark.parametrize("region", REGIONS, ids=str)
def test_a_distribution_is_within_its_bounds(region):
    draws = [*region.draws(DRAWS), *((point, [x]) for point, x in region.hard_points)]
    worst = {quantity: max(errors) for quantity, errors in distribution_errors.measure(region, draws).items()}
    assert "log-density" in worst
    assert not {name: error for name, error in worst.items() if error.size > distribution_errors.bound(region, name)}


@pytest.mark.parametrize("region", FIT_REGIONS, ids=str)
def test_a_fit_is_within_its_bounds(region):
    errors, _ = fit_errors.measure(region, 1)
    assert not {name: errors[name] for name, bound in fit_errors.BOUNDS.items() if max(errors[name]).size > bound}


def test_the_measures_see_wrong_answers():
    assert log_density_error(-4 * (1 + 8 * EPSILON), -4) == 8
    assert log_density_error(math.nan, -4) == log_tail_error(-math.inf, -1000) == math.inf
    assert log_tail_error(0, -1e-30) == pytest.approx(1 / EPSILON / math.log(1e30))
