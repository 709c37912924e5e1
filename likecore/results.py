"""Views of the records that the core writes. Names and dicts are built on access, to keep a fit fast."""

import operator
from collections.abc import Iterator
from functools import cached_property
from typing import TYPE_CHECKING, Any, Generic, Literal, TypeVar

import numpy as np
from numpy.typing import NDArray

from _likecore.outcome import Field, Outcome
from likecore import display, intervals, messages
from likecore.families.univariate import Univariate
from likecore.frozen import Frozen, FrozenDict, read_only
from likecore.inputs import Doubles, require_choice
from likecore.samples import Samples
from likecore.status import STATUSES, Status, describe_counts

if TYPE_CHECKING:
    import pandas as pd

_Value = TypeVar("_Value", float, Doubles)

_ESTIMATES, _ERRORS, _POINT, _COVARIANCE = range(4)  # the blocks of a record


class _Estimates(Frozen, Generic[_Value]):
    model: Univariate
    _samples: Samples
    _records: Doubles

    def __init__(self, model: Univariate, samples: Samples, records: Doubles) -> None:
        self.__dict__.update(model=model, _samples=samples, _records=read_only(records))

    @cached_property
    def params(self) -> FrozenDict[_Value]:
        """The estimates of the free parameters, by name. NaN where there is none."""
        return self._block(_ESTIMATES)

    @cached_property
    def se(self) -> FrozenDict[_Value]:
        """Standard errors from the observed information, by name. NaN on an edge."""
        return self._block(_ERRORS)

    @property
    def cov(self) -> Doubles:
        """The inverse observed information, on the last two axes, in the order of `params`."""
        size = len(self.model.free)
        return self._records[..., Field.ESTIMATES + _COVARIANCE * size :].reshape(*self._records.shape[:-1], size, size)

    @property
    def loglik(self) -> _Value:
        """The maximised log-likelihood, with all constants."""
        return self._field(Field.LOGLIK)

    @property
    def aic(self) -> _Value:
        """``2 * k - 2 * loglik``, for k free parameters."""
        return 2 * len(self.model.free) - 2 * self.loglik

    @property
    def bic(self) -> _Value:
        """``k * log(nobs) - 2 * loglik``, for k free parameters."""
        with np.errstate(divide="ignore", invalid="ignore"):
            return self._plain(len(self.model.free) * np.log(self._field(Field.NOBS)) - 2 * self.loglik)

    def confint(self, *names: str, level: float = 0.95, method: Literal["wald"]) -> FrozenDict[tuple[_Value, _Value]]:
        """Confidence intervals.

        Parameters
        ----------
        *names : str
            Free parameters. By default, all of them.
        level : float
            The coverage.
        method : {"wald"}
            The estimate plus and minus z standard errors. It is not clipped to the parameter's
            range, and is NaN on an edge.

        Returns
        -------
        mapping
            From name to ``(low, high)``.

        Examples
        --------
        >>> low, high = lc.fit(lc.Binomial(trials=20), [2]).confint(method="wald")["p"]
        >>> round(low, 4), round(high, 4)
        (-0.0315, 0.2315)
        """
        require_choice(method, intervals.METHODS, "method")
        z = intervals.critical_value(level)
        for name in names:
            self.model._require_name(name, self.params, "free parameter")
        return FrozenDict(
            {
                name: (self.params[name] - z * self.se[name], self.params[name] + z * self.se[name])
                for name in names or self.params
            }
        )

    def _plain(self, values: Any) -> _Value:
        return float(values) if self._records.ndim == 1 else values  # type: ignore[return-value]

    def _field(self, index: int) -> _Value:
        return self._plain(self._records[..., index])

    def _block(self, block: int) -> FrozenDict[_Value]:
        free = self.model.free
        return FrozenDict({name: self._field(Field.ESTIMATES + block * len(free) + i) for i, name in enumerate(free)})


