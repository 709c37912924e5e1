"""The methods of `Fit` that compare the fitted model with its data."""

from typing import TYPE_CHECKING, Literal

import numpy as np
from numpy.typing import ArrayLike

from likecore._base.types import Doubles, Seed
from likecore._data.inputs import are_counts
from likecore._engine.messages import require_estimates
from likecore._engine.records import Records
from likecore._inference.bootstrap.distances import Distance, choose_reference
from likecore._inference.bootstrap.goodness import bootstrap_test_of_fit
from likecore._inference.bootstrap.resampling import resampling_for
from likecore._inference.checking.residuals import ResidualKind, residuals_of
from likecore._inference.sample_likelihood import SampleLikelihood
from likecore._inference.sandwich import require_no_clusters
from likecore._inference.significance.classes import Binning, frequencies_of
from likecore._inference.significance.goodness import chi_squared_test_of_fit
from likecore._inference.significance.result import Statistic, TestResult

if TYPE_CHECKING:
    import pandas as pd


class FitChecks:
    _records: Records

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
        statistic: Statistic | Distance = "pearson",
        *,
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
        return bootstrap_test_of_fit(self._records, statistic, binning, resampling)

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

    def _with_estimates(self) -> SampleLikelihood:
        require_estimates(self._records, "expected counts")
        return SampleLikelihood.of(self._records)
