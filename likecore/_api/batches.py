"""The result of many fits."""

import numbers
from collections.abc import Hashable, Iterator, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Generic, Literal, cast

import numpy as np
from numpy.typing import ArrayLike, NDArray

from likecore._api import reports
from likecore._api.derived import Derived
from likecore._api.estimates import Estimates, Family
from likecore._api.results import Fit
from likecore._base.display import Document
from likecore._base.frozen import computed_once, read_only
from likecore._base.types import Data, Doubles, Integers, Seed, UserFunction
from likecore._data.labelling import crossed
from likecore._engine.records import ITERATIONS, Records, reason_names, status_names
from likecore._inference.bootstrap.distances import Distance, choose_reference
from likecore._inference.bootstrap.goodness import bootstrap_tests_of_fit
from likecore._inference.bootstrap.resampling import resampling_for
from likecore._inference.prediction.batches import fitted_distributions
from likecore._inference.sandwich import require_no_clusters
from likecore._inference.significance.classes import Binning
from likecore._inference.significance.goodness import chi_squared_tests_of_fit
from likecore._inference.significance.result import Statistic, TestResult, labelled
from likecore._inference.terms import TermTest, batch_term_tests
from likecore._models.distribution import require_index

if TYPE_CHECKING:
    import pandas as pd
    import xarray as xr


@dataclass(frozen=True, repr=False)
class _ByLabel(Generic[Family]):
    records: Records

    def __getitem__(self, label: Hashable) -> Fit[Family]:
        return Fit(self.records.one(self.records.labelling().position_of(label)))


