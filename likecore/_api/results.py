"""The results of one fit, and the likelihood, which leads to a fit as a fit leads to it."""

from collections.abc import Mapping
from functools import partial
from typing import TYPE_CHECKING, Literal, Self, cast, overload

import numpy as np
from numpy.typing import ArrayLike

from likecore._api import reports
from likecore._api.derived import Derived
from likecore._api.estimates import Estimates, Family, records_of
from likecore._api.likelihood import LikelihoodFunction
from likecore._api.predicting import IntervalKind, interval_table, mean_table, row_labels, rows_to_predict
from likecore._base.checks import require_choice
from likecore._base.display import Document
from likecore._base.frozen import computed_once
from likecore._base.status import Reason, Status
from likecore._base.types import Data, Doubles, Frame, Seed, UserFunction, Value
from likecore._data.inputs import are_counts
from likecore._engine.arguments import Arguments
from likecore._engine.joining import read_sample
from likecore._engine.messages import describe, require_estimates
from likecore._engine.reading import NanPolicy
from likecore._engine.records import ITERATIONS
from likecore._engine.response import with_response
from likecore._inference import clusters, intervals
from likecore._inference.bootstrap.distances import DISTANCES, Distance, choose_reference, distance_test
from likecore._inference.bootstrap.pvalues import bootstrap_test_of_fit
from likecore._inference.bootstrap.resampling import resampling_for
from likecore._inference.checking.residuals import ResidualKind, residuals_of
from likecore._inference.prediction import predict_distribution
from likecore._inference.probabilities import predict_level_distribution
from likecore._inference.sample_likelihood import SampleLikelihood
from likecore._inference.sandwich import choose_method, require_no_clusters, require_plain
from likecore._inference.significance.classes import Binning, frequencies_of
from likecore._inference.significance.goodness import chi_squared_test_of_fit
from likecore._inference.significance.result import Statistic, TestResult
from likecore._inference.terms import TermTest, term_tests
from likecore._models.categorical import levels_of
from likecore._models.composed.mixture import components_of
from likecore._models.covariates.links import Links
from likecore._models.covariates.regression import (
    rows_of,
    with_fitted_rows,
)
from likecore._models.kinds import Composed
from likecore._models.model import Model, model_at

if TYPE_CHECKING:
    import pandas as pd


