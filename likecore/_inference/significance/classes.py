"""The classes into which a sample is sorted, with their observed and expected counts."""

import math
import numbers
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from likecore._data.inputs import Doubles, are_counts, as_doubles, require_all, require_whole, show
from likecore._engine.records import POINT
from likecore._models.covariates.regression import Regression, family_of
from likecore._models.custom.categorical import Labelled
from likecore._models.distribution import Discrete
from likecore._models.domains import NONNEGATIVE

if TYPE_CHECKING:
    import pandas as pd

    from likecore._api.results import Fit

MOST_CLASSES = 100_000
ROUNDING = 1e-9  # so that an expected count of exactly 5 is not taken for less
_MOST_PROBABILITIES = 10**8
_PROBABILITIES_PER_CHUNK = 2**18


@dataclass(frozen=True)
class Ranges:
    """Classes of one variable. Each cut is the least value of a class, and the end classes take the tails."""

    cuts: Doubles
    discrete: bool
    least: float = 0  # of the support
    greatest: float = math.inf

    def observed(self, x: Doubles, weights: Doubles) -> Doubles:
        places = np.searchsorted(self.cuts, x, side="right")
        return np.asarray(np.bincount(places, weights, len(self.cuts) + 1), dtype=np.float64)

    def log_expected(self, fit: "Fit") -> Doubles:
        """In logarithms, which tell an impossible class from one whose probability underflows."""
        from scipy.special import logsumexp

        _, weights, known = fit.likelihood._rows
        if not trials_vary(fit):
            return self._log_probabilities(_estimated(fit)) + math.log(fit.nobs)
        distinct, groups = np.unique(known, axis=1, return_inverse=True)
        log_sizes, size = np.log(np.bincount(groups.ravel(), weights))[:, None], len(self.cuts) + 1
        if len(log_sizes) * size > _MOST_PROBABILITIES:
            raise ValueError(
                f"{size:,} classes for each of {len(log_sizes):,} different rows exceed the limit of "
                f"{_MOST_PROBABILITIES:,} probabilities; choose wider classes with bins="
            )
        total, step = np.full(size, -np.inf), max(_PROBABILITIES_PER_CHUNK // size, 1)
        for first in range(0, len(log_sizes), step):
            logs = self._log_probabilities(_estimated(fit, distinct[:, first : first + step, None]))
            total = np.logaddexp(total, logsumexp(logs + log_sizes[first : first + step], axis=0))
        return total

    def pooled(self, expected: Doubles, least: float) -> Self:
        """Merges neighbours, from the top class down."""
        runs = _runs(expected[::-1], least)[::-1]
        return replace(self, cuts=self.cuts[np.diff(runs) != 0])

    def totals(self, observed: Doubles) -> int:
        """How many sums of classes the sampling fixes."""
        return 1

    def labels(self) -> list[str]:
        if self.discrete:
            return [_count_label(*ends) for ends in pairwise([self.least, *self.cuts.tolist(), self.greatest + 1])]
        for digits in range(4, 18):
            ends = [f"{cut:.{digits}g}" for cut in self.cuts]
            if len(set(ends)) == len(ends):
                break
        inner = (f"[{low}, {high})" for low, high in pairwise(ends))
        return [f"<{ends[0]}", *inner, f">={ends[-1]}"] if ends else ["all"]

    def _log_probabilities(self, distribution: Any) -> Doubles:
        ends = np.concatenate([[-np.inf], self.cuts - self.discrete, [np.inf]])  # a class is low < X <= high
        single = (np.diff(ends) == 1) & self.discrete
        low, high = ends[:-1][~single], ends[1:][~single]
        below, above = distribution.logcdf(high), distribution.logsf(low)
        # The difference is taken in the smaller tail, which keeps its digits.
        whole = np.minimum(below, above)
        excess = np.where(below < above, distribution.logcdf(low), distribution.logsf(high))
        logs = np.empty((*whole.shape[:-1], len(single)))
        with np.errstate(divide="ignore", invalid="ignore"):
            logs[..., ~single] = np.where(excess < whole, whole + np.log(-np.expm1(excess - whole)), -np.inf)
        if single.any():
            logs[..., single] = distribution.logpmf(ends[1:][single])
        return logs


@dataclass(frozen=True)
class Cells:
    """The cells of a multinomial, summed over the observations. No class spans two rows of a table."""

    class_of: NDArray[np.intp]  # shaped like an observation
    names: tuple[Any, ...] = ()  # of the cells, if the model has any

    def observed(self, x: Doubles, weights: Doubles) -> Doubles:
        return self._gather(np.tensordot(weights, x, 1))

    def log_expected(self, fit: "Fit") -> Doubles:
        x, weights, known = fit.likelihood._rows
        if isinstance(fit.model, Regression):
            return np.log(self._gather(np.tensordot(weights, _estimated(fit, known).mean(), 1)))
        totals = np.tensordot(weights, x, 1).sum(axis=-1, keepdims=True)
        with np.errstate(divide="ignore"):
            return np.log(self._gather(totals * _estimated(fit).fix(trials=1).mean()))

    def pooled(self, expected: Doubles, least: float) -> Self:
        """Cells have no order, so the smallest of each row are merged first."""
        leaders = np.atleast_2d(self.class_of).copy()
        for row in leaders:
            order = np.argsort(expected[row], kind="stable")
            runs = _runs(expected[row[order]], least)
            row[order] = np.minimum.reduceat(row[order], np.unique(runs, return_index=True)[1])[runs]
        return replace(self, class_of=np.unique(leaders, return_inverse=True)[1].reshape(self.class_of.shape))

    def totals(self, observed: Doubles) -> int:
        """How many sums of classes the sampling fixes: one for each row with any trials."""
        return int(np.count_nonzero(np.atleast_2d(observed[self.class_of]).any(axis=1)))

    def labels(self) -> list[str]:
        members: list[list[str]] = [[] for _ in range(self.class_of.max() + 1)]
        for index, place in np.ndenumerate(self.class_of):
            members[place].append(str(self.names[index[0]]) if self.names else ",".join(map(str, index)))
        return [" + ".join(cells) for cells in members]

    def _gather(self, cells: Doubles) -> Doubles:
        return np.asarray(np.bincount(self.class_of.ravel(), cells.ravel()), dtype=np.float64)


def classes_for(fit: "Fit", bins: ArrayLike | None = None, min_expected: float | None = None) -> Ranges | Cells:
    fit._require_estimates("expected counts")
    if fit._records.samples.censored:
        raise ValueError(
            "censored values have no classes: how many to expect depends on how they came to be censored, "
            "which the data do not say; check the model against a larger one, with lr_test or compare"
        )
    classes = _cells(fit, bins) if fit.model._event_ndim else _ranges(fit, bins)
    if min_expected is None:
        return classes
    least = NONNEGATIVE.check(min_expected, "min_expected")
    if not isinstance(least, float):
        raise ValueError(f"min_expected must be one number, but has shape {least.shape}")
    return classes.pooled(np.exp(classes.log_expected(fit)), least)


def counts_in(classes: Ranges | Cells, fit: "Fit") -> tuple[Doubles, Doubles]:
    """The observed counts, and the logarithms of the expected ones."""
    x, weights, _ = fit.likelihood._rows
    return classes.observed(x, weights), classes.log_expected(fit)


def expected_counts(fit: "Fit", bins: ArrayLike | None) -> Doubles:
    return np.exp(classes_for(fit, bins).log_expected(fit)).reshape(fit._records.layout.event_shape or -1)


def frequency_frame(fit: "Fit", bins: ArrayLike | None, min_expected: float | None) -> "pd.DataFrame":
    import pandas as pd

    classes = classes_for(fit, bins, min_expected)
    observed, log_expected = counts_in(classes, fit)
    return pd.DataFrame(
        {"observed": observed.astype(np.int64 if are_counts(observed).all() else np.float64)}
        | {"expected": np.exp(log_expected)},
        index=pd.Index(classes.labels(), name="class"),
    )


def require_chi_squared_reference(model: Any) -> None:
    if isinstance(model, Regression) and any(part.terms for part in model._parts.values()):
        raise ValueError(
            "with predictors, a test of fit has no chi-squared reference, since a coefficient does not take "
            "a whole degree of freedom from the classes; use fit.gof(method='bootstrap')"
        )


def known_columns(fit: "Fit") -> dict[str, Doubles]:
    """By label, over the rows that count."""
    return dict(zip(fit._records.samples.known, fit.likelihood._rows.known, strict=True))


def trials_vary(fit: "Fit") -> bool:
    """Whether trials, bounds, exposure or covariates give the rows different distributions."""
    known = fit.likelihood._rows.known
    return bool((known != known[:, :1]).any())


def _estimated(fit: "Fit", known: Doubles | None = None) -> Any:
    """The fitted distribution at these known constants. By default, those of the first row that counts."""
    records, columns = fit._records, fit.likelihood._rows.known[:, 0] if known is None else known
    model = fit.model._at(records.layout, records.block(POINT))
    return model._with_known(dict(zip(records.samples.known, columns, strict=True)))


def _cells(fit: "Fit", bins: ArrayLike | None) -> Cells:
    if not fit.model._counts_trials:
        raise ValueError(
            f"{fit.model!r} describes several continuous variables, which have no natural classes; "
            "fit and check each variable on its own"
        )
    if bins is not None:
        raise ValueError("the classes of a multinomial are its cells, so it takes no bins; min_expected= pools them")
    shape = fit._records.layout.event_shape
    names = fit.model._extras.labels if isinstance(fit.model, Labelled) else ()
    return Cells(np.arange(math.prod(shape)).reshape(shape), names)


def _ranges(fit: "Fit", bins: ArrayLike | None) -> Ranges:
    discrete, known = isinstance(family_of(fit.model), Discrete), known_columns(fit)
    rows = _estimated(fit, fit.likelihood._rows.known if trials_vary(fit) else None)
    least = float(np.min(rows.ppf(0))) + discrete
    greatest = min((float(known[name].max()) for name in ("trials", "high") if name in known), default=math.inf)
    open_from = fit._records.samples.x[-1] if fit.likelihood._open_weight else math.inf
    if bins is None and discrete:
        cuts = _whole_number_cuts(fit, greatest)
    elif bins is None or isinstance(bins, numbers.Number):
        cuts = _equiprobable_cuts(fit, bins) + discrete
        cuts = cuts[cuts <= open_from]
    else:
        cuts = _given_cuts(bins, discrete)
        rule = f"at most {open_from:.0f}, since the open class cannot be split"
        require_all((cuts <= open_from) | np.isinf(cuts), cuts, "each of bins", rule)
    return Ranges(cuts[(least < cuts) & (cuts <= greatest) & np.isfinite(cuts)], discrete, least, greatest)


def _whole_number_cuts(fit: "Fit", greatest: float) -> Doubles:
    sample, values = fit._records.samples, fit.likelihood._rows.x
    if sample.from_table:  # the core has not checked its empty classes
        values = sample.x[are_counts(sample.x) & (sample.x <= greatest)]
    low, high = int(values.min()), int(values.max())
    if high - low >= MOST_CLASSES:
        raise ValueError(
            f"the counts from {low:,} to {high:,} make more than {MOST_CLASSES:,} classes; choose wider ones with bins="
        )
    return np.arange(low + 1, high + 1).astype(np.float64)


def _equiprobable_cuts(fit: "Fit", bins: object) -> Doubles:
    if bins is None:  # 2 n**0.4 classes, but each to expect 5, and enough to leave a degree of freedom
        bins = max(min(math.ceil(2 * fit.nobs**0.4), int(fit.nobs / 5), MOST_CLASSES), fit.n_params + 2)
    size = require_whole(bins, "bins", 1)
    _require_few(size)
    if trials_vary(fit):
        raise ValueError(
            "with unequal trials, bounds or covariates no classes are equiprobable, "
            "so give bins as the cuts between classes"
        )
    return np.asarray(np.unique(_estimated(fit).ppf(np.arange(1, size) / size)))


def _given_cuts(bins: ArrayLike, discrete: bool) -> Doubles:
    cuts = as_doubles(bins, "bins")
    if cuts.ndim != 1:
        raise ValueError(f"bins must be a number of classes or a vector of cuts, not {show(bins)}")
    _require_few(len(cuts) + 1)
    require_all(~np.isnan(cuts), cuts, "each of bins", "a number")
    require_all(np.insert(cuts[1:] > cuts[:-1], 0, True), cuts, "each of bins", "above the one before")
    if discrete:
        require_all(cuts == np.floor(cuts), cuts, "for counts, each of bins", "a whole number")
    return cuts


def _require_few(size: int) -> None:
    if size > MOST_CLASSES:
        raise ValueError(f"bins gives {size:,} classes; the limit is {MOST_CLASSES:,}")


def _runs(expected: Doubles, least: float) -> NDArray[np.intp]:
    """Numbers consecutive runs that each expect at least `least`. What is left over joins the last."""
    runs, complete, total = [], 0, 0.0
    for count in expected.tolist():
        runs.append(complete)
        total += count
        if total >= least * (1 - ROUNDING):
            complete, total = complete + 1, 0.0
    return np.minimum(np.array(runs, dtype=np.intp), max(complete - 1, 0))


def _count_label(first: float, beyond: float) -> str:
    if beyond - first == 1:
        return f"{first:.0f}"
    return f"{first:.0f}+" if beyond == math.inf else f"{first:.0f}-{beyond - 1:.0f}"
