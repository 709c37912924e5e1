"""What one fit and a batch share: views of the records that the core writes, with names and dicts built on access."""

import inspect
from collections.abc import Collection, Iterable, Mapping
from typing import TYPE_CHECKING, Any, Generic, Literal, Self, TypeVar, cast

from numpy.typing import ArrayLike

from likecore._api.reports import Reported
from likecore._base.checks import require_choice
from likecore._base.frozen import FrozenDict, computed_once, read_only
from likecore._base.types import Data, Doubles, Seed, Value
from likecore._engine.records import ERRORS, ESTIMATES, FIRST_BLOCK, Records
from likecore._inference import intervals
from likecore._inference.bootstrap.parameters import bootstrap_test
from likecore._inference.bootstrap.resampling import resampling_for
from likecore._inference.robust import cluster_codes, robust_records
from likecore._inference.sandwich import choose_method
from likecore._inference.significance.parameters import NAMES, TestMethod, run_test
from likecore._inference.significance.result import TestResult
from likecore._inference.significance.sides import Alternative
from likecore._models.covariates.regression import Regression, family_of
from likecore._models.model import Model

if TYPE_CHECKING:  # the default lets users write a bare `Fit`, but Python 3.11's TypeVar takes none
    import typing_extensions

    Family = typing_extensions.TypeVar("Family", bound=Model, covariant=True, default=Any)
else:
    Family = TypeVar("Family")

_Number = TypeVar("_Number", float, Doubles)  # one number for each sample
_Estimate = TypeVar("_Estimate", Value, Doubles)  # a parameter, which may be a vector, for each sample


