"""What each estimate is judged against: its true value and the Cramer-Rao bound."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple, cast

import numpy as np

from _likecore.drivers import evaluate
from _likecore.drivers.surface import Quantity, Surface
from likecore._base.checks import warn
from likecore._base.display import plural
from likecore._base.parallel import Stop
from likecore._base.status import FitWarning
from likecore._base.types import Doubles, UserFunction, Value
from likecore._engine.regularity import irregularity
from likecore._engine.samples import Samples
from likecore._inference.derived.delta import delta_method
from likecore._models.composed.mixture import as_fitted, components_of
from likecore._models.covariates.fitted_rows import distribution_given
from likecore._models.covariates.random_intercept import random_intercept_of
from likecore._models.covariates.regression import columns_of, family_of, link_of, rows_of, varying_parts
from likecore._models.distribution import Discrete
from likecore._models.layout import symmetric_slots
from likecore._models.model import Model, constants_of, known_columns, layout_of, model_at
from likecore._models.nesting import names_agree, rewritten
from likecore._models.specification import Parameter
from likecore._models.univariate import Univariate, as_univariate
from likecore._studies.plan.designs import Censoring, unexposed
from likecore._studies.plan.scenarios import Scenario
from likecore._studies.replicates.analyses import FittedModel
from likecore._studies.replicates.containment import nested
from likecore._studies.replicates.estimands import Estimand, value_of
from likecore._studies.replicates.results import Results

_INSIDE = 2.0**-20  # the standard errors by which a true value leaves its edge, so that it has two sides
_NEARLY_INFINITE = 1e15
_MOST_OUTCOMES = 4_000_000
_NEGLIGIBLE = 1e-15

# The tanh-sinh rule on (0, 1), which is not troubled by a score that is infinite at either end.
_STEPS = np.linspace(-3, 3, 49)
_SHARES = 1 / (1 + np.exp(-math.pi * np.sinh(_STEPS)))
_MASSES = np.cosh(_STEPS) * _SHARES * _SHARES[::-1]
_MASSES /= _MASSES.sum()


class Truth(NamedTuple):
    value: float
    cramer_rao: float
    unit: float  # errors are summed in this power of 2, so that fourth powers stay in range

    @property
    def centre(self) -> float:
        return self.value if math.isfinite(self.value) else 0.0


def truths_of(
    trial: Results, fitted: FittedModel | None, scenario: Scenario, functions: Mapping[str, UserFunction], stop: Stop
) -> dict[str, Truth]:
    """For the analysis that found `trial`, which is `fitted` if it fits a model."""
    truth, bounds = scenario.truth, {}
    if truth is None:
        values = _numbers(scenario.values)
    else:
        if fitted and len(components_of(fitted.model)) == len(components_of(truth)):
            truth = as_fitted(fitted.model, truth)
        values = _parameters_as_in(fitted.model, truth) if fitted else _parameters(truth)
        values |= {name: np.array(value_of(name, function, truth)) for name, function in functions.items()}
        relinked = _relinked(fitted.model, truth) if fitted else []
        values = {name: each for name, each in values.items() if name not in relinked}
        if fitted and not relinked and (inside := nested(truth, fitted.model)):
            bounds = _bounds(inside.model, inside.truth, scenario, functions, stop) if inside.truth else {}
        elif scenario.generator and truth == scenario.truth:  # or else it numbers the components differently
            bounds = _bounds(scenario.generator, truth, scenario, functions, stop)
    slots = fitted.layout.slots if fitted else {}
    numbers = {
        name + (f"[{','.join(map(str, index))}]" if index else ""): float(value)
        for name, each in values.items()
        if np.shape(slots.get(name, each)) == each.shape  # a vector of another length is another parameter
        for index, value in np.ndenumerate(each)
    }
    truths = {}
    for name in trial.estimands:
        value, bound = numbers.get(name, math.nan), bounds.get(name, math.nan) if name in numbers else math.nan
        seen = abs(trial.estimates.get(name, np.zeros(0)))
        sizes = [math.sqrt(max(bound, 0)), abs(value), *np.sort(seen)[::-1], *map(abs, numbers.values()), 1]
        size = next(each for each in sizes if 1e-300 < each < 1e300)
        truths[name] = Truth(value, bound, math.ldexp(1, math.frexp(size)[1]))
    return truths


def _relinked(model: Model, truth: Model) -> list[str]:
    """Its coefficients on another link's scale than the truth's, which are other quantities by the same names."""
    shared = [name for name in varying_parts(model) if name in family_of(truth).specification.domains]
    differing = [name for name in shared if link_of(model, name).name != link_of(truth, name).name]
    return [each for name in differing for each in varying_parts(model)[name].coefficients(name)]


def warn_of_irregular_truths(scenarios: Sequence[Scenario]) -> None:
    """Once for a sweep, whose replicates draw no warnings."""
    below: Counter[Parameter] = Counter()
    for truth in (scenario.truth for scenario in scenarios if scenario.truth is not None):
        for each in family_of(truth).specification.parameters:
            if each.regular_above is not None:
                values = (truth if each.name in truth.parameters else rows_of(truth)).parameters[each.name]
                below[each] += bool(np.min(values) < each.regular_above)
    for parameter, count in (+below).items():
        where = f" in {count:,} of {plural(len(scenarios), 'scenario')}"
        warn(f"{irregularity(parameter, where)}, so coverage and size may not be nominal", FitWarning)


def _parameters(truth: Model) -> dict[str, Doubles]:
    layout = layout_of(truth)
    return {name: np.array(layout.given)[slots] for name, slots in layout.slots.items()}


def _parameters_as_in(model: Model, truth: Model) -> dict[str, Doubles]:
    """The true values of the fitted model's parameters, where they have any."""
    values = _parameters(truth) if names_agree(model, truth) else {}
    family = family_of(truth)
    special_case = None if components_of(family) else rewritten(family, family_of(model))
    if special_case is None or special_case is family:
        return values
    return values | {name: np.array(value) for name, value in special_case.parameters.items() if value is not None}


