"""Whether one model is a special case of another."""

import math
from collections.abc import Callable, Iterator
from itertools import islice, permutations
from typing import Any

import numpy as np

from likecore.families.continuous import Gamma, Weibull
from likecore.families.counts import BetaBinomial, Binomial, NegativeBinomial, Poisson
from likecore.families.mixture import Mixture
from likecore.families.multinomial import Multinomial, ProductMultinomial
from likecore.families.multinormal import BivariateNormal, MultivariateNormal
from likecore.inputs import Shape
from likecore.significance.parameters import count_restrictions

_MOST_ORDERS = 720  # every order of six components


def restrictions(null: Any, model: Any, event_shape: Shape) -> tuple[int, int] | None:
    """The degrees of freedom of `null` within `model`, and how many are on regular edges. None if not nested."""
    null, model = _plain(null), _plain(model)
    if isinstance(null, Multinomial) and isinstance(model, ProductMultinomial):
        if null.p is None:
            rows, cells = event_shape
            return ((rows - 1) * (cells - 1), 0) if model.p is None and rows > 1 else None
        null = ProductMultinomial(p=np.broadcast_to(null.p, event_shape))
    for inner, outer in _in_one_family(null, model):
        layout = outer._layout(event_shape)
        fixed, held = np.array(inner._layout(event_shape).given), np.array(layout.given)
        free = np.isnan(held)
        # The tolerance is for standard deviations that were derived from a covariance matrix.
        if np.allclose(fixed[~free], held[~free], rtol=1e-15, atol=0) and not np.isnan(fixed[free]).all():
            return count_restrictions(outer, layout, np.where(free, fixed, np.nan))
    return None


def count_components(model: Any) -> int:
    """Components that are fixed at the same distribution are one."""
    if not isinstance(model, Mixture):
        return 1
    return len({index if part.free else part for index, part in enumerate(model.components)})


def _plain(model: Any) -> Any:
    """Without its trials, which belong to the data, or a mixture's wrapping of a single component."""
    model = model.fix(**dict.fromkeys(model._constants))
    return model.components[0] if isinstance(model, Mixture) and len(model.components) == 1 else model


def _in_one_family(null: Any, model: Any) -> Iterator[tuple[Any, Any]]:
    """Each way to write both models with the same parameters."""
    for inner, outer in ((_rewritten(null, model), model), (null, _rewritten(model, null))):
        if inner is None or outer is None:
            continue
        if isinstance(inner, Mixture):
            for order in map(list, islice(permutations(range(len(inner.components))), _MOST_ORDERS)):
                weights = None if inner.weights is None else inner.weights[order]
                yield Mixture([inner.components[c] for c in order], weights), outer
        else:
            yield inner, outer
        return


def _rewritten(model: Any, like: Any) -> Any:
    """The same set of distributions in the family of `like`, or None."""
    if isinstance(model, Mixture) and isinstance(like, Mixture):
        parts = [_rewritten(part, like.components[0]) for part in model.components]
        return None if None in parts or len(parts) != len(like.components) else Mixture(parts, model.weights)
    if type(model) is type(like):
        return model
    rewrite = _REWRITES.get((type(model), type(like)))
    return rewrite(model) if rewrite else None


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
    (MultivariateNormal, BivariateNormal): _as_bivariate,
}
