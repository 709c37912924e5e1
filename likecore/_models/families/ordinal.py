"""Ordered levels."""

from collections.abc import Hashable, Iterable, Mapping
from functools import lru_cache
from typing import Literal, Self, cast

import numpy as np
from numpy.typing import ArrayLike

from _likecore.families import ordinal
from likecore._base import display
from likecore._base.checks import require_choice
from likecore._base.types import Data, Doubles, Label, Numbers, Value, Values
from likecore._data.alignment import keep_axes
from likecore._data.levels import Levels, as_levels, code_labels, labels_at
from likecore._models.categorical import Categorical
from likecore._models.distribution import Discrete
from likecore._models.domains import ASCENDING, COUNT, REAL
from likecore._models.layout import Arrangement
from likecore._models.specification import Parameter, Role, Specification, Support
from likecore._models.univariate import Univariate

CumulativeLink = Literal["logit", "probit", "cloglog"]

_KERNELS = {"logit": ordinal.Logit, "probit": ordinal.Probit, "cloglog": ordinal.Cloglog}


@lru_cache(maxsize=64, typed=True)  # or 1 would stand for True
def _specify(link: str, count: int, *labels: Label) -> Specification:
    return Specification(
        name="Ordinal",
        variant=(link, count, *labels),
        parameters=(Parameter("cuts", ASCENDING, Role.CUTS), Parameter("mu", REAL, Role.INTERCEPT)),
        support=Support(COUNT, labels=labels),
        has_levels=bool(labels),
        kernel=_KERNELS[link],
        arrange=lambda: Arrangement({"cuts": np.arange(count - 1), "mu": count - 1}),
        row_cost=count,
        no_mle="no row has one of the inner levels, so its cuts meet, where the penalty is infinite; leave it out",
    )


class _Positions(Univariate, Discrete):
    """An `Ordinal` whose values are 0, 1, 2, ..., as the core has them."""

    def __init__(self, variant: tuple[Hashable, ...], cuts: Value, mu: Value) -> None:
        self.__dict__.update(specification=_specify(*variant))
        super().__init__(cuts=cuts, mu=mu)

    def fix(self, **values: object) -> Self:
        given: Values = {**self._values, **values}
        return type(self)(self.specification.variant, **given)

    def _key(self) -> tuple[object, ...]:
        return self.specification.variant, *super()._key()

    def __reduce__(self) -> tuple[object, ...]:
        return _Positions, (self.specification.variant, *self._values.values())


