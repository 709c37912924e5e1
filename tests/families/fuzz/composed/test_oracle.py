"""The oracle finds faults that are planted in a sound fit."""

from types import SimpleNamespace

import numpy as np
import pytest
from numpy import inf, nan

import likecore as lc
from tests.families.fuzz.composed import laws
from tests.families.fuzz.composed.samples import Sample
from tests.families.fuzz.composed.verdicts import fault_in


def two_arms(law, y):
    y, design = np.array(y, float), np.c_[np.ones(8), np.arange(8) // 4]
    return Sample(law, {"mu": design}, {}, {}, y, y, None, np.zeros((len(law.parameters), 8)))


PEAK = two_arms(laws.POISSON, [2, 5, 3, 1, 7, 4, 9, 6])
LIMIT = two_arms(laws.POISSON, [2, 5, 3, 1, 0, 0, 0, 0])
DISPERSED = two_arms(laws.NEGATIVE_BINOMIAL, [0, 15, 3, 1, 27, 4, 0, 6])


def stretched(factor):
    def confint(fit, name):
        return {name: fit.params[name] + factor * (np.array(fit.confint(name)[name]) - fit.params[name])}

    return lambda fit: {"confint": lambda name: confint(fit, name)}


def on_the_poisson_edge(_):
    edge = lc.fit(lc.Poisson(), DISPERSED.lower, predictors=DISPERSED.designs)
    return {"status": "boundary", "loglik": edge.loglik, "params": edge.params | {"dispersion": 0.0}}


PLANTED = {
    None: (PEAK, lambda fit: {}),
    "not the estimates' loglik": (PEAK, lambda fit: {"loglik": fit.loglik + 1e-6}),
    "not the standard error": (PEAK, lambda fit: {"se": fit.se | {"mu.1": 1.01 * fit.se["mu.1"]}}),
    "no maximum, though no direction gains for ever": (PEAK, lambda fit: {"status": "no_mle"}),
    "an interval is too short": (PEAK, stretched(0.99)),
    "an interval is too long": (PEAK, stretched(1.01)),
    "an interval's end is NaN": (PEAK, stretched(nan)),
    "a maximum, though a direction gains for ever": (LIMIT, lambda fit: {"status": "converged"}),
    "no answer, though the likelihood is bounded": (LIMIT, lambda fit: {"loglik": nan}),
    "not the supremum": (LIMIT, lambda fit: {"loglik": fit.loglik - 1e-4}),
    "not what runs off": (LIMIT, lambda fit: {"params": fit.params | {"mu.0": nan}}),
    "not the way that it runs off": (LIMIT, lambda fit: {"params": fit.params | {"mu.1": inf}}),
    "not at the peak": (LIMIT, lambda fit: {"params": fit.params | {"mu.0": fit.params["mu.0"] + 0.01}}),
    "not the highest": (DISPERSED, on_the_poisson_edge),
}


@pytest.mark.parametrize("problem", PLANTED)
def test_a_planted_fault_is_found(problem):
    sample, plant = PLANTED[problem]
    fit = sample.fit(lc.fit)
    sound = {
        name: getattr(fit, name) for name in ("status", "reason", "loglik", "params", "se", "confint", "likelihood")
    }
    fault = fault_in(sample, SimpleNamespace(**sound | plant(fit)), True, np.random.default_rng(1))
    assert (fault and fault[0]) == problem