class Fits(Estimates[Doubles, Doubles, Family]):
    """The result of `fit_many`: the attributes of a `Fit`, as read-only arrays with one entry per sample.

    Their first axes are those of `shape`. ``fits[i]`` is the `Fit` of sample number i, as `to_frame` lists them,
    and with several axes ``fits[i, j]`` is that of a cell. A string is a label, and `loc` takes any label.

    Examples
    --------
    >>> fits = lc.fit_many(lc.Poisson(), [[1, 2, 3], [4, 4, 4]])
    >>> len(fits), fits[1].params
    (2, {'mu': 4.0})
    """

    @property
    def shape(self) -> tuple[int, ...]:
        """That of the data, without the axis of the observations."""
        return self.nobs.shape

    @computed_once
    def status(self) -> NDArray[np.str_]:
        """The statuses, as strings."""
        return read_only(self._records.shaped(status_names(self._records.rows)))

    @computed_once
    def reason(self) -> NDArray[np.str_]:
        """How each status was decided, as the strings of `Reason`."""
        return read_only(self._records.shaped(reason_names(self._records.rows)))

    @computed_once
    def message(self) -> NDArray[np.object_]:
        """Each reason in words. For a few samples, ``fits[i].message`` is quicker."""
        return read_only(np.array([fit.message for fit in self], dtype=object).reshape(self.shape))

    @property
    def nobs(self) -> Doubles:
        """The number of observations used, counting weights. 0 for invalid data."""
        return self._records.shaped(self._records.nobs)

    @property
    def iterations(self) -> Integers:
        """The optimiser's steps."""
        return self._records.shaped(self._records.rows[:, ITERATIONS].astype(np.int64))

    @computed_once
    def distribution(self) -> Family:
        """The model, with the estimates filled in as arrays over the samples. It gives NaN where there is no maximum.

        With covariates, or known constants for each observation, the arrays have a last axis over the observations.

        Examples
        --------
        >>> lc.fit_many(lc.Exponential(), [[1, 3], [10, 30]]).distribution.median().round(2)
        array([ 1.39, 13.86])
        """
        return cast("Family", fitted_distributions(self._records))

    @property
    def loc(self) -> _ByLabel[Family]:
        """``fits.loc[label]`` is the `Fit` with that label in `to_frame`: a group's key, or a cell's coordinates.

        Examples
        --------
        >>> lc.fit_many(lc.Poisson(), [1, 3, 8, 10], by=[2019, 2019, 2020, 2020]).loc[2020].params
        {'mu': 9.0}
        """
        return _ByLabel(self._records)

    def to_frame(self) -> "pd.DataFrame":
        """One row per sample: each estimate and its standard error, ``loglik``, ``nobs`` and ``status``.

        The index is the groups' keys, that of a pandas input, the keys of a dict, or else the row number.
        Several axes give a ``MultiIndex``. With ``by=``, the column ``dropped`` counts each group's omitted rows.

        Examples
        --------
        >>> lc.fit_many(lc.Poisson(), {"north": [1, 1, 1, 1], "south": [0, 0]}).to_frame()
                mu  mu_se  loglik  nobs     status
        north  1.0    0.5    -4.0   4.0  converged
        south  0.0    NaN     0.0   2.0   boundary
        """
        return self._records.labelling().frame(reports.columns(self._records))

    def to_xarray(self) -> "xr.Dataset":
        """The columns of `to_frame` as variables, over the dimensions and coordinates that the samples had.

        Examples
        --------
        >>> import xarray as xr
        >>> rain = xr.DataArray([[1, 10], [3, 30]], dims=["year", "site"], coords={"site": ["dry", "wet"]})
        >>> float(lc.fit_many(lc.Exponential(), rain, dim="year").to_xarray()["scale"].sel(site="wet"))
        20.0
        """
        return self._records.labelling().dataset(reports.columns(self._records))

    def gof(
        self,
        statistic: Statistic | Distance = "pearson",
        *,
        method: Literal["chi2", "bootstrap"] | None = None,
        bins: ArrayLike | None = None,
        min_expected: float | None = None,
        n_resamples: int | None = None,
        rng: Seed = None,
    ) -> TestResult[Doubles]:
        """Test the goodness of each fit, as `Fit.gof` does. A bootstrap draws `n_resamples` for each sample.

        Returns
        -------
        TestResult
            With arrays over the samples. The p-value is NaN where there is no maximum, or no test, as when no
            degree of freedom is left.

        Examples
        --------
        >>> rows = [[0] * 30 + [1] * 40 + [2] * 20 + [3] * 10, [0] * 60 + [1] * 10 + [2] * 10 + [3] * 20]
        >>> lc.fit_many(lc.Poisson(), rows).gof().pvalue < 0.05
        array([False,  True])
        """
        require_no_clusters(self._records)
        binning = Binning(bins, min_expected)
        resampling = resampling_for(choose_reference(statistic, method, binning), n_resamples, rng)
        if resampling is None:
            result = chi_squared_tests_of_fit(self._records, statistic, binning)
        else:
            result = bootstrap_tests_of_fit(self._records, statistic, binning, resampling)
        return labelled(result, self._records.labelling())

    def anova(self, *, method: Literal["lr", "score", "wald"] | None = None) -> "pd.DataFrame":
        """Test dropping each term in each sample, as `Fit.anova` does.

        Returns
        -------
        pandas.DataFrame
            ``statistic``, ``df`` and ``pvalue``, indexed by term and then by sample. ``.loc[term]`` has the rows of
            `to_frame`.

        Examples
        --------
        >>> genes = {"flat": [5, 7, 6, 6], "raised": [2, 4, 9, 11]}
        >>> fits = lc.fit_many(lc.Poisson(), genes, predictors="~ arm", data={"arm": list("aabb")})
        >>> fits.anova().loc["mu.arm"].round(3)
                statistic  df  pvalue
        flat        0.000   1   1.000
        raised      7.953   1   0.005
        """
        import pandas as pd

        tests = batch_term_tests(self._records, method)
        index = crossed(pd.Index(list(tests), name="term"), self._records.labelling().sample_index())
        columns = pd.Index(TermTest._fields, name=None if self._records.sandwich is None else "robust Wald")
        rows = np.reshape(list(tests.values()), (len(index), len(columns)))
        return pd.DataFrame(rows, index, columns).astype({"df": np.int64})

    def summary(self) -> reports.Summary:
        """Count the statuses, and give quantiles of each estimate over the samples that have one.

        Examples
        --------
        >>> lc.fit_many(lc.Poisson(), [[1], [2], [6]]).summary().to_frame()[["count", "min", "median", "max"]]
            count  min  median  max
        mu      3  1.0     2.0  6.0
        """
        return reports.summarize_batch(self._records)

    def derive(
        self, function: UserFunction, *, labels: ArrayLike | None = None, each: Mapping[str, Data] | None = None
    ) -> Derived:
        """Estimate a function of each sample's distribution, as `Fit.derive` does.

        Parameters
        ----------
        function : callable
            It is given arrays of parameters, for many samples at once. One that does not broadcast is called for each.
        labels : array_like, optional
            For the entries of a vector, such as return periods, in tables and data sets. A pandas object's name, or a
            ``DataArray``'s dimension, names their axis.
        each : mapping, optional
            Known values, one for each sample, such as a cell's rate of exceedance. The function gets them by name.

        Returns
        -------
        Derived
            With ``estimate``, ``se`` and ``confint()`` over the samples. They are NaN where a fit has no maximum.

        Examples
        --------
        >>> tenth = lc.fit_many(lc.Weibull(), [[3, 9, 10, 25], [4, 5, 7, 8]]).derive(lambda d: d.ppf(0.1))
        >>> np.round([tenth.estimate, *tenth.confint()], 1)
        array([[3. , 4. ],
               [0.2, 1.5],
               [8.4, 5.7]])
        >>> excesses = lc.fit_many(lc.Exponential(), [[1, 3], [10, 30]])
        >>> excesses.derive(lambda d, rate: d.isf(1 / (100 * rate)), each={"rate": [2, 0.5]}).estimate.round(1)
        array([10.6, 78.2])
        """
        return Derived(self._records, function, labels, each)

    def __len__(self) -> int:
        return len(self._records.rows)

    def __getitem__(self, index: int | str | tuple[int, ...]) -> Fit[Family]:
        if isinstance(index, str):
            return self.loc[index]
        if isinstance(index, tuple) and all(isinstance(each, numbers.Integral) for each in index):
            if len(index) != len(self.shape):
                raise IndexError(f"the samples have shape {self.shape}, so {index} is not one of them")
            places = [require_index(each, length, "fit") for each, length in zip(index, self.shape, strict=True)]
            index = int(np.ravel_multi_index(places, self.shape))
        if not isinstance(index, numbers.Integral):
            raise TypeError(
                f"fits[i] takes a row number or a string, not a {type(index).__name__}; fits.loc takes any label, and "
                "to_frame() takes slices and masks"
            )
        if not -len(self) <= index < len(self) and self._records.samples.sample_labels() is not None:
            raise IndexError(f"there is no fit {index} among {len(self)}; for a label, use fits.loc[{index}]")
        return Fit(self._records.one(require_index(index, len(self), "fit")))

    def __iter__(self) -> Iterator[Fit[Family]]:
        return (Fit(block.one(index)) for _, block in self._records.blocks() for index in range(len(block.rows)))

    def _instead(self, name: str) -> str | None:
        if name == "predict":
            return "use fits[i].predict(new), or for all the samples fits.derive(lambda m: m.given(new).mean())"
        return f"it is for one fit: use fits[i].{name}" if hasattr(Fit, name) else super()._instead(name)

    def _report(self) -> Document:
        return reports.batch_report(self._records)
