"""A fit and its intervals do not depend on the optimiser."""

import pytest

import likecore as lc
from tests.support.checks import assert_same_fit
from tests.support.profiles import assert_same_ends

CASES = [
    (lc.NegativeBinomial(), lc.NegativeBinomial(2, 0.3)),
    (lc.NegativeBinomial(mu=2), lc.NegativeBinomial(2, 0.1)),
    (lc.BetaBinomial(9), lc.BetaBinomial(9, 0.4, 0.1)),
    (lc.BetaBinomial(9, p=0.3), lc.BetaBinomial(9, 0.2, 0.8)),
    (lc.Gamma(), lc.Gamma(0.1, 1e-90)),
    (lc.Weibull(), lc.Weibull(300, 1e90)),
    (lc.Weibull(scale=1), lc.Weibull(0.3, 9)),
]


@pytest.mark.parametrize(
    ("model", "truth", "optimizer"),
    [
        (model, truth, optimizer)
        for model, truth in CASES
        for optimizer in ("newton", "scoring", "bfgs", "nelder-mead", "brent")
        if optimizer != "brent" or len(model.free) == 1
    ],
    ids=str,
)
def test_every_optimiser_finds_the_same_fit(model, truth, optimizer):
    rows = truth.rvs((20, 8), rng=1)
    chosen, default = lc.fit_many(model, rows, optimizer=optimizer), lc.fit_many(model, rows)
    for actual, expected in zip(chosen, default, strict=True):
        assert_same_fit(actual, expected)
    for name, ends in default.confint().items():
        assert_same_ends(chosen.confint(name)[name], ends, default.params[name])


@pytest.mark.parametrize(("optimizer", "message"), [("brent", "one free parameter"), ("lbfgs", "must be one of")])
def test_an_unsuitable_optimiser_is_refused(optimizer, message):
    with pytest.raises(ValueError, match=message):
        lc.fit(lc.Gamma(), [1, 2, 4], optimizer=optimizer)
