"""The link between a parameter and its linear predictor."""

import math
from collections.abc import Mapping
from typing import Literal, NamedTuple, TypeAlias, get_args

import numpy as np

from likecore._base.checks import require_choice
from likecore._base.types import Value
from likecore._models.domains import REAL, Domain, Interval

LinkName: TypeAlias = Literal["identity", "log", "logit", "probit", "cloglog"]
Links: TypeAlias = Mapping[str, LinkName] | None

_COVERING: tuple[LinkName, ...] = "identity", "log", "logit"  # a range that has 0, 1 or 2 finite ends
_TINY = 1e-300  # as near an open end as a value is put


class Link(NamedTuple):
    """A log is that of the distance from the range's end. The last three links are of the share of the range."""

    domain: Domain  # of the parameter
    chosen: LinkName | None = None  # unless it is the one that covers the range

    @property
    def name(self) -> LinkName:
        return self.chosen or _COVERING[len(self.domain.finite_ends)]

    @property
    def image(self) -> Domain:
        """The range of its inverse."""
        if self.chosen == "identity":
            return REAL
        if self.chosen == "log":
            return Interval(self.domain.low if self.domain.low > -math.inf else 0, math.inf)
        return self.domain

    @property
    def walls(self) -> tuple[float, float]:
        """The least and the greatest predictor that keep the parameter in its range."""
        if self.chosen == "identity":
            return self.domain.low, self.domain.high
        return -math.inf, math.log(self.domain.high - self.image.low) if self.chosen == "log" else math.inf

    @property
    def has_walls(self) -> bool:
        return any(map(math.isfinite, self.walls))

    def predictor(self, value: Value) -> Value:
        """Infinite on an edge that the link only approaches, and NaN beyond it."""
        with np.errstate(all="ignore"):
            scaled = self.image.to_link_scale(value)
            if self.chosen == "probit":
                from scipy.special import ndtri_exp

                return -np.sign(scaled) * ndtri_exp(-np.logaddexp(0, abs(scaled)))
            return np.log(np.logaddexp(0, scaled)) if self.chosen == "cloglog" else scaled

    def inverse(self, predictor: Value) -> Value:
        """Beyond a wall, the end of the range."""
        domain = self.domain
        if self.chosen == "probit":
            from scipy.special import ndtr

            value = domain.low + (domain.high - domain.low) * ndtr(predictor)
        elif self.chosen == "cloglog":
            value = domain.low - (domain.high - domain.low) * np.expm1(-np.exp(np.minimum(predictor, 7)))
        else:
            value = self.image.from_link_scale(predictor)
        if self.chosen is None:
            return value
        if domain.closed:
            return np.clip(value, domain.low, domain.high)
        return np.clip(value, np.nextafter(domain.low + _TINY, math.inf), np.nextafter(domain.high - _TINY, -math.inf))


def read_links(links: Links) -> dict[str, LinkName]:
    if links is not None and not isinstance(links, Mapping):
        raise TypeError("links must map a parameter to its link, as in {'p': 'probit'}")
    for name, link in (links or {}).items():
        require_choice(link, get_args(LinkName), f"the link of {name}")
    return dict(links or {})


def choose_link(name: str, domain: Domain, link: LinkName | None) -> LinkName | None:
    """None for the parameter's own, so that naming it changes nothing."""
    if link in (None, Link(domain).name):
        return None
    if link not in ("identity", "log") and len(domain.finite_ends) < 2:
        raise ValueError(
            f"the {link} link is for a parameter with two ends, such as a probability, but {name} is {domain.rule}; "
            "use 'identity' or 'log'"
        )
    return link
