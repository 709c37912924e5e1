"""The bounds of docs/accuracy.md, on the first draws of each region and on the hardest points of the full run."""

import math

import pytest

from tests.families.accuracy import distribution_errors, fit_errors
from tests.families.accuracy.distribution_errors import EPSILON, log_density_error, log_tail_error
from tests.families.accuracy.fit_regions import FIT_REGIONS
from tests.families.accuracy.regions import REGIONS

DRAWS = 3
HARD_POINTS = {
    "Binomial, huge trials": ({"trials": 709157, "p": 0.3070989966866356}, 217771),
    "NegativeBinomial, ordinary": ({"mu": 742.0447830271627, "dispersion": 2.824316310735748}, 721),
    "BetaBinomial, many trials": ({"trials": 9302, "p": 0.6460439357442012, "rho": 0.4149969938189516}, 6051),
    "BetaBinomial, rho near 1": ({"trials": 103, "p": 0.10837802477407718, "rho": 0.9999999998346664}, 5),
    "LogNormal, narrow": ({"mu": -18.268465995673296, "sigma": 1.0631611810984387e-09}, 1.164410264055051e-08),
    "Gamma, extreme units": ({"shape": 6.080168079893735, "scale": 1.3661454539508188e170}, 8.908586089130059e170),
    "Beta, huge shapes": ({"a": 22644836703.6798, "b": 50161.79372925917}, 0.9999977860201514),
    "Beta, tiny shapes": ({"a": 0.001797677244443133, "b": 2.0258979328307776e-08}, 0.5905179619589711),
    "Beta, lopsided": ({"a": 80.50559187456345, "b": 67133.43785687315}, 0.0017288280970144988),
    "StudentT, tiny df": (
        {"df": 1.138090270349156e-06, "mu": -0.280808716217323, "sigma": 7.180353132123656},
        -0.39111240199640734,
    ),
}
SERIES_POINTS = [  # a nearly flat tail, and logarithms of x and b that offset
    ("Beta, tiny shapes", {"a": 5.531408309765418e-10, "b": 2.161422482220181e-10}, 0.6869461887028032),
    ("Beta, lopsided", {"a": 0.8686963369475964, "b": 371369676.79389095}, 2.994488893891832e-09),
]


@pytest.mark.parametrize("region", REGIONS, ids=str)
def test_a_distribution_is_within_its_bounds(region):
    draws = list(region.draws(DRAWS))
    if str(region) in HARD_POINTS:
        point, x = HARD_POINTS[str(region)]
        draws.append((point, [x]))
    draws += [(point, [x]) for name, point, x in SERIES_POINTS if name == str(region)]
    worst = {quantity: max(errors) for quantity, errors in distribution_errors.measure(region, draws).items()}
    assert "log-density" in worst
    assert not {name: error for name, error in worst.items() if error.size > distribution_errors.bound(region, name)}


@pytest.mark.parametrize("region", FIT_REGIONS, ids=str)
def test_a_fit_is_within_its_bounds(region):
    errors, _ = fit_errors.measure(region, 1)
    assert not {name: errors[name] for name, bound in fit_errors.BOUNDS.items() if max(errors[name]).size > bound}


def test_each_hard_point_names_a_region():
    assert set(HARD_POINTS) <= set(map(str, REGIONS))


def test_the_measures_see_wrong_answers():
    assert log_density_error(-4 * (1 + 8 * EPSILON), -4) == 8
    assert log_density_error(math.nan, -4) == log_tail_error(-math.inf, -1000) == math.inf
    assert log_tail_error(0, -1e-30) == pytest.approx(1 / EPSILON / math.log(1e30))
