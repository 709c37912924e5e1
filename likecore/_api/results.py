"""The result of one fit, and its likelihood.

Each leads to the other, so both are put together here. Most of their methods come from their base classes.
"""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Literal, Self

from numpy.typing import ArrayLike

from likecore._api import reports
from likecore._api.derived import Derived
from likecore._api.estimates import Estimates, Family, records_of
from likecore._api.fit_checks import FitChecks
from likecore._api.fit_predictions import FitPredictions
from likecore._api.likelihood import LikelihoodFunction
from likecore._base.checks import require_choice
from likecore._base.display import Document
from likecore._base.frozen import computed_once
from likecore._base.status import Reason, Status
from likecore._base.types import Data, Frame, UserFunction, Value
from likecore._engine.arguments import Arguments
from likecore._engine.joining import read_sample
from likecore._engine.messages import describe
from likecore._engine.reading import NanPolicy
from likecore._engine.records import ITERATIONS
from likecore._engine.response import with_response
from likecore._inference import intervals
from likecore._inference.sample_likelihood import SampleLikelihood
from likecore._inference.sandwich import choose_method, require_plain
from likecore._inference.terms import TermTest, term_tests
from likecore._models.covariates.links import Links
from likecore._models.model import Model

if TYPE_CHECKING:
    import pandas as pd


class Fit(Estimates[float, Value, Family], FitChecks, FitPredictions[Family]):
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
    def likelihood(self) -> "Likelihood":
        """The likelihood function of this model and these data."""
        require_plain(self._records, "the likelihood function", "take it, or its plots, from the fit before robust()")
        return Likelihood._of(self)

    def derive(self, function: UserFunction, *, labels: ArrayLike | None = None) -> Derived:
        """Estimate a function of the distribution, such as a quantile or a tail probability.

        Parameters
        ----------
        function : callable
            From a distribution like `distribution` to a number, or to an array whose entries are taken one by one.
        labels : array_like, optional
            For the entries of a vector, such as return periods, in tables and data sets. A pandas object's name, or a
            ``DataArray``'s dimension, names their axis.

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
        return Derived(self._records, function, labels)

    def summary(
        self, *, level: float = 0.95, method: intervals.IntervalMethod | None = None, exponentiate: bool = False
    ) -> reports.Summary:
        """Report the model, the status, and each estimate with its standard error and interval.

        Parameters
        ----------
        level, method
            As for `confint`, but without the bootstrap. A coefficient's p-value is of its being 0, by the same method.
        exponentiate : bool
            Whether to show each coefficient's exponential: a ratio under a log link or for a location of log(x), such
            as a log-normal's ``mu``, or an odds ratio under a logit. Other coefficients under an identity link, or a
            probit, stay as they are, and if all do it is an error.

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
