"""Comparing fits of several models to one sample."""

from typing import TYPE_CHECKING, Literal

from likecore._api.results import Fit
from likecore._data.inputs import require_choice
from likecore._inference.bootstrap.comparison import added_by_components, bootstrap_lr_test
from likecore._inference.bootstrap.resampling import resampling_for
from likecore._inference.significance.nested_designs import fit_restrictions
from likecore._inference.significance.parameters import against_chi_squared
from likecore._inference.significance.result import TestResult
from likecore._inference.significance.same_data import have_same_trials, one_sums_the_other, require_same_data
from likecore._models.composed.mixture import Mixture
from likecore._models.distribution import Seed
from likecore._models.nesting import count_components

if TYPE_CHECKING:
    import pandas as pd


def lr_test(
    null_fit: Fit,
    fit: Fit,
    *,
    method: Literal["chi2", "bootstrap"] = "chi2",
    n_resamples: int | None = None,
    rng: Seed = None,
) -> TestResult:
    """Test a model against a larger one that contains it, by the ratio of their likelihoods.

    A null on an edge, such as the Poisson in the negative binomial, gets its own reference
    distribution, which the result names.

    Parameters
    ----------
    null_fit, fit : Fit
        Of the smaller and the larger model, to the same data in any order or container.
    method : {"chi2", "bootstrap"}
        The bootstrap refits both models to samples of the smaller. It can test the number of mixture components.
    n_resamples : int, optional
        For the bootstrap. By default, 9,999.
    rng : int or numpy.random.Generator, optional
        Seeds the resamples.

    Returns
    -------
    TestResult

    Raises
    ------
    ValueError
        If a fit has no estimates, the data differ, the models are swapped or not nested, or,
        without the bootstrap, they differ in their number of mixture components.

    Examples
    --------
    >>> x = lc.datasets.munition_accidents()
    >>> test = lc.lr_test(lc.fit(lc.Poisson(), x), lc.fit(lc.NegativeBinomial(), x))
    >>> round(test.statistic, 4), f"{test.pvalue:.4g}", test.reference
    (51.2075, '4.155e-13', 'null on an edge: 0.5 chi-squared(0) + 0.5 chi-squared(1)')
    """
    require_choice(method, ("chi2", "bootstrap"), "method")
    resampling = resampling_for(method, n_resamples, rng)
    for name, each in (("null_fit", null_fit), ("fit", fit)):
        _require_fit(each, name)
        each._require_estimates(f"estimates, so it cannot be the {name} of a likelihood-ratio test")
    gain = fit.loglik - null_fit.loglik
    if one_sums_the_other(null_fit, fit) and not any(isinstance(each.model, Mixture) for each in (null_fit, fit)):
        gain -= fit.likelihood._log_constant - null_fit.likelihood._log_constant
    else:
        require_same_data(null_fit, fit, "null_fit and fit")
    added = added_by_components(null_fit, fit) if resampling else None
    df, edges = _require_nested(null_fit, fit, resampling is not None) if added is None else (added, 0)
    rounding = 1e-9 + 1e-12 * abs(fit.loglik)
    if gain < -rounding:
        raise ValueError(
            f"the larger model's log-likelihood is {-gain:.4g} below the null's, so its fit is only a local maximum; "
            "fit it again with start= near the null's estimates"
        )
    # On an edge the reference has an atom at 0, so rounding alone would halve the p-value.
    statistic = 0.0 if gain <= rounding * (fit.status == "boundary") else 2 * gain
    name = f"Likelihood-ratio test of {null_fit.model!r} within {fit.model!r}"
    if resampling:
        return bootstrap_lr_test(name, statistic, df, null_fit, fit, rounding, resampling)
    return against_chi_squared(name, statistic, df, edges)


def compare(*fits: Fit) -> "pd.DataFrame":
    """Tabulate the log-likelihood, AIC and BIC of several fits. The models need not be nested.

    Parameters
    ----------
    *fits : Fit
        To the same data, in any order or container.

    Returns
    -------
    pandas.DataFrame
        One row per fit, in the order given: ``model``, ``n_params``, ``loglik``, ``aic``, ``bic``, their
        excesses over the least, ``delta_aic`` and ``delta_bic``, and ``status``. A fit without estimates has NaN.

    Raises
    ------
    ValueError
        If the data differ, or if models of counts are mixed with continuous ones.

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

    if not fits:
        raise ValueError("compare needs at least one fit")
    for index, fit in enumerate(fits):
        _require_fit(fit, f"fits[{index}]")
        require_same_data(fits[0], fit, f"fits[0] and fits[{index}]")
    table = pd.DataFrame(
        [(repr(fit.model), fit.n_params, fit.loglik, fit.aic, fit.bic) for fit in fits],
        columns=["model", "n_params", "loglik", "aic", "bic"],
    )
    return table.assign(
        delta_aic=table["aic"] - table["aic"].min(),
        delta_bic=table["bic"] - table["bic"].min(),
        status=[fit.status.value for fit in fits],
    )


def _require_fit(fit: object, name: str) -> None:
    if not isinstance(fit, Fit):
        raise TypeError(f"{name} must be one result of lc.fit, not a {type(fit).__name__}")


def _require_nested(null_fit: Fit, fit: Fit, resampled: bool) -> tuple[int, int]:
    null, model = null_fit.model, fit.model
    if count_components(null) != count_components(model):
        raise ValueError(
            "the number of mixture components has no chi-squared test: with one fewer, a weight is on its edge "
            "and that component's parameters are unidentified; use method='bootstrap', or compare for AIC and BIC"
        )
    if not have_same_trials(null_fit, fit):
        raise ValueError(
            f"the models are not nested: they give the same values different {' or '.join(model._constants)}"
        )
    if found := fit_restrictions(null_fit, fit, resampled):
        return found
    if fit_restrictions(fit, null_fit):
        raise ValueError(f"the fits are swapped: {model!r} is a special case of {null!r}, so it must come first")
    raise ValueError(
        f"the models are not nested: {null!r} is not {model!r} with more parameters fixed; use compare for AIC and BIC"
    )
