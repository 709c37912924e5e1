"""Views of the records that the core writes. Names and dicts are built on access, to keep a fit fast."""

import numbers
from collections.abc import Callable, Iterator, Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any, Generic, Literal, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from _likecore.outcome import Outcome
from likecore import messages, reports
from likecore.covariates.regression import Regression
from likecore.families.base import Seed, require_index
from likecore.frozen import Frozen, FrozenDict, read_only
from likecore.inference import intervals
from likecore.inference.derived import Derived
from likecore.inputs import Doubles, require_choice
from likecore.records import (
    ERRORS,
    ESTIMATES,
    FAULT_ROW,
    FIRST_BLOCK,
    ITERATIONS,
    LOGLIK,
    NOBS,
    OUTCOME,
    POINT,
    Records,
    status_names,
)
from likecore.significance.classes import expected_counts, frequency_frame
from likecore.significance.goodness import GofMethod, Statistic, goodness_of_fit
from likecore.significance.parameters import TestMethod, run_test
from likecore.significance.result import TestResult
from likecore.status import STATUSES, Status
from likecore.summaries import Summary, summarize_batch, summarize_fit

if TYPE_CHECKING:
    import pandas as pd

    from likecore.inference.likelihood import Likelihood

_Value = TypeVar("_Value", float, Doubles)


class _Estimates(Frozen, Generic[_Value]):
    model: Any
    _records: Records

    def __init__(self, records: Records) -> None:
        self.__dict__.update(model=records.model, _records=records)

    @property
    def params(self) -> FrozenDict[Any]:
        """The estimates of the free parameters, by name. NaN where there is none."""
        return self._by_name(ESTIMATES)

    @property
    def se(self) -> FrozenDict[Any]:
        """Standard errors from the observed information, by name. NaN on an edge, and 0 for a fixed entry."""
        return self._by_name(ERRORS)

    @cached_property
    def cov(self) -> Doubles:
        """The inverse observed information, on the last two axes, over the flattened `params`."""
        flat = self._records.layout.flat
        return read_only(self._records.covariance()[..., flat[:, None], flat])

    @property
    def loglik(self) -> _Value:
        """The maximised log-likelihood, with all constants."""
        return self._field(LOGLIK)

    @property
    def aic(self) -> _Value:
        """``2 * k - 2 * loglik``, where k is `n_params`."""
        return 2 * self.n_params - 2 * self.loglik

    @property
    def bic(self) -> _Value:
        """``k * log(nobs) - 2 * loglik``."""
        with np.errstate(divide="ignore", invalid="ignore"):
            value = self.n_params * np.log(self._field(NOBS)) - 2 * self.loglik
        return value if np.ndim(value) else float(value)  # type: ignore[return-value]

    @property
    def n_params(self) -> int:
        """The number of independent free parameters."""
        return self._records.layout.dimension

    def confint(
        self,
        *names: str,
        level: float = 0.95,
        method: intervals.IntervalMethod | Literal["bootstrap"] = "profile",
        alternative: intervals.Alternative = "two-sided",
        link: bool = False,
        n_resamples: int | None = None,
        rng: Seed = None,
    ) -> FrozenDict[tuple[Any, Any]]:
        """Confidence intervals.

        Parameters
        ----------
        *names : str
            Free parameters, or entries such as ``"p[0]"``. By default, all of them.
        level : float
            The coverage.
        method : {"profile", "score", "wald", "bootstrap"}
            The values that the likelihood-ratio, score or Wald test accepts. An end that is never
            reached is the edge of the parameter's range. Wald's are unclipped, and NaN on an edge.
            "bootstrap", for one fit, gives percentiles of the estimates from samples of the fitted model.
        alternative : {"two-sided", "less", "greater"}
            "less" gives an upper bound, and "greater" a lower one. The other end is the range's edge.
        link : bool
            Whether to form a Wald interval on the log, logit or atanh scale, and map it back.
        n_resamples : int, optional
            For the bootstrap. By default, 9,999.
        rng : int or numpy.random.Generator, optional
            Seeds the resamples.

        Returns
        -------
        mapping
            From name to ``(low, high)``, each of the estimate's shape.

        Warns
        -----
        FitWarning
            If the search meets a higher maximum or a set in pieces, or cannot establish an end;
            or if resamples have no estimate.
        ApproximationWarning
            For the bootstrap of a fit on an edge.

        Examples
        --------
        >>> fit = lc.fit(lc.Binomial(trials=20), [2])
        >>> np.round([fit.confint(method=method)["p"] for method in ("profile", "score", "wald")], 4)
        array([[ 0.0174,  0.2779],
               [ 0.0279,  0.301 ],
               [-0.0315,  0.2315]])
        """
        return intervals.confint(self._records, names, level, method, alternative, link, n_resamples, rng)

    def test(self, method: TestMethod = "lr", **null_values: ArrayLike) -> TestResult:
        """Test that free parameters have the given values, with the others re-estimated.

        A null value on an edge gets its own reference distribution, which the result names.

        Parameters
        ----------
        method : {"lr", "score", "wald"}
            The score test uses the expected information, and Wald's the observed.
        **null_values
            By name. For one entry of a vector, write ``**{"p[0]": 0.5}``.

        Returns
        -------
        TestResult

        Examples
        --------
        >>> lc.fit(lc.Binomial(trials=12), lc.datasets.geissler_boys()).test(p=0.5)
        Likelihood-ratio test of p = 0.5: statistic 108.4, df 1, p-value 2.197e-25 (chi-squared)
        """
        return run_test(self._records, method, null_values)

    def _field(self, index: int) -> _Value:
        rows = self._records.rows
        return rows.item(index) if rows.ndim == 1 else rows[:, index]  # type: ignore[return-value]

    def _by_name(self, block: int) -> FrozenDict[Any]:
        _, layout, _, rows, _ = self._records
        first = FIRST_BLOCK + block * len(layout.given)
        return FrozenDict(
            {
                name: self._field(first + slots)
                if type(slots := layout.slots[name]) is int
                else read_only(rows[..., first + slots])
                for name in layout.free
            }
        )

    def __getstate__(self) -> dict[str, Any]:
        return {"model": self.model, "_records": self._records}