def _numbers(values: Mapping[str, object]) -> dict[str, Doubles]:
    """The grid's values that can be true values."""
    arrays = {name: np.array(value, dtype=object) for name, value in values.items()}
    numeric = (int, float, np.number)
    return {name: each.astype(float) for name, each in arrays.items() if all(isinstance(x, numeric) for x in each.flat)}


def _bounds(
    model: Model, truth: Model, scenario: Scenario, functions: Mapping[str, UserFunction], stop: Stop
) -> dict[str, float]:
    """With the parameters that `model` leaves free. NaN where the information is not known."""
    if scenario.drawn_constants or random_intercept_of(model) or (scenario.design and scenario.design.events):
        return {}  # it would be an average over designs, effects, or the time of the last event
    own = layout_of(truth)
    layout, point = layout_of(model, own.event_shape), np.array(own.given)
    if not layout.free:
        return {}
    # An infinite parameter has no information, yet estimating it costs the others some. So take the limit.
    infinite = np.isinf(point) & np.isnan(layout.given)
    finite = np.where(infinite, np.sign(point) * _NEARLY_INFINITE, point)
    near = model_at(truth, layout, finite) if infinite.any() else truth
    information = _sample_information(near, scenario.nobs, scenario.design.censoring if scenario.design else None)
    covariance = layout.covariance_bound(information, point)
    covariance[infinite, infinite] = np.inf
    bounds = {label: float(covariance[slot, slot]) for label, slot in layout.estimands.items()}
    if np.isfinite(covariance).all():
        errors, inwards = np.sqrt(np.diag(covariance)), 1 * (point == layout.edges(-1)) - (point == layout.edges(1))
        arrays = (point + _INSIDE * inwards * errors)[None], errors[None], covariance[None]
        for name, function in functions.items():
            at = Estimand(name, function, truth, layout).at_points(stop)
            [error] = delta_method(at, layout, *arrays, np.zeros((1, len(point)), dtype=bool), thorough=True)[1]
            if error > 0 and math.isfinite(at(point[None])[0]):
                bounds[name] = float(error**2)
    return bounds


