"""The result of many fits."""

import numbers
from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from likecore._api import reports
from likecore._api.estimates import Estimates, Family
from likecore._api.results import Fit
from likecore._api.summaries import Summary, summarize_batch
from likecore._base.frozen import computed_once, read_only
from likecore._base.types import Doubles, Integers
from likecore._engine.records import ITERATIONS, reason_names, status_names
from likecore._models.distribution import require_index

if TYPE_CHECKING:
    import pandas as pd


class Fits(Estimates[Doubles, Doubles, Family]):
    """The result of `fit_many`: the attributes of a `Fit`, as read-only arrays with one entry per sample.

    ``fits[i]`` is the `Fit` of sample number i.

    Examples
    --------
    >>> fits = lc.fit_many(lc.Poisson(), [[1, 2, 3], [4, 4, 4]])
    >>> len(fits), fits[1].params
    (2, {'mu': 4.0})
    """

    @computed_once
    def status(self) -> NDArray[np.str_]:
        """The statuses, as strings."""
        return read_only(status_names(self._records.rows))

    @computed_once
    def reason(self) -> NDArray[np.str_]:
        """How each status was decided, as the strings of `Reason`."""
        return read_only(reason_names(self._records.rows))

    @computed_once
    def message(self) -> NDArray[np.object_]:
        """Each reason in words. For a few samples, ``fits[i].message`` is quicker."""
        return read_only(np.array([fit.message for fit in self], dtype=object))

    @property
    def nobs(self) -> Doubles:
        """The number of observations used, counting weights. 0 for invalid data."""
        return self._records.nobs

    @property
    def iterations(self) -> Integers:
        """The optimiser's steps."""
        return self._records.rows[:, ITERATIONS].astype(np.int64)

    def to_frame(self) -> "pd.DataFrame":
        """One row per sample: each estimate and its standard error, ``loglik``, ``nobs`` and ``status``.

        The index is the groups' keys, that of a pandas input, the keys of a dict, or else the row number.
        With ``by=``, the column ``dropped`` counts each group's omitted rows.

        Examples
        --------
        >>> lc.fit_many(lc.Poisson(), {"north": [1, 1, 1, 1], "south": [0, 0]}).to_frame()
                mu  mu_se  loglik  nobs     status
        north  1.0    0.5    -4.0   4.0  converged
        south  0.0    NaN     0.0   2.0   boundary
        """
        import pandas as pd

        labels = self._records.samples.labels
        return pd.DataFrame(
            reports.columns(self._records),
            index=labels if labels is None or isinstance(labels, pd.Index) else pd.Index(labels),
        )

    def summary(self) -> Summary:
        """Count the statuses, and give quantiles of each estimate over the samples that have one.

        Examples
        --------
        >>> lc.fit_many(lc.Poisson(), [[1], [2], [6]]).summary().to_frame()[["count", "min", "median", "max"]]
            count  min  median  max
        mu      3  1.0     2.0  6.0
        """
        return summarize_batch(self._records)

    def _number(self, values: Doubles) -> Doubles:
        return values

    def _estimate(self, values: Doubles) -> Doubles:
        return values

    def __len__(self) -> int:
        return len(self._records.rows)

    def __getitem__(self, index: int) -> Fit[Family]:
        if not isinstance(index, numbers.Integral):
            raise TypeError(f"fits[i] takes a row number, not {index!r}; to_frame() can be sliced, or indexed by label")
        return Fit(self._records.one(require_index(index, len(self), "fit")))

    def __iter__(self) -> Iterator[Fit[Family]]:
        return map(self.__getitem__, range(len(self)))

    def __repr__(self) -> str:
        return reports.batch_report(self._records).text()

    def _repr_html_(self) -> str:
        return reports.batch_report(self._records).html()