class Fit(Estimates[float, Value, Family]):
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
        return self._records.status

    @property
    def reason(self) -> Reason:
        """How the status was decided."""
        return self._records.reason

    @computed_once
    def message(self) -> str:
        """The reason in words."""
        return describe(self._records)

    @property
    def nobs(self) -> float:
        """The number of observations used, counting weights; for a multinomial, the total count."""
        nobs = float(self._records.nobs)
        return int(nobs) if nobs.is_integer() else nobs

    @property
    def iterations(self) -> int:
        """The optimiser's steps from the start that won. 0 if that start was already the maximum."""
        return int(self._records.rows[ITERATIONS])

    @computed_once
    def distribution(self) -> Family:
        """The model with the estimates filled in. With covariates, its parameters are arrays over the complete rows.

        An unidentified parameter, which has no effect, is arbitrary. A random intercept is at each cluster's mode.
        """
        return cast("Family", self._fitted_rows())

    @computed_once
    def likelihood(self) -> "Likelihood":
        """The likelihood function of this model and these data."""
        require_plain(self._records, "the likelihood function", "take it, or its plots, from the fit before robust()")
        return Likelihood._of(self)

    def expected(self, *, bins: ArrayLike | None = None) -> Doubles:
        """The expected count of each class of `frequencies`. The end classes take the tails, so they sum to `nobs`.

        For a multinomial, the array is shaped like one observation.

        Examples
        --------
        >>> lc.fit(lc.Poisson(), lc.datasets.horse_kicks()).expected().round(2).tolist()
        [108.67, 66.29, 20.22, 4.11, 0.63, 0.08]
        """
        counts = frequencies_of(self._with_estimates(), Binning(bins))
        return np.exp(counts.log_expected).reshape(self._records.layout.event_shape or -1)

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
        import pandas as pd

        counts = frequencies_of(self._with_estimates(), Binning(bins, min_expected))
        observed = counts.observed.astype(np.int64) if are_counts(counts.observed).all() else counts.observed
        index = pd.Index(counts.classes.labels(counts.merged_into), name="class")
        return pd.DataFrame({"observed": observed, "expected": np.exp(counts.log_expected)}, index=index)

    def gof(
        self,
        *,
        statistic: Statistic | Distance = "pearson",
        method: Literal["chi2", "bootstrap"] | None = None,
        bins: ArrayLike | None = None,
        min_expected: float | None = None,
        n_resamples: int | None = None,
        rng: Seed = None,
    ) -> TestResult[float]:
        """Test the goodness of fit, by observed and expected counts, or by the distribution function.

        Parameters
        ----------
        statistic : {"pearson", "g", "ks", "ad", "cvm"}
            Of counts in classes, Pearson's X² or the likelihood-ratio statistic G. Of the distribution function,
            Kolmogorov and Smirnov's D, Anderson and Darling's A², or Cramér and von Mises's W². These three take
            regressions, and censoring on one side. Of them, only D is for counts.
        method : {"chi2", "bootstrap"}, optional
            The reference distribution. The bootstrap draws samples from the fitted model, and fits and
            bins each afresh. It needs no rule about expected counts. By default X² and G use "chi2";
            the others have only the bootstrap.
        bins, min_expected
            As for `frequencies`.
        n_resamples, rng
            As for `confint`.

        Returns
        -------
        TestResult
            Its `df` is the number of classes of positive probability, less 1 (for a product-multinomial,
            1 per row), less `n_params`. If that is below 1, ``ValueError`` is raised.
            D, A² and W² have no classes, and a `df` of 0.

        Warns
        -----
        ApproximationWarning
            If an expected count is below 1, more than a fifth are below 5, or the observations of one
            variable have unequal trials. The result is then not `reliable`. Not for the bootstrap.
        FitWarning
            If resamples have no maximum.

        Examples
        --------
        >>> lc.fit(lc.BetaBinomial(trials=12), lc.datasets.geissler_boys()).gof()
        Pearson test of fit: statistic 14.4692, df 10, p-value 0.1526 (chi-squared)
        """
        require_no_clusters(self._records)
        binning = Binning(bins, min_expected)
        resampling = resampling_for(choose_reference(statistic, method, binning), n_resamples, rng)
        if resampling is None:
            return chi_squared_test_of_fit(self._with_estimates(), statistic, binning)
        if statistic in DISTANCES:
            return distance_test(self._records, statistic, resampling)
        return bootstrap_test_of_fit(self._with_estimates(), statistic, binning, resampling)

    def residuals(self, kind: ResidualKind = "quantile", *, rng: Seed = None) -> Doubles:
        """How far each row of the data is from its fitted distribution.

        Parameters
        ----------
        kind : {"quantile", "pearson", "deviance", "response"}
            A quantile residual is the normal score of the distribution function at the value, and so is standard
            normal if the model is right. A response residual is the value less the mean, and Pearson's divides that
            by the standard deviation. A deviance residual is the signed root of twice what the row's log-likelihood
            would gain from a mean, location or scale of its own.
        rng : int or numpy.random.Generator, optional
            Seeds quantile residuals, which for a count or a censored value are drawn from the range that it spans.

        Returns
        -------
        ndarray
            In the order of the rows, and not multiplied by their weights. NaN for a row that did not count.

        Examples
        --------
        >>> lc.fit(lc.Poisson(), [1, 4, 7]).residuals("pearson")
        array([-1.5,  0. ,  1.5])
        """
        return residuals_of(self._records, kind, rng)

    def derive(self, function: UserFunction) -> Derived:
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
        return Derived(self._records, function)

    def summary(
        self, *, level: float = 0.95, method: intervals.IntervalMethod | None = None, exponentiate: bool = False
    ) -> reports.Summary:
        """Report the model, the status, and each estimate with its standard error and interval.

        Parameters
        ----------
        level, method
            As for `confint`, but without the bootstrap. A coefficient's p-value is of its being 0, by the same method.
        exponentiate : bool
            Whether to show each coefficient's exponential: a ratio under a log link, or an odds ratio under a logit.
            Coefficients under a probit or identity link stay as they are, and if there are no others it is an error.

        Returns
        -------
        Summary

        Examples
        --------
        >>> lc.fit(lc.Binomial(trials=20), [2]).summary(method="score").to_frame().round(3)
           estimate     se    low   high
        p       0.1  0.067  0.028  0.301
        """
        chosen = choose_method(self._records, method, "profile")
        require_choice(chosen, intervals.METHODS, "method")
        return reports.summarize_fit(self._records, level, chosen, exponentiate)

    def anova(self, *, method: Literal["lr", "score", "wald"] | None = None) -> "pd.DataFrame":
        """Test dropping each term of the formulas that no other term contains, with the rest re-estimated.

        Parameters
        ----------
        method : {"lr", "score", "wald"}, optional
            As for `test`.

        Returns
        -------
        pandas.DataFrame
            Indexed by term, with ``statistic``, ``df`` and ``pvalue``. Each column of a design matrix is a term.

        Examples
        --------
        >>> lc.fit(lc.Poisson(), "y ~ site", data={"y": [2, 4, 9, 11, 5, 5], "site": list("aabbcc")}).anova().round(3)
                 statistic  df  pvalue
        mu.site      8.469   2   0.014
        """
        import pandas as pd

        tests = term_tests(self._records, method)
        columns = pd.Index(TermTest._fields, name=None if self._records.sandwich is None else "robust Wald")
        return pd.DataFrame(list(tests.values()), index=list(tests), columns=columns)

    @overload
    def predict(
        self,
        data: Frame = None,
        *,
        predictors: Mapping[str, Data] | None = None,
        offset: Data = None,
        exposure: Data = None,
        trials: Data = None,
        kind: Literal["mean"] = "mean",
        marginal: bool = False,
    ) -> Value: ...

    @overload
    def predict(
        self,
        data: Frame = None,
        *,
        predictors: Mapping[str, Data] | None = None,
        offset: Data = None,
        exposure: Data = None,
        trials: Data = None,
        kind: Literal["distribution"],
    ) -> Family: ...

    @overload
    def predict(
        self,
        data: Frame = None,
        *,
        predictors: Mapping[str, Data] | None = None,
        offset: Data = None,
        exposure: Data = None,
        trials: Data = None,
        interval: IntervalKind,
        level: float = 0.95,
    ) -> "pd.DataFrame": ...

    def predict(
        self,
        data: Frame = None,
        *,
        predictors: Mapping[str, Data] | None = None,
        offset: Data = None,
        exposure: Data = None,
        trials: Data = None,
        kind: Literal["mean", "distribution"] = "mean",
        interval: IntervalKind | None = None,
        level: float = 0.95,
        marginal: bool = False,
    ) -> "Value | Model | pd.DataFrame":
        """Predict each row of new data, or with no arguments each fitted row.

        Parameters
        ----------
        data : data frame, mapping or series, optional
            Has the formulas' variables. Categories and transforms are those of the fit. A series, or a mapping
            of single values, is one row.
        predictors : mapping, optional
            A new design matrix for each parameter that was fitted with one.
        offset, exposure : array_like or str, optional
            By default the column of `data` that the fit used. If the fit was given an array, one is required:
            ``exposure=1`` or ``offset=0`` predicts per unit.
        trials : array_like or str, optional
            In place of the model's own. ``trials=1`` predicts a binomial's probability.
        kind : {"mean", "distribution"}
            Each row's mean, or one distribution whose parameters are arrays over the rows.
            Where the data do not determine a row, its mean is NaN and its distribution is refused.
            For a response with levels, the mean is a frame of each level's probability.
        interval : {"confidence", "prediction"}, optional
            Gives a frame of each mean as ``estimate``, with ``low`` and ``high``: its profile interval, or for a robust
            fit Wald's; or the central range of the fitted distribution, which leaves out the estimates' errors.
        level : float
            Of the interval.
        marginal : bool
            With a random intercept, whether to average the mean over it. Otherwise a row has the effect of the
            cluster that it names, or 0 if that is not one of the fit's.

        Examples
        --------
        >>> fit = lc.fit(lc.Poisson(), [2, 9], exposure=[1, 4.5])
        >>> fit.predict(exposure=[10, 20]).round(6)
        array([20., 40.])
        """
        require_choice(kind, ("mean", "distribution"), "kind")
        records = self._records
        model = rows_to_predict(records, data, predictors, offset, exposure, trials)
        if (interval is not None) + (kind != "mean") + marginal > 1:
            raise ValueError("give only one of interval=, kind='distribution' and marginal=True")
        index = row_labels(records, data, predictors, offset, exposure)
        if marginal:
            return clusters.average(records, model, partial(mean_table, index=index))
        clusters.require_interval(model, interval)
        model = clusters.given_effects(records, model)
        if interval is not None:
            return interval_table(records, model, index, interval, level)
        if kind == "mean":
            return mean_table(records, model, index)
        return (predict_level_distribution if levels_of(model) else predict_distribution)(records, model)

    def random_effects(self) -> "pd.DataFrame":
        """Each cluster's random intercept, on the link's scale: its ``mode`` and ``se``, given the estimates.

        Examples
        --------
        >>> data = {"y": [1, 2, 3, 7, 8, 9], "pen": list("aaabbb")}
        >>> lc.fit(lc.Normal(), "y ~ 1 + (1 | pen)", data=data).random_effects().round(3).reset_index()
          pen   mode     se
        0   a -2.889  0.567
        1   b  2.889  0.567
        """
        return clusters.random_effects(self._records)

    def membership(self) -> Doubles:
        """For a mixture, the probability that each row of the data came from each component.

        Examples
        --------
        >>> model = lc.Mixture([lc.Poisson(), lc.Poisson()])
        >>> lc.fit(model, [1, 2, 30, 33]).membership().round(3).tolist()
        [[1.0, 0.0], [1.0, 0.0], [0.0, 1.0], [0.0, 1.0]]
        """
        if not components_of(self.model):
            raise TypeError(f"only a mixture has membership probabilities, not {self.model!r}")
        mixture, sample = self._fitted_rows(), self._records.samples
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

        labels, estimates, errors = self._records.estimands()
        return pd.DataFrame({"estimate": estimates, "se": errors}, index=labels)

    def _fitted_rows(self) -> Composed:
        require_estimates(self._records, "distribution")
        records = self._records
        model = with_fitted_rows(model_at(records.model, records.layout, records.point), records.samples.constants())
        return rows_of(clusters.given_effects(records, model))

    def _with_estimates(self) -> SampleLikelihood:
        require_estimates(self._records, "expected counts")
        return SampleLikelihood.of(self._records)

    def _report(self) -> Document:
        return reports.fit_report(self._records)


