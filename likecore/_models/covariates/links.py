"""The link that a parameter's range implies: identity, log or logit, for 0, 1 or 2 finite ends."""

import math
from typing import Any

import numpy as np

from likecore._models.domains import Domain

_EXPONENTS = -708, 709  # within which the exponential is a positive, finite double


def link(domain: Domain, value: Any) -> Any:
    """Infinite on an edge."""
    with np.errstate(divide="ignore"):
        above = np.log(value - domain.low) if domain.low > -math.inf else 0
        below = np.log(domain.high - value) if domain.high < math.inf else 0
    return value if is_identity(domain) else above - below


def invert_link(domain: Domain, predictor: Any) -> Any:
    if is_identity(domain):
        return predictor
    if domain.low == -math.inf:
        return domain.high - np.exp(np.clip(-predictor, *_EXPONENTS))
    if domain.high == math.inf:
        return domain.low + np.exp(np.clip(predictor, *_EXPONENTS))
    return domain.low + (domain.high - domain.low) * np.exp(-np.logaddexp(0, -predictor))


def is_identity(domain: Domain) -> bool:
    return domain.low == -math.inf and domain.high == math.inf