class Ordinal(Categorical, Discrete):
    """A response with ordered levels: ``P(Y <= levels[j]) = F(cuts[j] - mu)``.

    Data, and the arguments and results of its methods, are the levels' own labels.

    Parameters
    ----------
    levels : sequence
        The labels, from lowest to highest: text, numbers or booleans.
    cuts : array_like, optional
        In ascending order on the last axis, one fewer than the levels.
    mu : array_like or None
        A higher one favours the higher levels. It is 0 unless it is given a formula, which has no intercept,
        since the cuts stand for that. None estimates it, for known cuts.
    link : {"logit", "probit", "cloglog"}
        The inverse of F. The logit gives proportional odds, and cloglog proportional hazards.

    Examples
    --------
    >>> rating = lc.Ordinal(["poor", "fair", "good"], cuts=[0, np.log(3)])
    >>> rating.pmf(["poor", "good"])
    array([0.5 , 0.25])
    >>> lc.fit(lc.Ordinal(["poor", "fair", "good"]), ["poor", "good", "fair", "good"]).params["cuts"].round(4)
    array([-1.0986,  0.    ])
    """

    cuts: Doubles
    mu: Value
    link: CumulativeLink

    def __init__(
        self,
        levels: Iterable[Label],
        cuts: ArrayLike | None = None,
        mu: ArrayLike | None = 0.0,
        *,
        link: CumulativeLink = "logit",
    ) -> None:
        require_choice(link, tuple(_KERNELS), "the link of an Ordinal")
        labels = as_levels(levels)
        if len(labels) < 2:
            raise ValueError(f"an Ordinal needs at least two levels, but has {list(labels)}")
        self.__dict__.update(specification=_specify(link, len(labels), *labels), link=link)
        super().__init__(cuts=cuts, mu=mu)
        if self.cuts is not None and self.cuts.shape[-1] != len(labels) - 1:
            raise ValueError(f"{len(labels)} levels need {len(labels) - 1} cuts, but cuts has shape {self.cuts.shape}")

    @property
    def levels(self) -> Levels:
        """The labels, from lowest to highest."""
        return self.specification.support.labels

    def fix(self, **values: object) -> Self:
        """Copy the model with other values. None frees a parameter.

        Examples
        --------
        >>> lc.Ordinal([1, 2, 3]).fix(mu=0.5)
        Ordinal([1, 2, 3], mu=0.5)
        """
        self._require_names(values)
        given: Values = {**self._values, **values}
        return type(self)(self.levels, **given, link=self.link)

    def logpmf(self, x: Data) -> Value:
        """The log-probability of each label. It is NaN for a missing one, and an unknown one is an error.

        Examples
        --------
        >>> round(float(lc.Ordinal(["no", "yes"], cuts=[0]).logpmf("yes")), 6)
        -0.693147
        """
        return self._by_position().logpmf(self._positions(x))

    def cdf(self, x: Data) -> Value:
        """The probability of each label or a lower one.

        Examples
        --------
        >>> lc.Ordinal(["a", "b", "c"], cuts=[0, np.log(3)]).cdf(["a", "b", "c"])
        array([0.5 , 0.75, 1.  ])
        """
        return np.exp(self.logcdf(x))

    def sf(self, x: Data) -> Value:
        """The probability of a higher label, without subtracting from 1.

        Examples
        --------
        >>> lc.Ordinal(["a", "b", "c"], cuts=[0, np.log(3)]).sf(["a", "b", "c"])
        array([0.5 , 0.25, 0.  ])
        """
        return np.exp(self.logsf(x))

    def logcdf(self, x: Data) -> Value:
        """The logarithm of `cdf`, accurate where that underflows.

        Examples
        --------
        >>> float(lc.Ordinal(["a", "b"], cuts=[0], mu=1000).logcdf("a"))
        -1000.0
        """
        return self._by_position().logcdf(self._positions(x))

    def logsf(self, x: Data) -> Value:
        """The logarithm of `sf`, accurate where that underflows.

        Examples
        --------
        >>> float(lc.Ordinal(["a", "b"], cuts=[1000]).logsf("a"))
        -1000.0
        """
        return self._by_position().logsf(self._positions(x))

    def ppf(self, q: ArrayLike) -> Data:
        """The lowest label whose `cdf` is at least `q`. It is None outside [0, 1].

        Examples
        --------
        >>> lc.Ordinal(["a", "b", "c"], cuts=[0, 1]).ppf([0.4, 0.9]).tolist()
        ['a', 'c']
        """
        return labels_at(np.maximum(self._by_position().ppf(q), 0), self.levels)[()]

    def median(self) -> Data:
        """The label of the median.

        Examples
        --------
        >>> str(lc.Ordinal(["a", "b", "c"], cuts=[-1, 1]).median())
        'b'
        """
        return self.ppf(0.5)

    def mean(self) -> Value:
        """The mean, if the labels are numbers.

        Examples
        --------
        >>> round(float(lc.Ordinal([1, 2, 5], cuts=[0, np.log(3)]).mean()), 6)
        2.25
        """
        if any(isinstance(level, str) for level in self.levels):
            raise TypeError(f"the levels of {self!r} are not numbers, so they have no mean; use pmf or median")
        return self._probabilities() @ np.array(self.levels, dtype=np.float64)

    def _positions(self, x: Data) -> Numbers:
        return keep_axes(code_labels(x, "x").positions(self.levels, "x"), x)

    def _open_names(self) -> tuple[str, ...]:
        return self._row_family({}).free

    def _inner_link(self) -> str:
        return self.link

    def _row_family(self, links: Mapping[str, str]) -> "Ordinal":
        link = links.get("mu", self.link)
        if links.keys() - {"mu"}:
            raise ValueError("the link of an Ordinal goes by the name of mu, as in links={'mu': 'probit'}")
        if self.link not in ("logit", link):
            raise ValueError(f"{self!r} has a link of its own, so it cannot take {link!r} too")
        mu = None if isinstance(self.mu, float) and self.mu == 0 else self.mu
        return Ordinal(self.levels, self.cuts, mu, link=cast(CumulativeLink, link))

    def _by_position(self) -> _Positions:
        self._require_values()
        return _Positions((self.link, len(self.levels)), self.cuts, self.mu)

    def _probabilities(self) -> Doubles:
        positions = self._by_position()
        return np.stack([positions.pmf(level) for level in range(len(self.levels))], axis=-1)

    def _key(self) -> tuple[object, ...]:
        return *super()._key(), self.levels, self.link

    def __reduce__(self) -> tuple[object, ...]:
        return _unpickled, (self.levels, self.cuts, self.mu, self.link)

    def __repr__(self) -> str:
        shown = [repr(list(self.levels))]
        if self.cuts is not None:
            shown.append(f"cuts={display.brief(self.cuts)}")
        if self.mu is not None and (np.ndim(self.mu) or self.mu != 0):
            shown.append(f"mu={display.brief(self.mu)}")
        if self.link != "logit":
            shown.append(f"link={self.link!r}")
        return f"Ordinal({', '.join(shown)})"


def _unpickled(levels: Levels, cuts: Value, mu: Value, link: CumulativeLink) -> Ordinal:
    return Ordinal(levels, cuts, mu, link=link)
