"""Counts in several cells."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import lru_cache, partial
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from _likecore.families import multinomial, multinomial_logit
from likecore._base.types import Data, Doubles, Indices, Label, Values
from likecore._data.levels import Levels, as_levels
from likecore._models.categorical import Categorical
from likecore._models.distribution import Discrete, Distribution, require_index
from likecore._models.domains import COUNT, REAL, SIMPLEX
from likecore._models.families.count_rows import CountRows, log_multinomial_coefficient
from likecore._models.families.counts import Binomial
from likecore._models.layout import Arrangement, Layout, require_size
from likecore._models.specification import TRIALS, Parameter, Role, SpecialCase, Specification, Support


def _arrange_cells(*event_shape: int) -> Arrangement:
    cells = math.prod(event_shape)
    require_size(cells, f"a multinomial of shape {event_shape}")
    groups = np.arange(cells).reshape(-1, event_shape[-1])
    return Arrangement({"p": groups.reshape(event_shape)}, tuple(groups))


def _covariance_of_shares(p: Doubles, errors: Doubles, layout: Layout, slots: Indices) -> Doubles:
    """Within a row it is ``-p[i] * p[j] / n``. The least share's error gives n, with all its digits."""
    groups, rows = np.array(layout.groups), slots // layout.event_shape[-1]
    shares, variances = p[..., groups], errors[..., groups] ** 2
    least = np.where(variances > 0, shares, np.inf).argmin(axis=-1, keepdims=True)
    share, variance = (np.take_along_axis(each, least, -1)[..., 0] for each in (shares, variances))
    inverse_total = np.divide(variance, share * (1 - share), out=np.zeros_like(share), where=variance > 0)
    moving = p[..., slots] + 0 * errors[..., slots]  # NaN on an edge
    covariance = (moving * inverse_total[..., rows])[..., :, None] * moving[..., None, :]
    covariance = 0 - (covariance + covariance.mT) / 2 * (rows[:, None] == rows)
    return np.where(slots[:, None] == slots, errors[..., slots, None] ** 2, covariance)


class Multinomial(CountRows, Categorical):
    """Counts of independent trials in several cells.

    To `fit`, a vector is one row of counts. Several rows, 0/1 indicators too, share `p`.
    A column of labels is one trial in each row. With covariates, `p` follows the baseline-category logit:
    each later level has coefficients for its log-odds against the first.

    Parameters
    ----------
    trials : int or array_like, optional
        Without it, densities and fits take each row's total.
    p : array_like, optional
        The cells' probabilities, on the last axis. They must sum to 1, to the rounding of their dtype.
    levels : sequence, optional
        The cells' labels, in order, by which data are then matched. By default a fit finds them in its data.

    Examples
    --------
    >>> lc.Multinomial(p=[0.5, 0.25, 0.25]).pmf([[1, 1, 0], [0, 0, 2]])
    array([0.25  , 0.0625])
    >>> lc.fit(lc.Multinomial(), [5, 3, 2]).params
    {'p': array([0.5, 0.3, 0.2])}
    """

    specification = Specification(
        name="Multinomial",
        parameters=(Parameter("p", SIMPLEX, Role.MEAN),),
        constants=(TRIALS,),
        support=Support(COUNT, ndim=1, shape=None),
        has_levels=True,
        kernel=multinomial.Multinomial,
        arrange=_arrange_cells,
        row_cost=16,
        no_mle="a row has no trials, so all its probabilities are equally likely",
        log_constants=lambda x, known: np.reshape(log_multinomial_coefficient(x), (len(x), -1)).sum(axis=1),
        sufficient_statistics=lambda x, weights, known, **_: {"counts": np.tensordot(weights, x, 1)},
        covariance_from_errors=_covariance_of_shares,
    )

    def __init__(
        self, trials: ArrayLike | None = None, p: ArrayLike | None = None, *, levels: Iterable[Label] | None = None
    ) -> None:
        if levels is not None:
            self.__dict__.update(specification=_specify_levels(*as_levels(levels)))
        super().__init__(trials=trials, p=p)
        if self.levels and self.p is not None and self.p.shape[-1] != len(self.levels):
            raise ValueError(f"there are {len(self.levels)} levels, but p has shape {self.p.shape}")

    def fix(self, **values: object) -> Self:
        """Copy the model with other values. None frees a parameter.

        Examples
        --------
        >>> lc.Multinomial(levels=["a", "b"]).fix(trials=3)
        Multinomial(trials=3, levels=['a', 'b'])
        """
        self._require_names(values)
        given: Values = {**self._values, **values}
        return type(self)(**given, levels=self.levels)

    def marginal(self, cell: int) -> Binomial:
        """The distribution of one cell's count.

        Examples
        --------
        >>> lc.Multinomial(trials=10, p=[0.2, 0.8]).marginal(0)
        Binomial(trials=10, p=0.2)
        """
        self._require_values(["p"])
        return Binomial(self.trials, self.p[..., require_index(cell, self.p.shape[-1], "cell")])

    def _with_levels(self, levels: Levels) -> "Multinomial":
        return Multinomial(self.trials, self.p, levels=levels)

    def _open_names(self) -> tuple[str, ...]:
        return (*self.free, *_logit_names(self.levels or ())) if self.free else ()

    def _row_family(self, links: Mapping[str, str]) -> Distribution:
        if links and links != {"p": "logit"}:
            raise ValueError(f"a multinomial has only the logit link, on p, so it cannot take links={links!r}")
        if self.p is not None:
            raise ValueError(f"{self!r} has no free parameter to take covariates")
        if self.levels is None:
            raise ValueError("with no response to find them in, a multinomial with covariates needs levels=")
        if len(self.levels) < 2:
            raise ValueError(f"a response with covariates needs two levels or more, but has only {self.levels[0]!r}")
        return _Logits(self.levels, {"trials": self.trials})

    def _probabilities(self) -> Doubles:
        return np.asarray(self.p)

    def _key(self) -> tuple[object, ...]:
        return (*super()._key(), self.levels) if self.levels else super()._key()

    def __reduce__(self) -> tuple[object, ...]:
        # The values go as state, since checking them again could round them.
        state = {name: value for name, value in self.__dict__.items() if name != "specification"}
        return partial(type(self), levels=self.levels), (), state

    def __repr__(self) -> str:
        plain = super().__repr__()
        if self.levels is None:
            return plain
        return f"{plain[:-1]}{'' if plain.endswith('()') else ', '}levels={list(self.levels)})"


