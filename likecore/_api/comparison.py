"""Comparing fits of several models to one sample."""

from typing import TYPE_CHECKING, Literal, cast, overload

from likecore._api.batches import Fits
from likecore._api.estimates import records_of
from likecore._api.likelihood import sample_likelihood
from likecore._api.reports import title_of
from likecore._api.results import Fit
from likecore._base.checks import require_choice
from likecore._base.types import Doubles, Seed
from likecore._engine.messages import require_supremum
from likecore._engine.records import Records
from likecore._inference.bootstrap.pvalues import bootstrap_lr_test
from likecore._inference.bootstrap.resampling import resampling_for
from likecore._inference.sample_likelihood import SampleLikelihood
from likecore._inference.sandwich import require_plain
from likecore._inference.significance.batch_ratios import likelihood_ratio_tests
from likecore._inference.significance.likelihood_ratio import likelihood_ratio
from likecore._inference.significance.parameters import against_chi_squared
from likecore._inference.significance.penalized import have_one_determinant, ratio_within, require_one_penalty
from likecore._inference.significance.result import TestResult
from likecore._inference.significance.same_data import require_same_data

if TYPE_CHECKING:
    import pandas as pd


@overload
def lr_test(
    null_fit: Fit,
    fit: Fit,
    *,
    method: Literal["chi2", "bootstrap"] = "chi2",
    n_resamples: int | None = None,
    rng: Seed = None,
) -> TestResult[float]: ...


@overload
def lr_test(null_fit: Fits, fit: Fits, *, method: Literal["chi2"] = "chi2") -> TestResult[Doubles]: ...


def lr_test(
    null_fit: Fit | Fits,
    fit: Fit | Fits,
    *,
    method: Literal["chi2", "bootstrap"] = "chi2",
    n_resamples: int | None = None,
    rng: Seed = None,
) -> TestResult[float] | TestResult[Doubles]:
    """Test a model against a larger one that contains it, by the ratio of their likelihoods.

    A null on an edge, such as the Poisson in the negative binomial, gets its own reference
    distribution, which the result names.

    Parameters
    ----------
    null_fit, fit : Fit or Fits
        Of the smaller and the larger model, to the same data in any order or container. Two batches give a result
        for each sample, which is NaN where either fit has no log-likelihood.
    method : {"chi2", "bootstrap"}
        The bootstrap refits both models to samples of the smaller. It can test the number of mixture components.
        It is for one fit.
    n_resamples, rng
        As for `Fit.confint`.

    Returns
    -------
    TestResult

    Raises
    ------
    ValueError
        If a fit has no log-likelihood, the data differ, the models are swapped or not nested, or,
        without the bootstrap, they differ in their number of mixture components; or if their penalties differ.

    Examples
    --------
    >>> x = lc.datasets.munition_accidents()
    >>> test = lc.lr_test(lc.fit(lc.Poisson(), x), lc.fit(lc.NegativeBinomial(), x))
    >>> round(test.statistic, 4), f"{test.pvalue:.4g}", test.reference
    (51.2075, '4.155e-13', 'null on an edge: 0.5 chi-squared(0) + 0.5 chi-squared(1)')
    """
    require_choice(method, ("chi2", "bootstrap"), "method")
    resampling = resampling_for(method, n_resamples, rng)
    are_batches = isinstance(null_fit, Fits) and isinstance(fit, Fits)
    if are_batches and resampling:
        raise ValueError("the bootstrap is for one fit; test null_fits[i] against fits[i]")
    pair = _tested(null_fit, "null_fit", are_batches), _tested(fit, "fit", are_batches)
    require_one_penalty(*pair, "null_fit and fit")
    if not have_one_determinant(*pair):
        if resampling:
            raise ValueError("the bootstrap refits the null with its own penalty, which does not compare; use 'chi2'")
        return cast("TestResult[float] | TestResult[Doubles]", ratio_within(*pair))
    if are_batches:
        return likelihood_ratio_tests(*pair)
    null, larger = map(SampleLikelihood.of, pair)
    ratio = likelihood_ratio(null, larger, resampled=resampling is not None)
    if resampling:
        return bootstrap_lr_test(ratio, null.records, larger.records, resampling)
    return against_chi_squared(ratio.name, ratio.statistic, ratio.df, ratio.edges)


def compare(*fits: Fit, **named: Fit) -> "pd.DataFrame":
    """Tabulate the log-likelihood, AIC and BIC of several fits. The models need not be nested.

    Parameters
    ----------
    *fits : Fit
        To the same data, in any order or container.
    **named : Fit
        More of them, each with a name to show in place of its model.

    Returns
    -------
    pandas.DataFrame
        One row per fit, in the order given: ``model``, ``n_params``, ``loglik``, ``aic``, ``bic``, their
        excesses over the least, ``delta_aic`` and ``delta_bic``, and ``status``. One with no log-likelihood has NaN.

    Raises
    ------
    ValueError
        If the data differ, or if models of counts are mixed with continuous ones, or penalties with others.

    Examples
    --------
    >>> x = lc.datasets.munition_accidents()
    >>> table = lc.compare(lc.fit(lc.Poisson(), x), lc.fit(lc.NegativeBinomial(), x))
    >>> table[["model", "n_params", "aic", "delta_aic"]].round(1)
                    model  n_params     aic  delta_aic
    0           Poisson()         1  1236.0       49.2
    1  NegativeBinomial()         2  1186.8        0.0
    """
    import pandas as pd

    names, fits = [*(None for _ in fits), *named], (*fits, *named.values())
    if not fits:
        raise ValueError("compare needs at least one fit")
    for index, fit in enumerate(fits):
        _require_fit(fit, f"fits[{index}]")
        require_plain(records_of(fit), "an information criterion", "compare the fits before robust()")
        require_one_penalty(records_of(fits[0]), records_of(fit), f"fits[0] and fits[{index}]")
        require_same_data(
            sample_likelihood(fits[0].likelihood), sample_likelihood(fit.likelihood), f"fits[0] and fits[{index}]"
        )
    table = pd.DataFrame(
        [
            (name or title_of(records_of(fit)), fit.n_params, fit.loglik, fit.aic, fit.bic)
            for name, fit in zip(names, fits, strict=True)
        ],
        columns=["model", "n_params", "loglik", "aic", "bic"],
    )
    return table.assign(
        delta_aic=table["aic"] - table["aic"].min(),
        delta_bic=table["bic"] - table["bic"].min(),
        status=[fit.status.value for fit in fits],
    )


def _tested(fit: Fit | Fits, name: str, is_batch: bool) -> Records:
    records = records_of(fit) if is_batch and isinstance(fit, Fits) else records_of(_require_fit(fit, name))
    require_plain(records, "a likelihood-ratio test", "use its test() or anova(), which are Wald's")
    if not is_batch:
        require_supremum(records, f"estimates, so it cannot be the {name} of a likelihood-ratio test")
    return records


def _require_fit(fit: object, name: str) -> Fit:
    if not isinstance(fit, Fit):
        cure = "; unpack it, with * or **" if isinstance(fit, list | tuple | dict) else ""
        raise TypeError(f"{name} must be one result of lc.fit, not a {type(fit).__name__}{cure}")
    return fit
