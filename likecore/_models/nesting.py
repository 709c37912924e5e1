"""Whether one model is a special case of another."""

import math
from collections.abc import Callable, Iterator
from itertools import islice, permutations
from typing import Any

import numpy as np

from _likecore.drivers import evaluate
from likecore._data.inputs import Doubles, Shape
from likecore._inference.significance.parameters import count_restrictions
from likecore._models.composed.mixture import Mixture
from likecore._models.composed.wrappers import Truncated, ZeroInflated
from likecore._models.custom.declaration import Defined
from likecore._models.custom.reparameterized import Reparameterized
from likecore._models.families.continuous import Exponential, Gamma, Normal, StudentT, Weibull
from likecore._models.families.counts import BetaBinomial, Binomial, NegativeBinomial, Poisson
from likecore._models.families.multinomial import Multinomial, ProductMultinomial
from likecore._models.families.multinormal import BivariateNormal, MultivariateNormal
from likecore._models.layout import Layout
from likecore._models.placement import domain_of_slot

_MOST_ORDERS = 720  # every order of six components
_PROBES = 16


def restrictions(null: Any, model: Any, event_shape: Shape) -> tuple[int, int] | None:
    """The degrees of freedom of `null` within `model`, and how many are on regular edges. None if not nested."""
    null, model = _plain(null), _plain(model)
    if isinstance(null, Multinomial) and isinstance(model, ProductMultinomial):
        if null.p is None:
            rows, cells = event_shape
            return ((rows - 1) * (cells - 1), 0) if model.p is None and rows > 1 else None
        null = ProductMultinomial(p=np.broadcast_to(null.p, event_shape))
    if isinstance(null, Reparameterized) and not _is_like(null, model):
        return _within_base(null, model, event_shape)
    for inner, outer in in_one_family(null, model):
        layout = outer._layout(event_shape)
        tested = _tested_values(np.array(inner._layout(event_shape).given), layout)
        if tested is not None and not np.isnan(tested).all():
            return count_restrictions(outer, layout, tested)
    return None


def count_components(model: Any) -> int:
    """Components that are fixed at the same distribution are one."""
    if not isinstance(model, Mixture):
        return 1
    return len({index if part.free else part for index, part in enumerate(model.components)})


def _tested_values(fixed: Doubles, layout: Layout) -> Doubles | None:
    """Those of `fixed` in the layout's free slots. None unless it has the layout's own values in the rest."""
    held = np.array(layout.given)
    free = np.isnan(held)
    # The tolerance is for standard deviations that were derived from a covariance matrix.
    return np.where(free, fixed, np.nan) if np.allclose(fixed[~free], held[~free], rtol=1e-15, atol=0) else None


def _within_base(null: Reparameterized, model: Any, event_shape: Shape) -> tuple[int, int] | None:
    """A fit of the null has identified its parameters, so each takes one degree of freedom from the base's."""
    if not _is_like(null._extras.base, model):
        return None
    layout = model._layout(event_shape)
    tested = _tested_values(_constant_slots(null), layout)
    if tested is None:
        return None
    counted, edges = count_restrictions(model, layout, tested)
    if not null.free:
        return (counted, edges) if counted else None
    degenerate = int(np.count_nonzero(~np.isnan(tested))) - counted
    df = layout.dimension - null._layout(event_shape).dimension - degenerate
    return (df, edges) if df > 0 else None


def _constant_slots(model: Reparameterized) -> Doubles:
    """Those of its base's values that are the same at scattered points. The rest are NaN."""
    layout, base = model._layout(model._event_shape()), model._extras.layout
    shares = np.random.default_rng(0).uniform(0.05, 0.95, (len(layout.given), _PROBES))
    points = np.array([domain_of_slot(layout, slot).spread_over(share) for slot, share in enumerate(shares)])
    given = np.array(layout.given)
    for group in layout.groups:
        if len(free := group[np.isnan(given[group])]):
            points[free] *= (1 - np.nansum(given[group])) / points[free].sum(axis=0)
    points = np.where(np.isnan(given)[:, None], points, given[:, None])
    values = evaluate.run_tape(model._extras.tape, list(points), len(base.given), _PROBES)
    return np.where((values == values[:, :1]).all(axis=1), values[:, 0], np.nan)