def _sample_information(truth: Model, nobs: int, censoring: Censoring) -> Doubles:
    """The expected information, over all the core's parameters."""
    layout = layout_of(truth)
    known: dict[str, Value] = {**known_columns(truth, constants_of(truth), None), **columns_of(truth)}
    fixed_times = [censoring] if isinstance(censoring, np.ndarray) else []
    every = [*known.values(), *fixed_times]
    copies = nobs // max(map(np.size, every), default=1)
    if (idle := unexposed(truth)) is not None:
        every = [np.asarray(each)[~idle] if np.ndim(each) else each for each in every]
    columns, counts = _distinct_rows(every, copies)
    if censoring is None:
        arguments = [np.array([value]) for value in layout.given] + columns
        triangle = (counts[:, None] * evaluate.expected_information(layout.family, arguments, len(counts))).sum(axis=0)
    else:
        times = columns.pop() if fixed_times else censoring
        triangle = _censored_information(truth, dict(zip(known, columns, strict=True)), counts, times)
    return np.asarray(triangle[symmetric_slots(len(layout.given))])


def _distinct_rows(columns: list[Value], copies: int) -> tuple[list[Doubles], Doubles]:
    if not any(map(np.ndim, columns)):
        return [np.array([value], dtype=np.float64) for value in columns], np.array([float(copies)])
    rows, counts = np.unique(np.array(np.broadcast_arrays(*columns), dtype=np.float64), axis=1, return_counts=True)
    return list(map(np.ascontiguousarray, rows)), copies * counts.astype(np.float64)


def _censored_information(
    truth: Model, known: dict[str, Doubles], counts: Doubles, censoring: Doubles | Univariate
) -> Doubles:
    """The observed information of every outcome, weighted by its probability. NaN if there are too many.

    Arrays run over the values, then the censoring times, then the distinct rows.
    """
    rows, size = as_univariate(distribution_given(truth, known)), len(layout_of(truth).given)
    count_of_times = 1 if isinstance(censoring, np.ndarray) else _count_nodes(censoring)
    if _count_nodes(rows) * count_of_times * len(counts) > _MOST_OUTCOMES:
        return np.full(size * (size + 1) // 2, np.nan)
    if isinstance(censoring, np.ndarray):
        times, chances = censoring[None], np.ones(1)
    else:
        times, chances = _nodes(censoring, np.array([np.inf]))
    times = np.broadcast_to(times, (len(times), len(counts)))
    values, masses = _nodes(rows, times)
    lower = np.concatenate([values, times[None]])
    upper = np.concatenate([values, np.full((1, *times.shape), np.inf)])
    weights = np.concatenate([masses, [rows.sf(times)]]) * chances * counts
    possible = weights > _NEGLIGIBLE * counts
    known = {label: np.broadcast_to(each, weights.shape)[possible] for label, each in known.items()}
    ends = np.stack([lower[possible], upper[possible]], axis=-1)
    outcomes = Samples(ends, weights[possible], known, False, "the outcomes", (2,), censored=True)
    layout = outcomes.layout(truth)
    surface = Surface(layout.family, False, outcomes.native())
    return -surface.evaluate(Quantity.DERIVATIVES, np.array([layout.given]))[0, 1 + size :]  # after the value and score


def _nodes(distribution: Univariate, limits: Doubles) -> tuple[Doubles, Doubles]:
    """Values up to each limit, along a new first axis, and the probabilities that they stand for."""
    column = (-1, *[1] * limits.ndim)
    if distribution.specification.support.discrete:
        values = np.arange(*_likely_counts(distribution)).reshape(column) + np.zeros_like(limits)
        return values, np.where(values <= limits, cast(Discrete, distribution).pmf(values), 0)
    below = distribution.cdf(limits)
    return np.asarray(distribution.ppf(_SHARES.reshape(column) * below)), _MASSES.reshape(column) * below


def _count_nodes(distribution: Univariate) -> float:
    return float(np.ptp(_likely_counts(distribution))) if distribution.specification.support.discrete else len(_SHARES)


def _likely_counts(distribution: Univariate) -> tuple[float, float]:
    return np.min(distribution.ppf(_NEGLIGIBLE)), np.max(distribution.isf(_NEGLIGIBLE)) + 1