class _Logits(Categorical, Discrete):
    """A `Multinomial` in the log-odds of each later level against the first, which are ``p[level]``."""

    def __init__(self, levels: Levels, values: Values) -> None:
        self.__dict__.update(specification=_specify_logits(*levels))
        super().__init__(**dict.fromkeys(self.specification.names) | {**values})

    def fix(self, **values: object) -> Self:
        self._require_names(values)
        return type(self)(self.specification.support.labels, {**self._values, **values})

    def _spread(self, designs: Mapping[str, Data]) -> dict[str, Data]:
        shared = dict.fromkeys(self.specification.domains, designs["p"]) if "p" in designs else {}
        return shared | {name: design for name, design in designs.items() if name != "p"}

    def _as_shown(self) -> Multinomial:
        return Multinomial(self._values["trials"], None if self.free else self._probabilities(), levels=self.levels)

    def _probabilities(self) -> Doubles:
        logs = np.stack(np.broadcast_arrays(0.0, *self.parameters.values()), axis=-1)
        odds = np.exp(logs - logs.max(axis=-1, keepdims=True))
        return np.asarray(odds / odds.sum(axis=-1, keepdims=True))

    def __reduce__(self) -> tuple[object, ...]:
        return _Logits, (self.levels, dict(self._values))

    def __repr__(self) -> str:
        return repr(Multinomial(self._values["trials"], levels=self.levels))


def _logit_names(levels: Levels) -> list[str]:
    return [f"p[{level}]" for level in levels[1:]]


@lru_cache(maxsize=64, typed=True)  # or 1 would stand for True
def _specify_levels(*levels: Label) -> Specification:
    if not levels:
        raise ValueError("levels is empty")
    return replace(Multinomial.specification, support=Support(COUNT, ndim=1, shape=(len(levels),), labels=levels))


@lru_cache(maxsize=64, typed=True)
def _specify_logits(*levels: Label) -> Specification:
    cells, names = _specify_levels(*levels), _logit_names(levels)

    def convert(p: Doubles | None) -> Values:
        with np.errstate(divide="ignore", invalid="ignore"):
            return dict.fromkeys(names) if p is None else dict(zip(names, np.log(p[1:] / p[0]), strict=True))

    return Specification(
        name=cells.name,
        variant=levels,
        parameters=tuple(Parameter(name, REAL) for name in names),
        constants=cells.constants,
        support=cells.support,
        has_levels=True,
        kernel=multinomial_logit.MultinomialLogit,
        row_cost=len(levels),
        log_constants=cells.log_constants,
        special_cases=(SpecialCase(cells, {}, convert),),
    )
