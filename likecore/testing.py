"""Checks that a family is a proper, self-consistent model."""

import math
import warnings
from collections.abc import Callable, Iterator
from typing import cast

import numpy as np
from numpy.typing import ArrayLike

from _likecore.drivers import evaluate
from likecore._api.fitting import fit
from likecore._api.likelihood import sample_likelihood
from likecore._api.results import Likelihood
from likecore._base.status import FitWarning
from likecore._base.types import Doubles, Numbers
from likecore._engine.normalization import rises_and_masses
from likecore._inference.sample_likelihood import SampleLikelihood
from likecore._models.distribution import (
    Distribution,
    arguments_of,
    as_distribution,
    can_draw,
    log_density_terms,
    simplest_form,
)
from likecore._models.kinds import Composed
from likecore._models.model import Model, all_free, event_shape_of, layout_of

__all__ = ["check_family"]

_DRAWS = 20_000
_STEPS = (1e-4, 3e-3, 1e-1)  # in standard errors; a formula that cancels needs a long one
_UNLIKELY = 1e-7  # the chance that a statistical check fails a right model


def check_family(family: Model | Callable[[], Model], /, **values: ArrayLike) -> None:
    """Check a family at one point of its parameters.

    The checks are its total mass; its score and information against numerical derivatives; its
    distribution function against its density; its sampler, if it has one; and a fit against the summed
    log-density. They are seeded.

    Parameters
    ----------
    family : family or Model
        Such as the result of `lc.family`.
    **values
        One number for each parameter and known constant that the model leaves out. Choose them inside
        their ranges, off the edges.

    Raises
    ------
    AssertionError
        Listing every check that failed.

    Examples
    --------
    >>> @lc.family(params={"rate": lc.POSITIVE}, support=lc.NONNEGATIVE)
    ... def careless(x, rate):
    ...     return -rate * x
    >>> lc.testing.check_family(careless, rate=2)  # doctest: +ELLIPSIS
    Traceback (most recent call last):
    AssertionError: careless(rate=2.0) fails:
    - its total mass is 0.5, not 1
    """
    model = family() if callable(family) else family
    truth = cast(Composed, as_distribution(model.fix(**values)))
    if arguments_of(truth).shape():
        raise ValueError("check one distribution at a time: give each parameter and known constant one value")
    for name, domain in truth.specification.domains.items():
        if np.isin(truth.parameters[name], (domain.low, domain.high)).any():
            raise ValueError(f"{name} is on an edge of its range, where derivatives cannot be checked")
    faults = list(_mass(truth)) or list(_faults_in_a_sample(truth))
    if faults:
        raise AssertionError(f"{truth!r} fails:" + "".join(f"\n- {fault}" for fault in faults))


def _is_univariate(truth: Model) -> bool:
    return truth.specification.support.ndim == 0


def _mass(truth: Composed) -> Iterator[str]:
    if _is_univariate(truth):
        simplest_form(truth)  # refuses a family that was not traced
        arguments = arguments_of(truth)
        mass = evaluate.mass(arguments.family, arguments.flat(()), 1).item()
        if not abs(mass - 1) < 1e-7:
            yield f"its total mass is {mass:.9g}, not 1"


def _faults_in_a_sample(truth: Composed) -> Iterator[str]:
    model = all_free(truth)
    x: Numbers
    if _is_univariate(truth):
        x = truth.ppf((np.arange(200) + 0.5) / 200)
        yield from _distribution_function(truth, np.unique(x).astype(float))
    else:
        x = truth.rvs(200, rng=1)
    yield from _derivatives(sample_likelihood(Likelihood(model, x)), truth)
    if can_draw(truth):
        yield from _sampler(truth, model)
    with warnings.catch_warnings(action="ignore", category=FitWarning):
        result = fit(model, x)
    if math.isnan(result.loglik):
        yield f"a fit to a typical sample ends {result.status}: {result.message}"
    elif not math.isclose(result.loglik, _loglik(result.distribution, x), rel_tol=1e-9, abs_tol=1e-9):
        yield "a fit's log-likelihood is not the sum of its log-densities"
    elif result.loglik < _loglik(truth, x) - 1e-6:
        yield "a fit to a typical sample stops at a maximum below the truth's likelihood; give the family a start="


def _loglik(distribution: Distribution, x: Numbers) -> float:
    return float(log_density_terms(distribution, x, 0).sum())


def _distribution_function(truth: Composed, x: Doubles) -> Iterator[str]:
    if truth.specification.support.discrete:
        rises, masses = rises_and_masses(truth.cdf, truth.pmf, x, None)
    else:
        half = np.diff(x)[2:-2] / 100
        rises, masses = rises_and_masses(truth.cdf, truth.pdf, x[2:-3] + half, half)
    # A kink or a jump may spoil the odd step. Doubles cannot resolve the last 1e-8 of mass at a pole such as x = 1.
    if not len(rises) or not np.mean(abs(rises - masses) <= 1e-5 * masses + 1e-8) > 0.9:
        yield "its distribution function does not rise as its density says"


def _derivatives(likelihood: SampleLikelihood, truth: Composed) -> Iterator[str]:
    layout = likelihood.layout
    point = np.array(layout_of(truth, layout.event_shape).given)
    _, score, information = likelihood.expansion(point)
    if not (np.isfinite(score).all() and np.isfinite(information).all()):
        yield "its score or information is not finite"
        return
    scales = 1 / np.sqrt(abs(np.diag(information)) + score**2 + 1e-300)
    directions = layout.constrain(np.eye(len(point)), -1).T * scales[:, None]
    score_agrees = information_agrees = False
    for step in _STEPS:
        above, below = (likelihood.expansion(point + length * directions) for length in (step, -step))
        rounding = 1e-15 * abs(above[0]).max() / step
        slopes, curvatures = (above[0] - below[0]) / (2 * step), (below[1] - above[1]) / (2 * step)
        score_agrees |= np.allclose(slopes, score * scales, atol=1e-4 + rounding)
        information_agrees |= np.allclose(curvatures * scales, information * scales * scales[:, None], atol=1e-4)
    if not score_agrees:
        yield "its score is not the slope of its log-likelihood"
    if not information_agrees:
        yield "its information is not the slope of its score, as when the log-density has a corner"


def _sampler(truth: Composed, model: Model) -> Iterator[str]:
    x = truth.rvs(_DRAWS, rng=1)
    terms = log_density_terms(truth, x, 2)
    if not np.isfinite(terms[0]).all():
        yield f"its sampler drew {x[np.argmin(np.isfinite(terms[0]))]}, where its density is 0"
    elif _is_univariate(truth):
        values, counts = np.unique(x, return_counts=True)
        some = slice(None, None, 1 + len(values) // 200)  # each value of the cdf may take an integral
        gap = abs(np.cumsum(counts)[some] / _DRAWS - truth.cdf(values[some])).max()
        if gap > math.sqrt(math.log(2 / _UNLIKELY) / (2 * _DRAWS)):  # the Dvoretzky-Kiefer-Wolfowitz bound
            yield f"its sampler does not follow its density: their distribution functions differ by {gap:.3f}"
    else:
        layout = layout_of(model, event_shape_of(truth))
        scores = layout.constrain(terms[1 : 1 + len(layout.given)], 0)
        if not (abs(scores.mean(axis=1)) <= 6 * scores.std(axis=1) / math.sqrt(_DRAWS)).all():
            yield "its sampler does not follow its density: the score's mean is not 0"
