"""Refuses a user's formula whose total mass or `logcdf` is wrong, where a model that is built on it depends on that."""

from collections.abc import Callable, Iterator
from functools import lru_cache

import numpy as np

from _likecore.drivers import evaluate
from likecore._base.types import Doubles
from likecore._engine.samples import Samples
from likecore._models.domains import scatter
from likecore._models.model import Model, parts_of, values_of
from likecore._models.specification import Composition, Role, Specification

_POINTS = 6
_TOLERANCE = 1e-6
_QUANTILES = np.linspace(0.1, 0.9, 5)
_Fixed = tuple[float | None, ...]
_Curve = Callable[[Doubles], Doubles]


def require_distribution(model: Model, samples: Samples) -> None:
    """Before the fit, since a search over a sum that diverges is very slow."""
    whole, mixed = model.specification, model
    while parts_of(mixed) and not mixed.specification.has_unlike_parts:
        mixed = parts_of(mixed)[0]
    for part in parts_of(mixed) or [model]:
        _require_of_formula(part, whole, samples, is_one_of_several=bool(parts_of(mixed)))


def _require_of_formula(model: Model, whole: Specification, samples: Samples, *, is_one_of_several: bool) -> None:
    formula = model.specification
    while formula.composition not in (None, Composition.REPARAMETERIZATION):
        formula = formula.parts[0]
    if is_one_of_several and formula.is_built_in:
        return
    roles = {each.role for layer in _layers(whole) for each in layer.parameters}
    is_truncated = bool(whole.constants_with(Role.LOWER_BOUND))
    uses_tails = is_truncated or samples.censored or samples.has_open_class
    needs_tails = whole.sums_tails and uses_tails
    needs_unit = needs_tails or is_one_of_several or Role.INFLATION in roles
    if not (needs_unit or uses_tails or Role.WEIGHT in roles) or not (used := samples.used()).any():
        return
    if any(map(np.ndim, formula.layout().slots.values())):
        return
    # A formula may be a distribution only at the values that it is given, such as a whole number of trials.
    known = tuple(float(np.broadcast_to(samples.known[name], used.shape)[used][0]) for name in formula.constant_names)
    if uses_tails and not needs_tails:
        _require_matching_tails(formula, _fixed_values(model, formula)[0], known)
    if not (needs_unit or Role.WEIGHT in roles):
        return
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


def _fixed_values(model: Model, formula: Specification) -> list[_Fixed]:
    """For each of a mixture's components, or else just once. None is free."""
    given = [np.asarray(values_of(model).get(name), dtype=np.float64).ravel() for name in formula.domains]
    count = max(len(layer.parts) for layer in _layers(model.specification)) or 1
    rows = np.array([np.resize(values, count) for values in given]).T.tolist()
    return [tuple(None if np.isnan(value) else value for value in row) for row in rows]


def _ordinary_points(formula: Specification, fixed: _Fixed, known: tuple[float, ...]) -> Iterator[list[Doubles]]:
    """Arguments for the core."""
    fractions = np.random.default_rng(0).uniform(0.2, 0.75, (len(fixed), _POINTS))
    for point in scatter(formula.domains.values(), formula.layout().groups, fractions).T:
        values = [free if given is None else given for free, given in zip(point, fixed, strict=True)]
        yield list(np.array([*values, *known])[:, None])


@lru_cache(maxsize=64)
def _masses(formula: Specification, fixed: _Fixed, known: tuple[float, ...]) -> tuple[float, ...]:
    """Those that can be found at some ordinary points. Just 1 if it is that at any."""
    masses = []
    for arguments in _ordinary_points(formula, fixed, known):
        mass: float = evaluate.mass(formula.layout().family, arguments, 1).item()
        if abs(mass - 1) < _TOLERANCE:
            return (1.0,)
        if mass > 0:
            masses.append(mass)
    return tuple(masses)


@lru_cache(maxsize=64)
def _require_matching_tails(formula: Specification, fixed: _Fixed, known: tuple[float, ...]) -> None:
    """The density may lack a constant factor, which changes no estimate. Atoms and kinks may spoil a few ratios."""
    with np.errstate(all="ignore"):
        ratios = np.concatenate([_rise_ratios(formula, each) for each in _ordinary_points(formula, fixed, known)])
    ratios = ratios[np.isfinite(ratios)]
    if len(ratios) and np.mean(abs(ratios - np.median(ratios)) < 1e-3 * np.median(ratios)) < 0.5:
        raise ValueError(
            f"Censoring and truncation use the logcdf of {formula.name}, which does not rise as its density says. "
            "Correct one of the two; check_family tests them at a point that you give"
        )


def _rise_ratios(formula: Specification, arguments: list[Doubles]) -> Doubles:
    family = formula.layout().family
    x = evaluate.quantile(family, _QUANTILES, arguments, False).ravel()
    rises, masses = rises_and_masses(
        lambda at: np.exp(evaluate.log_tail(family, at, arguments, False).ravel()),
        lambda at: np.exp(evaluate.log_density(family, at, arguments, 0).ravel()),
        x,
        None if formula.support.discrete else 1e-4 * np.gradient(x),
    )
    return rises / masses


def rises_and_masses(cdf: _Curve, density: _Curve, x: Doubles, half: Doubles | None) -> tuple[Doubles, Doubles]:
    """The probability within `half` of each x, or with None of each count: by the one function, and by the other."""
    if half is None:
        return cdf(x) - cdf(x - 1), density(x)
    nodes, weights = np.polynomial.legendre.leggauss(8)
    heights = density((x[:, None] + half[:, None] * nodes).ravel()).reshape(-1, len(nodes))
    return cdf(np.add(x, half)) - cdf(np.subtract(x, half)), heights @ weights * half
