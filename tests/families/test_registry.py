"""The registry is complete, and an entry needs little."""

import numpy as np
import pytest

import likecore as lc
from tests.families.accuracy import distribution_errors, fit_errors
from tests.families.accuracy.regions import MODERATE, Region
from tests.families.entry import Family
from tests.families.fuzz import draws, theory
from tests.families.fuzz.cases import RandomData
from tests.families.fuzz.coordinates import shape_and_scale
from tests.families.fuzz.trial import examine
from tests.families.registry import BUILT_IN, ENTRIES, weibull

TAKE_A_FAMILY = {lc.Model, lc.Mixture, lc.Regression, lc.Shifted, lc.Truncated, lc.ZeroInflated}
OF_LABELS = {
    lc.Ordinal
}  # whose values are no numbers; tests/models/test_levels.py and fuzz/test_levels.py have its checks


def test_every_exported_family_has_one_entry():
    exported = [getattr(lc, name) for name in lc.__all__]
    models = {each for each in exported if isinstance(each, type) and issubclass(each, lc.Model)}
    assert {family.model for family in BUILT_IN.values()} == models - TAKE_A_FAMILY - OF_LABELS
    assert len({family.name for family in ENTRIES}) == len(ENTRIES)


@pytest.mark.parametrize("name", sorted(BUILT_IN.keys() - {"ProductMultinomial"}))
def test_an_entry_reaches_every_suite(name):
    family = BUILT_IN[name]
    assert family.regions
    assert family.fit_regions or not family.has_regular_parameters
    assert family.random_data
    assert family.log_tails or family.width


def test_the_twin_supplies_what_an_entry_leaves_out():
    ordinary = Region("ordinary", {"shape": (0.5, 10), "scale": MODERATE})
    family = Family(
        lc.Weibull,
        weibull.log_density,
        weibull.FAMILY.twin,
        typical=[(1.5, 2)],
        log_tails=weibull.log_tails,
        regions=[ordinary],
        fit_regions=[ordinary],
        random_data=RandomData(draws.positives, theory.unless_constant, shape_and_scale),
    )
    (region,), (fit_region,) = family.regions, family.fit_regions
    errors = distribution_errors.measure(region, region.draws(2))
    assert all(max(errors[quantity]).size <= region.bound for quantity in distribution_errors.QUANTITIES)
    errors, _ = fit_errors.measure(fit_region, 1)
    assert all(max(errors[quantity]).size <= bound for quantity, bound in fit_errors.BOUNDS.items())
    counts, faults = examine(
        family.random_data, {"x": family.example().sample((1, 9))}, {}, 1, np.random.default_rng(1)
    )
    assert (counts["challenged"], faults) == (1, [])
