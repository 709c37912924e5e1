"""Refuses a user's formula for counts whose tails a fit would sum, if its total mass is not 1."""

from functools import lru_cache

import numpy as np

from _likecore.drivers import evaluate
from likecore._engine.samples import Samples
from likecore._models.domains import scatter
from likecore._models.model import Model, values_of
from likecore._models.specification import Composition, Role, Specification

_POINTS = 6


def require_unit_mass(model: Model, samples: Samples) -> None:
    """Before the fit, since a search over a sum that diverges is very slow."""
    formula = model.specification
    is_truncated = any(each.role is Role.LOWER_BOUND for each in formula.constants)
    if not (is_truncated or samples.censored or samples.has_open_class) or not (used := samples.used()).any():
        return
    while formula.composition not in (None, Composition.REPARAMETERIZATION):
        formula = formula.parts[0]
    if any(map(np.ndim, formula.layout().slots.values())):
        return
    # A formula may be a distribution only at the values that it is given, such as a whole number of trials.
    fixed = tuple(_first(values_of(model).get(name)) for name in formula.domains)
    known = tuple(float(np.broadcast_to(samples.known[name], used.shape)[used][0]) for name in formula.constant_names)
    if (mass := _wrong_mass(formula, fixed, known)) is not None:
        raise ValueError(
            f"the tails of {formula.name}, which censoring and truncation need, cannot be computed: its total mass "
            f"is {mass:.7g}, not 1. Include every term of the density, and return -inf outside its support"
        )


def _first(values: object) -> float | None:
    """None if it is free. A mixture has a value for each component."""
    first = float(np.asarray(values, dtype=np.float64).flat[0])
    return None if np.isnan(first) else first


@lru_cache(maxsize=64)
def _wrong_mass(formula: Specification, fixed: tuple[float | None, ...], known: tuple[float, ...]) -> float | None:
    """The mass at an ordinary point. None if it is 1 at any such point, or is found at none."""
    layout, wrong = formula.layout(), None
    fractions = np.random.default_rng(0).uniform(0.2, 0.75, (len(fixed), _POINTS))
    for point in scatter(formula.domains.values(), layout.groups, fractions).T:
        values = [free if given is None else given for free, given in zip(point, fixed, strict=True)]
        mass: float = evaluate.mass(layout.family, list(np.array([*values, *known])[:, None]), 1).item()
        if abs(mass - 1) < 1e-6:
            return None
        if wrong is None and mass > 0:
            wrong = mass
    return wrong