class Likelihood(LikelihoodFunction):
    """The likelihood of a model's free parameters, given one sample.

    Methods take those parameters by keyword, and broadcast them. A score has shape ``(..., k)`` and an
    information ``(..., k, k)``, in the order of `names`. Probabilities that sum to 1 are represented by all
    but the last, which may also be left out of an argument.

    Parameters
    ----------
    model, x, data, freq_weights, predictors, links, offset, exposure, nan_policy
        As for `fit`.

    Examples
    --------
    >>> thumbtack = lc.Likelihood(lc.Binomial(trials=10), [3])
    >>> thumbtack.likelihood(p=[0.2, 0.3, 0.4]).round(4)
    array([0.2013, 0.2668, 0.215 ])
    """

    def __init__(
        self,
        model: Model,
        x: Data,
        *,
        data: Frame = None,
        freq_weights: ArrayLike | None = None,
        predictors: Mapping[str, Data] | None = None,
        links: Links = None,
        offset: Data = None,
        exposure: Data = None,
        nan_policy: NanPolicy = "raise",
    ) -> None:
        given = Arguments(x, data, freq_weights, predictors, offset, exposure, nan_policy, links=links)
        model, sample = read_sample(*with_response(model, given))
        self.__dict__.update(model=model, _likelihood=SampleLikelihood(model, sample))

    @classmethod
    def _of(cls, fit: Fit) -> Self:
        self = cls.__new__(cls)
        self.__dict__.update(model=fit.model, _likelihood=SampleLikelihood.of(records_of(fit)), fit=fit)
        return self

    @computed_once
    def fit(self) -> Fit:
        """The maximum-likelihood fit."""
        return Fit(self._likelihood.records)
