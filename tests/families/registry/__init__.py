"""The families under test. A `Family` in any file of this folder goes through conformance, accuracy and random data."""

import pkgutil
from importlib import import_module

import pytest

from tests.families.entry import Case, Family
from tests.families.mixtures import mixture_of


def discover():
    """Counts come first, then continuous families, then those of several variables."""
    modules = [import_module(f"{__name__}.{module.name}") for module in pkgutil.iter_modules(__path__)]
    found = [value for module in modules for value in vars(module).values() if isinstance(value, Family)]
    return sorted(found, key=lambda family: (not family.log_tails, not family.is_discrete, family.name))


ENTRIES = discover()
BUILT_IN = {family.name: family for family in ENTRIES if isinstance(family.model, type)}  # the rest are wrapped
FAMILIES = [family for family in ENTRIES if family.log_tails]  # of one variable
MIXTURES = [mixture_of(family) for family in ENTRIES if family.mixtures]
STRUCTURED = [family for family in ENTRIES if not family.log_tails] + MIXTURES
EVERY = FAMILIES + STRUCTURED

REGIONS = [region for family in ENTRIES for region in family.regions]
FIT_REGIONS = [region for family in ENTRIES for region in family.fit_regions]
RANDOM_DATA = {
    case.name: case for family in ENTRIES if family.random_data for case in family.random_data.with_variants()
}


def cases(*kinds, among=FAMILIES, where=lambda family: True):
    """Parametrises a test's `case` over those kinds of point."""
    chosen = [
        Case(family, values) for family in filter(where, among) for kind in kinds for values in getattr(family, kind)
    ]
    return pytest.mark.parametrize("case", chosen, ids=repr)