class Fit(_Estimates[float]):
    """The result of `fit`. Immutable: it keeps its own copy of the data, for intervals and tests.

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
        model, layout, sample, _, _ = records = self._records
        if self._outcome <= Outcome.NOT_CONVERGED:
            return messages.describe_result(
                model, layout, sample, self._outcome, *map(records.block, (ESTIMATES, ERRORS, POINT))
            )
        row = int(self._field(FAULT_ROW))
        return messages.explain_invalid(model, layout, self._outcome, sample, row, records.block(POINT))

    @property
    def nobs(self) -> float:
        """The number of observations used, counting weights; for a multinomial, the total count."""
        nobs = self._field(NOBS)
        return int(nobs) if nobs.is_integer() else nobs

    @property
    def iterations(self) -> int:
        """The optimiser's steps from the start that won. 0 if that start was already the maximum."""
        return int(self._field(ITERATIONS))

    @cached_property
    def distribution(self) -> Any:
        """The model with the estimates filled in. With covariates, its parameters are arrays over the complete rows.

        An unidentified parameter, which has no effect, is arbitrary.
        """
        estimated = self._estimated
        return (
            estimated._with_known(self._records.samples.constants()) if isinstance(estimated, Regression) else estimated
        )

    @cached_property
    def _estimated(self) -> Any:
        self._require_estimates("distribution")
        return self._records.model_at(self._records.block(POINT))

    @cached_property
    def likelihood(self) -> "Likelihood":
        """The likelihood function of this model and these data."""
        from likecore.inference.likelihood import Likelihood

        return Likelihood._of(self)

    def expected(self, *, bins: ArrayLike | None = None) -> Doubles:
        """The expected count of each class of `frequencies`. The end classes take the tails, so they sum to `nobs`.

        For a multinomial, the array is shaped like one observation.

        Examples
        --------
        >>> lc.fit(lc.Poisson(), lc.datasets.horse_kicks()).expected().round(2).tolist()
        [108.67, 66.29, 20.22, 4.11, 0.63, 0.08]
        """
        return expected_counts(self, bins)

    def frequencies(self, *, bins: ArrayLike | None = None, min_expected: float | None = None) -> "pd.DataFrame":
        """The ``observed`` and ``expected`` count of each class, indexed by its label.

        Parameters
        ----------
        bins : int or array_like, optional
            A number of classes, as nearly equiprobable as can be; or rising cuts, each the least value of a
            class. The end classes take the tails. By default, counts have a class for each whole number from the
            least to the greatest listed, continuous data about ``2 * nobs**0.4`` equiprobable classes, and a
            multinomial its cells. There may be at most 100,000 classes.
        min_expected : float, optional
            Pool classes until each expects this many. By default, nothing is pooled.

        Examples
        --------
        >>> lc.fit(lc.Poisson(), lc.datasets.horse_kicks()).frequencies(min_expected=5).round(1).reset_index()
          class  observed  expected
        0     0       109     108.7
        1     1        65      66.3
        2    2+        26      25.0
        """
        return frequency_frame(self, bins, min_expected)

    def gof(
        self,
        *,
        statistic: Statistic = "pearson",
        method: GofMethod = "chi2",
        bins: ArrayLike | None = None,
        min_expected: float | None = None,
        n_resamples: int | None = None,
        rng: Seed = None,
    ) -> TestResult:
        """Test the goodness of fit, by comparing observed with expected counts.

        Parameters
        ----------
        statistic : {"pearson", "g"}
            Pearson's X², or the likelihood-ratio statistic G.
        method : {"chi2", "bootstrap"}
            The reference distribution. The bootstrap draws samples from the fitted model, and fits and
            bins each afresh. It needs no rule about expected counts.
        bins, min_expected
            As for `frequencies`.
        n_resamples : int, optional
            For the bootstrap. By default, 9,999.
        rng : int or numpy.random.Generator, optional
            Seeds the resamples.

        Returns
        -------
        TestResult
            Its `df` is the number of classes of positive probability, less 1 (for a product-multinomial,
            1 per row), less `n_params`. If that is below 1, ``ValueError`` is raised.

        Warns
        -----
        ApproximationWarning
            If an expected count is below 1, more than a fifth are below 5, or the observations of one
            variable have unequal trials. The result is then not `reliable`. Not for the bootstrap.
        FitWarning
            If resamples have no estimates.

        Examples
        --------
        >>> lc.fit(lc.BetaBinomial(trials=12), lc.datasets.geissler_boys()).gof()
        Pearson test of fit: statistic 14.4692, df 10, p-value 0.1526 (chi-squared)
        """
        return goodness_of_fit(self, statistic, method, bins, min_expected, n_resamples, rng)

    def derive(self, function: Callable[[Any], ArrayLike]) -> Derived:
        """Estimate a function of the distribution, such as a quantile or a tail probability.

        Parameters
        ----------
        function : callable
            From a distribution like `distribution` to a number, or to an array whose entries are taken one by one.

        Returns
        -------
        Derived
            With ``estimate``, ``se`` and ``confint()``.

        Examples
        --------
        >>> no_deaths = lc.fit(lc.Poisson(), lc.datasets.horse_kicks()).derive(lambda d: d.pmf(0))
        >>> np.round([no_deaths.estimate, no_deaths.se, *no_deaths.confint()], 3)
        array([0.543, 0.03 , 0.484, 0.602])
        """
        return Derived(self, function)

    def summary(self, *, level: float = 0.95, method: intervals.IntervalMethod = "profile") -> Summary:
        """Report the model, the status, and each estimate with its standard error and interval.

        Parameters
        ----------
        level, method
            As for `confint`, but without the bootstrap.

        Returns
        -------
        Summary

        Examples
        --------
        >>> lc.fit(lc.Binomial(trials=20), [2]).summary(method="score").to_frame().round(3)
           estimate     se    low   high
        p       0.1  0.067  0.028  0.301
        """
        require_choice(method, intervals.METHODS, "method")
        return summarize_fit(self, level, method)

    def predict(
        self,
        data: Any = None,
        *,
        predictors: Mapping[str, Any] | None = None,
        offset: Any = None,
        exposure: Any = None,
        kind: Literal["mean", "distribution"] = "mean",
    ) -> Any:
        """Predict each row of new data, or with no arguments each fitted row.

        Parameters
        ----------
        data : data frame or mapping, optional
            Has the formulas' variables. Categories and transforms are those of the fit.
        predictors : mapping, optional
            A new design matrix for each parameter that was fitted with one.
        offset, exposure : array_like or str, optional
            By default the column that the fit named, or else 0 and 1.
        kind : {"mean", "distribution"}
            Each row's mean, or one distribution whose parameters are arrays over the rows.

        Examples
        --------
        >>> fit = lc.fit(lc.Poisson(), [2, 9], exposure=[1, 4.5])
        >>> fit.predict(exposure=[10, 20]).round(6)
        array([20., 40.])
        """
        require_choice(kind, ("mean", "distribution"), "kind")
        rows = self.distribution
        if not (data is None and predictors is None and offset is None and exposure is None):
            if not isinstance(self.model, Regression):
                raise ValueError("this fit has no covariates, so every row has fit.distribution")
            rows = self._estimated.given(data, predictors=predictors, offset=offset, exposure=exposure)
        return rows.mean() if kind == "mean" else rows

    def membership(self) -> Doubles:
        """For a mixture, the probability that each row of the data came from each component.

        Examples
        --------
        >>> model = lc.Mixture([lc.Poisson(), lc.Poisson()])
        >>> lc.fit(model, [1, 2, 30, 33]).membership().round(3).tolist()
        [[1.0, 0.0], [1.0, 0.0], [0.0, 1.0], [0.0, 1.0]]
        """
        if not hasattr(self.model, "membership"):
            raise TypeError(f"only a mixture has membership probabilities, not {self.model!r}")
        mixture, sample = self.distribution, self._records.samples
        shares: Doubles = mixture.membership(sample.x)
        if sample.open_ended:
            tails = mixture.weights * [part.sf(sample.x[-1] - 1) for part in mixture.components]
            shares[-1] = tails / tails.sum()
        return shares

    def to_frame(self) -> "pd.DataFrame":
        """One row per estimated number, with the columns ``estimate`` and ``se``.

        Examples
        --------
        >>> lc.fit(lc.Normal(sigma=2), [4, 5, 6, 9]).to_frame()
            estimate   se
        mu       6.0  1.0
        """
        import pandas as pd

        labels = self._records.layout.estimands
        estimates, errors = (self._records.block(block)[list(labels.values())] for block in (ESTIMATES, ERRORS))
        return pd.DataFrame({"estimate": estimates, "se": errors}, index=list(labels))

    @property
    def _outcome(self) -> int:
        return int(self._field(OUTCOME))

    def _require_estimates(self, what: str) -> None:
        if self._outcome > Outcome.BOUNDARY:
            raise ValueError(f"this fit has no {what}: {self.message}")

    def __repr__(self) -> str:
        return reports.fit_report(self).text()

    def _repr_html_(self) -> str:
        return reports.fit_report(self).html()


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
        return read_only(status_names(self._records.rows))

    @cached_property
    def message(self) -> NDArray[np.object_]:
        """Each status in words. For a few samples, ``fits[i].message`` is quicker."""
        return read_only(np.array([fit.message for fit in self], dtype=object))

    @property
    def nobs(self) -> Doubles:
        """The number of observations used, counting weights. 0 for invalid data."""
        return self._field(NOBS)

    @property
    def iterations(self) -> NDArray[np.int64]:
        """The optimiser's steps."""
        return self._field(ITERATIONS).astype(np.int64)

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

    def __len__(self) -> int:
        return len(self._records.rows)

    def __getitem__(self, index: int) -> Fit:
        if not isinstance(index, numbers.Integral):
            raise TypeError(f"fits[i] takes a row number, not {index!r}; to_frame() can be sliced, or indexed by label")
        index, records = require_index(index, len(self), "fit"), self._records
        return Fit(records._replace(samples=records.samples.one(index), rows=read_only(records.rows[index].copy())))

    def __iter__(self) -> Iterator[Fit]:
        return map(self.__getitem__, range(len(self)))

    def __repr__(self) -> str:
        return reports.batch_report(self._records).text()

    def _repr_html_(self) -> str:
        return reports.batch_report(self._records).html()