def _is_like(model: Any, other: Any) -> bool:
    """Whether they are of one family. Users' families share a class, as do a wrapper's."""
    if type(model) is not type(other):
        return False
    if isinstance(model, Defined):
        one, another = model._definition, other._definition
        return bool((one.identity, one.distinction) == (another.identity, another.distinction))
    if isinstance(model, Mixture):
        return len(model.components) == len(other.components) and _is_like(model.components[0], other.components[0])
    return _is_like(model.model, other.model) if isinstance(model, Truncated | ZeroInflated) else True


def _plain(model: Any) -> Any:
    """Without its trials, which belong to the data, or a mixture's wrapping of a single component."""
    model = model.fix(**dict.fromkeys(model._constants))
    return model.components[0] if isinstance(model, Mixture) and len(model.components) == 1 else model


def in_one_family(null: Any, model: Any) -> Iterator[tuple[Any, Any]]:
    """Each way to write both models with the same parameters."""
    null, model = _plain(null), _plain(model)
    for inner, outer in ((rewritten(null, model), model), (null, rewritten(model, null))):
        if inner is None or outer is None:
            continue
        if isinstance(inner, Mixture):
            for order in map(list, islice(permutations(range(len(inner.components))), _MOST_ORDERS)):
                weights = None if inner.weights is None else inner.weights[order]
                yield Mixture([inner.components[c] for c in order], weights), outer
        else:
            yield inner, outer
        return


def rewritten(model: Any, like: Any) -> Any:
    """The same set of distributions in the family of `like`, or None."""
    if isinstance(model, Mixture) and isinstance(like, Mixture):
        parts = [rewritten(part, like.components[0]) for part in model.components]
        return None if None in parts or len(parts) != len(like.components) else Mixture(parts, model.weights)
    if _is_like(model, like):
        return model
    if isinstance(like, ZeroInflated):
        counts, zero = (model.model, model.zero) if isinstance(model, ZeroInflated) else (model, 0)
        return None if (inner := rewritten(counts, like.model)) is None else ZeroInflated(inner, zero)
    if isinstance(model, Truncated) and isinstance(like, Truncated):
        return None if (inner := rewritten(model.model, like.model)) is None else Truncated(inner)
    rewrite = _REWRITES.get((type(model), type(like)))
    return rewrite(model) if rewrite else None


def names_agree(model: Any, other: Any) -> bool:
    """Whether a parameter that both have means the same in each, as a gamma's and a Weibull's shape do not.

    The names in a user's family are taken at their word.
    """
    kinds = type(_innermost(model)), type(_innermost(other))
    if kinds[0] is kinds[1] or any(issubclass(kind, Defined) for kind in kinds):
        return True
    return {*kinds} != {Gamma, Weibull} and (kinds in _REWRITES or kinds[::-1] in _REWRITES)


def _innermost(model: Any) -> Any:
    inner = model.components[0] if isinstance(model, Mixture) else getattr(model, "model", None)
    return model if inner is None else _innermost(inner)


def _as_bivariate(model: MultivariateNormal) -> BivariateNormal:
    means = (None, None) if model.mu is None else model.mu
    if (cov := model._values["cov"]) is None:
        return BivariateNormal(*means)
    first, second = math.sqrt(cov[0, 0]), math.sqrt(cov[1, 1])
    return BivariateNormal(means[0], means[1], first, second, cov[0, 1] / first / second)


_REWRITES: dict[tuple[type, type], Callable[[Any], Any]] = {
    (Poisson, NegativeBinomial): lambda model: NegativeBinomial(model.mu, 0),
    (Binomial, BetaBinomial): lambda model: BetaBinomial(p=model.p, rho=0),
    (Gamma, Weibull): lambda model: Weibull(1, model.scale) if model.shape == 1 else None,
    (Weibull, Gamma): lambda model: Gamma(1, model.scale) if model.shape == 1 else None,
    (Exponential, Gamma): lambda model: Gamma(1, model.scale),
    (Exponential, Weibull): lambda model: Weibull(1, model.scale),
    (Normal, StudentT): lambda model: StudentT(df=math.inf, mu=model.mu, sigma=model.sigma),
    (MultivariateNormal, BivariateNormal): _as_bivariate,
}