class Estimates(Reported, Generic[_Number, _Estimate, Family]):
    model: Family | Regression
    _records: Records

    def __init__(self, records: Records) -> None:
        self.__dict__["model"], self.__dict__["_records"] = records.model, records

    @property
    def params(self) -> FrozenDict[_Estimate]:
        """The estimates of the free parameters, by name. NaN where there is none."""
        return self._by_name(ESTIMATES)

    @property
    def se(self) -> FrozenDict[_Estimate]:
        """From the observed information, or the sandwich, by name. NaN on an edge, and 0 for a fixed entry."""
        return self._by_name(ERRORS)

    @computed_once
    def cov(self) -> Doubles:
        """The inverse observed information, or the sandwich, on the last two axes, over the flattened `params`."""
        flat = self._records.layout.flat
        return read_only(self._records.shaped(self._records.covariance()[..., flat[:, None], flat]))

    @property
    def loglik(self) -> _Number:
        """The maximised log-likelihood, with all constants and any penalty."""
        return self._value(self._records.loglik)

    @property
    def aic(self) -> _Number:
        """``2 * k - 2 * loglik``, where k is `n_params`. Here and in `bic`, any penalty is left out of `loglik`."""
        return self._value(self._records.aic)

    @property
    def bic(self) -> _Number:
        """``k * log(nobs) - 2 * loglik``."""
        return self._value(self._records.bic)

    @property
    def n_params(self) -> int:
        """The number of independent free parameters, without those coefficients that have no data.

        In a batch it is the most of any sample, while `aic` and `bic` count each sample's own.
        """
        counts = self._records.dimensions
        return int(counts.max()) if counts.size else self._records.layout.dimension

    def confint(
        self,
        *names: str,
        level: float = 0.95,
        method: intervals.IntervalMethod | Literal["bootstrap"] | None = None,
        alternative: Alternative = "two-sided",
        link: bool = False,
        resample: Literal["parametric", "cases"] | None = None,
        n_resamples: int | None = None,
        rng: Seed = None,
    ) -> FrozenDict[tuple[_Estimate, _Estimate]]:
        """Confidence intervals.

        Parameters
        ----------
        *names : str
            Free parameters, or entries such as ``"p[0]"``. By default, all of them.
        level : float
            The coverage.
        method : {"profile", "rstar", "score", "wald", "bootstrap"}, optional
            By default "profile", or for a `robust` fit "wald".
            The values that the likelihood-ratio, r*, score or Wald test accepts. An end that is never
            reached is the edge of the parameter's range. Wald's are unclipped, and NaN on an edge.
            "bootstrap", for one fit, gives percentiles of the estimates from resamples.
        alternative : {"two-sided", "less", "greater"}
            "less" gives an upper bound, and "greater" a lower one. The other end is the range's edge.
        link : bool
            Whether to form a Wald interval on the log, logit or atanh scale, and map it back.
        resample : {"parametric", "cases"}, optional
            Whether the bootstrap draws from the fitted model, as by default, or draws the rows with replacement.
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
            For the bootstrap of a fit on an edge, and where an end of the profile interval stands in for r*'s.

        Examples
        --------
        >>> fit = lc.fit(lc.Binomial(trials=20), [2])
        >>> np.round([fit.confint(method=method)["p"] for method in ("profile", "score", "wald")], 4)
        array([[ 0.0174,  0.2779],
               [ 0.0279,  0.301 ],
               [-0.0315,  0.2315]])
        """
        for number in (name for name in names if isinstance(name, float)):
            raise ValueError(f"there is no free parameter {number}; give the level by name, as in level={number}")
        ends = intervals.confint(self._records, names, level, method, alternative, link, n_resamples, rng, resample)
        return FrozenDict({name: (self._value(low), self._value(high)) for name, (low, high) in ends.items()})

    def test(
        self,
        *given: TestMethod | Literal["bootstrap"] | Mapping[str, ArrayLike] | None,
        method: TestMethod | Literal["bootstrap"] | None = None,
        alternative: Alternative = "two-sided",
        correction: bool = False,
        n_resamples: int | None = None,
        rng: Seed = None,
        **null_values: ArrayLike,
    ) -> TestResult[_Number]:
        """Test that free parameters have the given values, with the others re-estimated.

        A null value on an edge gets its own reference distribution, which the result names.

        Parameters
        ----------
        *given : mapping or str
            The null values as a dict, such as ``{"mu.age": 0}`` or ``{"p[0]": 0.5}``; and the method, if not by name.
        method : {"lr", "rstar", "score", "wald", "bootstrap"}, optional
            By default "lr", or for a `robust` fit "wald".
            "rstar", for one parameter, corrects the likelihood ratio for a small sample; its `note` says how. The score
            test uses the expected information, and Wald's the observed. "bootstrap" ranks the likelihood ratio among
            those of samples from the restricted fit.
        alternative : {"two-sided", "less", "greater"}
            For one parameter: where it lies if the null value is wrong. The p-value is then one tail of the signed
            root of `statistic`.
        correction : bool
            For a binomial, Yates' continuity correction: the count of successes moves up to 1/2 towards its null mean.
        n_resamples, rng
            As for `confint`.
        **null_values
            By name. In a batch, a null value may be an array over the samples.

        Returns
        -------
        TestResult

        Examples
        --------
        >>> lc.fit(lc.Binomial(trials=12), lc.datasets.geissler_boys()).test(p=0.5)
        Likelihood-ratio test of p = 0.5: statistic 108.4, df 1, p-value 2.197e-25 (chi-squared)
        >>> waits = lc.fit(lc.Exponential(), [0.8, 2.9, 1.3, 6.1, 0.4])
        >>> [round(waits.test(method, alternative="greater", scale=1).pvalue, 4) for method in ("lr", "rstar")]
        [0.0153, 0.0108]
        """
        named, null_values = _read_test(given, method, null_values, self._records.layout.estimands)
        chosen = choose_method(self._records, named, "lr")
        require_choice(chosen, [*NAMES, "bootstrap"], "method")
        resampling = resampling_for(chosen, n_resamples, rng)
        if resampling is None:
            return cast("TestResult[_Number]", run_test(self._records, chosen, null_values, correction, alternative))
        if correction:
            raise ValueError("the bootstrap takes no continuity correction")
        return cast("TestResult[_Number]", bootstrap_test(self._records, null_values, alternative, resampling))

    def robust(self, cluster: Data = None) -> Self:
        """The same estimates, with errors from the sandwich, which hold even if the model's variance is wrong.

        The result's intervals and tests are Wald's. What rests on the likelihood itself, such as a profile, is refused.

        Parameters
        ----------
        cluster : str or array_like, optional
            A column of the fit's ``data``, or a value for each row. Rows that share one may be correlated, and G
            clusters add the factor G / (G - 1). The samples of a batch share them, unless they are ragged or groups.

        Warns
        -----
        FitWarning
            If one row or cluster alone determines an estimate, whose error is then NaN.

        Examples
        --------
        >>> fit = lc.fit(lc.Poisson(), [0, 0, 8, 8])
        >>> fit.se, fit.robust().se, fit.robust(cluster=["a", "a", "b", "b"]).se
        ({'mu': 1.0}, {'mu': 2.0}, {'mu': 4.0})
        """
        codes = None if cluster is None else cluster_codes(self._records.samples, cluster)
        return type(self)(robust_records(self._records, codes))

    if not TYPE_CHECKING:  # which would then accept any name

        def __getattr__(self, name):
            if hasattr(type(self), name):  # a property raised, and its own error is the one to see
                return object.__getattribute__(self, name)
            cure = None if name.startswith("_") or name == "model" else self._instead(name)
            raise AttributeError(f"{type(self).__name__} has no attribute {name!r}" + (f"; {cure}" if cure else ""))

    def _instead(self, name: str) -> str | None:
        """What to write in place of an attribute that a newcomer might expect."""
        if name in ("pvalue", "pvalues"):
            return "p-values come from test() and anova()"
        if name not in ("fix", "free") and inspect.isfunction(getattr(type(family_of(self.model)), name, None)):
            return f"use .distribution.{name}(...), or for an interval .derive(lambda d: d.{name}(...))"
        return None

    def _by_name(self, block: int) -> FrozenDict[_Estimate]:
        layout, rows = self._records.layout, self._records.rows
        first = FIRST_BLOCK + block * len(layout.given)
        if rows.ndim == 1 and layout.leads_with_scalars:  # the usual case, kept quick
            return FrozenDict(zip(layout.free, rows[first : first + len(layout.free)].tolist()))  # noqa: B905  (which is slow)
        values = self._records.block(block)
        return FrozenDict({name: self._value(read_only(values[..., layout.slots[name]])) for name in layout.free})

    def _value(self, values: Doubles) -> Value:
        return self._records.shaped(values) if values.ndim else float(values)

    def __getstate__(self) -> dict[str, object]:
        return {"model": self.model, "_records": self._records}


def _read_test(
    given: Iterable[object], method: str | None, keywords: dict[str, ArrayLike], labels: Collection[str]
) -> tuple[str | None, dict[str, ArrayLike]]:
    """The method and the null values, wherever each was given."""
    null_values = dict(keywords)
    for each in given:
        if isinstance(each, Mapping):
            for name in each.keys() & null_values.keys():
                raise TypeError(f"test got two null values for {name}")
            null_values |= each
        elif isinstance(each, str) and each in labels and each not in NAMES:
            raise ValueError(f"give {each} a null value, as in test({{{each!r}: 0}})")
        elif method is not None:
            raise TypeError(f"test takes one method, but got {method!r} and {each!r}")
        else:
            method = cast("str | None", each)  # it is checked with the others
    return method, null_values


def records_of(result: Estimates[_Number, _Estimate, Model]) -> Records:
    return result._records


def as_value(values: Doubles) -> Value:
    return values if values.ndim else float(values)
