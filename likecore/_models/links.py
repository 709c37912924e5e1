"""The link that a parameter's range implies: identity, log or logit, for 0, 1 or 2 finite ends."""

import math
from enum import Enum

import numpy as np

from likecore._base.types import Value
from likecore._models.domains import Domain

_EXPONENTS = -708, 709  # within which the exponential is a positive, finite double


class Link(Enum):
    IDENTITY = 0
    LOG = 1  # of the distance from the end
    LOGIT = 2


def default_link(domain: Domain) -> Link:
    return Link(math.isfinite(domain.low) + math.isfinite(domain.high))


def link(domain: Domain, value: Value) -> Value:
    """Infinite on an edge."""
    with np.errstate(divide="ignore"):
        above = np.log(value - domain.low) if domain.low > -math.inf else 0
        below = np.log(domain.high - value) if domain.high < math.inf else 0
    return value if default_link(domain) is Link.IDENTITY else above - below


def invert_link(domain: Domain, predictor: Value) -> Value:
    if default_link(domain) is Link.IDENTITY:
        return predictor
    if domain.low == -math.inf:
        return domain.high - np.exp(np.clip(-predictor, *_EXPONENTS))
    if domain.high == math.inf:
        return domain.low + np.exp(np.clip(predictor, *_EXPONENTS))
    return domain.low + (domain.high - domain.low) * np.exp(-np.logaddexp(0, -predictor))