class Fit(_Estimates[float]):
    """The result of `fit`. Immutable.

    Attributes
    ----------
    model : Model
        As it was given.

    Examples
    --------
    >>> fit = lc.fit(lc.Normal(sigma=2), [4, 5, 6, 9])
    >>> fit.params, fit.se
    ({'mu': 6.0}, {'mu': 1.0})
    >>> fit.distribution
    Normal(mu=6.0, sigma=2.0)
    """

    @property
    def status(self) -> Status:
        """How the fit ended."""
        return STATUSES[min(self._outcome, len(STATUSES) - 1)]

    @cached_property
    def message(self) -> str:
        """The status in words, with its cause."""
        point = self._block(_POINT)
        if self._outcome <= Outcome.NOT_CONVERGED:
            return messages.describe_result(self.model, self._outcome, self.params, self.se, point)
        row = int(self._field(Field.FAULT_ROW))
        return messages.describe_fault(self.model, self._outcome, self._samples, row, point)

    @property
    def nobs(self) -> float:
        """The number of observations used, counting weights. An int unless the weights are fractional."""
        nobs = self._field(Field.NOBS)
        return int(nobs) if nobs.is_integer() else nobs

    @property
    def iterations(self) -> int:
        """The optimiser's steps from the start that won. 0 if that start was already the maximum."""
        return int(self._field(Field.ITERATIONS))

    @cached_property
    def distribution(self) -> Any:
        """The model with the estimates filled in. An unidentified parameter, which has no effect, is 0."""
        if self._outcome > Outcome.BOUNDARY:
            raise ValueError(f"this fit has no distribution: {self.message}")
        return self.model.fix(**self._block(_POINT), **self._samples.known)

    def to_frame(self) -> "pd.DataFrame":
        """One row per free parameter, with the columns ``estimate`` and ``se``.

        Examples
        --------
        >>> lc.fit(lc.Normal(sigma=2), [4, 5, 6, 9]).to_frame()
            estimate   se
        mu       6.0  1.0
        """
        import pandas as pd

        return pd.DataFrame({"estimate": self.params, "se": self.se}, dtype=float)

    @property
    def _outcome(self) -> int:
        return int(self._records[Field.OUTCOME])

    def __repr__(self) -> str:
        heading = f"{self.model!r} fitted to {display.count(self.nobs)} observation{'s' * (self.nobs != 1)}"
        parts = [f"{heading}: {self.status}" + (f"\n{self.message}" if self.status != Status.CONVERGED else "")]
        if self._outcome <= Outcome.BOUNDARY:
            rows = [
                [name, display.number(value, self.se[name]), display.number(self.se[name])]
                for name, value in self.params.items()
            ]
            parts += [display.table([["", "estimate", "std. error"], *rows])] if rows else []
            parts.append(f"log-likelihood {self.loglik:.3f}, AIC {self.aic:.3f}, BIC {self.bic:.3f}")
        return "\n\n".join(parts)


class Fits(_Estimates[Doubles]):
    """The result of `fit_many`: the attributes of a `Fit`, as read-only arrays with one entry per sample.

    ``fits[i]`` is the `Fit` of sample number i.

    Examples
    --------
    >>> fits = lc.fit_many(lc.Poisson(), [[1, 2, 3], [4, 4, 4]])
    >>> len(fits), fits[1].params
    (2, {'mu': 4.0})
    """

    @cached_property
    def status(self) -> NDArray[np.str_]:
        """The statuses, as strings."""
        return read_only(status_names(self._records))

    @cached_property
    def message(self) -> NDArray[np.object_]:
        """Each status in words. For a few samples, ``fits[i].message`` is quicker."""
        return read_only(np.array([fit.message for fit in self], dtype=object))

    @property
    def nobs(self) -> Doubles:
        """The number of observations used, counting weights. 0 for invalid data."""
        return self._field(Field.NOBS)

    @property
    def iterations(self) -> NDArray[np.int64]:
        """The optimiser's steps."""
        return self._field(Field.ITERATIONS).astype(np.int64)

    def to_frame(self) -> "pd.DataFrame":
        """One row per sample: each estimate and its standard error, ``loglik``, ``nobs`` and ``status``.

        The index is that of a pandas input, the keys of a dict, or else the row number.

        Examples
        --------
        >>> lc.fit_many(lc.Poisson(), {"north": [1, 1, 1, 1], "south": [0, 0]}).to_frame()
                mu  mu_se  loglik  nobs     status
        north  1.0    0.5    -4.0   4.0  converged
        south  0.0    NaN     0.0   2.0   boundary
        """
        import pandas as pd

        labels = self._samples.labels
        return pd.DataFrame(
            record_columns(self.model, self._records), index=None if labels is None else pd.Index(labels)
        )

    def __len__(self) -> int:
        return len(self._records)

    def __getitem__(self, index: int) -> Fit:
        if not -len(self) <= operator.index(index) < len(self):
            raise IndexError(f"there is no fit {index} among {len(self)}")
        index %= len(self)
        return Fit(self.model, self._samples.one(index), self._records[index].copy())

    def __iter__(self) -> Iterator[Fit]:
        return map(self.__getitem__, range(len(self)))

    def __repr__(self) -> str:
        counts = np.bincount(_status_codes(self._records), minlength=len(STATUSES)).tolist()
        heading = f"{self.model!r} fitted to {len(self):,} sample{'s' * (len(self) != 1)}: {describe_counts(counts)}"
        shown = record_columns(self.model, self._records[:5])
        rows = [
            [
                str(row),
                *(str(cells[row]) if name == "status" else display.number(cells[row]) for name, cells in shown.items()),
            ]
            for row in range(min(len(self), 5))
        ]
        return f"{heading}\n\n{display.table([['', *shown], *rows])}" + "\n..." * (len(self) > 5)


def record_columns(model: Univariate, records: Doubles) -> dict[str, NDArray[Any]]:
    columns: dict[str, NDArray[Any]] = {}
    for index, name in enumerate(model.free, Field.ESTIMATES):
        columns[name], columns[f"{name}_se"] = records[:, index], records[:, index + len(model.free)]
    return columns | {
        "loglik": records[:, Field.LOGLIK],
        "nobs": records[:, Field.NOBS],
        "status": status_names(records),
    }


def status_names(records: Doubles) -> NDArray[np.str_]:
    return np.array([status.value for status in STATUSES])[_status_codes(records)]


def _status_codes(records: Doubles) -> NDArray[np.intp]:
    return np.minimum(records[:, Field.OUTCOME], len(STATUSES) - 1).astype(np.intp)
