"""Frozen SciPy distributions that answer with likecore's methods, where SciPy has none that is accurate."""

from functools import partial
from typing import Any

import numpy as np
from scipy import stats

from likecore._base.types import Doubles, Value

_SHARED = "cdf", "sf", "logcdf", "logsf", "ppf", "isf"


class _Adapter:
    """SciPy computes each public method through a private one of the same name, which here is the source's.

    Its one shape parameter, `entry`, is a place in the source's flattened array of distributions.
    """

    densities: tuple[str, str]

    def __init__(self, *args: object, source: Any, **options: object) -> None:
        self.source = source  # a Univariate, whose module imports this one
        self.least, self.greatest = map(np.asarray, source.support())
        has_atom = np.isin(self.least, source.specification.support.atoms) & (not source.specification.support.discrete)
        self.least = np.where(has_atom, np.nextafter(self.least, -1), self.least)  # SciPy leaves a density's end out
        for name in (*self.densities, *_SHARED):
            setattr(self, f"_{name}", partial(self._evaluate, name))
        super().__init__(*args, **options)

    def _updated_ctor_param(self) -> dict[str, object]:
        """SciPy copies a distribution through these when it freezes it."""
        return {**super()._updated_ctor_param(), "source": self.source}  # type: ignore[misc]

    def _argcheck(self, entry: Value) -> Value:
        return entry >= 0

    def _get_support(self, entry: Value) -> tuple[Value, Value]:
        return _at(self.least, entry), _at(self.greatest, entry)

    def _stats(self, entry: Value) -> tuple[Value, Value, None, None]:
        return _at(self.source.mean(), entry), _at(self.source.var(), entry), None, None

    def _evaluate(self, name: str, x: Value, entry: Value) -> Doubles:
        """SciPy hands over any selection of pairs. Each entry's values go in its column of a table."""
        x, entry = np.broadcast_arrays(x, entry)
        columns = entry.ravel().astype(np.intp)
        order, rows = np.argsort(columns), np.empty_like(columns)
        rows[order] = np.arange(len(columns)) - np.searchsorted(columns[order], columns[order])
        table = np.full((rows.max(initial=0) + 1, self.least.size), np.nan)
        table[rows, columns] = x.ravel()
        results: Doubles = getattr(self.source, name)(table.reshape(-1, *self.least.shape))
        return results.reshape(table.shape)[rows, columns].reshape(x.shape)


class _Counts(_Adapter, stats.rv_discrete):  # type: ignore[misc]
    densities = "pmf", "logpmf"

    def __new__(cls, *args: object, **options: object) -> "_Counts":
        return object.__new__(cls)


class _Reals(_Adapter, stats.rv_continuous):  # type: ignore[misc]
    densities = "pdf", "logpdf"


def adapt(source: Any) -> object:
    kind = _Counts if source.specification.support.discrete else _Reals
    family = kind(name=source.specification.name, shapes="entry", source=source)
    return family(np.arange(family.least.size).reshape(family.least.shape)[()])


def _at(values: Value, entry: Value) -> Value:
    return np.ravel(values)[np.asarray(entry, np.intp)]
