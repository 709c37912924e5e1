"""Refuses a user's formula whose total mass is wrong, where a model that is built on it depends on that."""

from collections.abc import Iterator
from functools import lru_cache

import numpy as np

from _likecore.drivers import evaluate
from likecore._engine.samples import Samples
from likecore._models.domains import scatter
from likecore._models.model import Model, values_of
from likecore._models.specification import Composition, Role, Specification

_POINTS = 6
_TOLERANCE = 1e-6


def require_unit_mass(model: Model, samples: Samples) -> None:
    """Before the fit, since a search over a sum that diverges is very slow."""
    whole = formula = model.specification
    while formula.composition not in (None, Composition.REPARAMETERIZATION):
        formula = formula.parts[0]
    roles = {each.role for layer in _layers(whole) for each in layer.parameters}
    is_truncated = any(each.role is Role.LOWER_BOUND for each in whole.constants)
    needs_tails = whole.sums_tails and (is_truncated or samples.censored or samples.has_open_class)
    needs_unit = needs_tails or Role.INFLATION in roles
    if not (needs_unit or Role.WEIGHT in roles) or not (used := samples.used()).any():
        return
    if any(map(np.ndim, formula.layout().slots.values())):
        return
    # A formula may be a distribution only at the values that it is given, such as a whole number of trials.
    known = tuple(float(np.broadcast_to(samples.known[name], used.shape)[used][0]) for name in formula.constant_names)
    masses = [mass for fixed in _fixed_values(model, formula) for mass in _masses(formula, fixed, known)]
    # A factor that all of a mixture's components leave out changes no estimate.
    wrong = [mass for mass in masses if abs(mass / (1 if needs_unit else masses[0]) - 1) > _TOLERANCE]
    if wrong:
        mass = max(masses, key=lambda mass: abs(np.log(mass)))
        need = "Censoring and truncation" if needs_tails else "ZeroInflated and Mixture"
        raise ValueError(
            f"{need} need {formula.name} to be a distribution, but its total mass is {mass:.7g}, not 1. "
            "Include every term of the density, and return -inf outside its support"
        )


def _layers(specification: Specification) -> Iterator[Specification]:
    yield specification
    if specification.parts:
        yield from _layers(specification.parts[0])


def _fixed_values(model: Model, formula: Specification) -> list[tuple[float | None, ...]]:
    """For each of a mixture's components, or else just once. None is free."""
    given = [np.asarray(values_of(model).get(name), dtype=np.float64).ravel() for name in formula.domains]
    count = max(len(layer.parts) for layer in _layers(model.specification)) or 1
    rows = np.array([np.resize(values, count) for values in given]).T.tolist()
    return [tuple(None if np.isnan(value) else value for value in row) for row in rows]


@lru_cache(maxsize=64)
def _masses(formula: Specification, fixed: tuple[float | None, ...], known: tuple[float, ...]) -> tuple[float, ...]:
    """Those that can be found at some ordinary points. Just 1 if it is that at any."""
    layout, masses = formula.layout(), []
    fractions = np.random.default_rng(0).uniform(0.2, 0.75, (len(fixed), _POINTS))
    for point in scatter(formula.domains.values(), layout.groups, fractions).T:
        values = [free if given is None else given for free, given in zip(point, fixed, strict=True)]
        mass: float = evaluate.mass(layout.family, list(np.array([*values, *known])[:, None]), 1).item()
        if abs(mass - 1) < _TOLERANCE:
            return (1.0,)
        if mass > 0:
            masses.append(mass)
    return tuple(masses)
