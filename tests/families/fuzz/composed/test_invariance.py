"""An answer depends on the model and the data, and not on how either is written down. That holds at limits too."""

from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import special

import likecore as lc
from tests.support import own_models

pytestmark = pytest.mark.filterwarnings("ignore::likecore.FitWarning")

TOLERANCES = {  # relative and absolute. Each supremum is right to 1e-5
    "loglik": (0, 2e-5),
    "test of the slope": (0, 8e-5),
    "test of the sites": (0, 8e-5),
    "predictions": (1e-4, 1e-6),
    "interval": (1e-4, 1e-6),
}


@lc.family(params={"p": lc.UNIT}, discrete=True)
def bernoulli(x, p):
    return np.where(x <= 1, special.xlogy(x, p) + special.xlog1py(1 - x, -p), -np.inf)


@lc.family(params={"mu": lc.NONNEGATIVE, "dispersion": lc.NONNEGATIVE}, discrete=True)
def negative_binomial(x, mu, dispersion):
    return lc.NegativeBinomial(mu=mu, dispersion=dispersion).logpmf(x)


@lc.family(
    params={"shape": lc.POSITIVE, "scale": lc.POSITIVE},
    support=lc.POSITIVE,
    logcdf=lambda x, shape, scale: np.log(-np.expm1(-((x / scale) ** shape))),
)
def weibull(x, shape, scale):
    return lc.Weibull(shape=shape, scale=scale).logpdf(x)


@dataclass(frozen=True)
class Study:
    """`parameter` follows the covariate `x` and the factor `site`."""

    model: object
    parameter: str
    frame: pd.DataFrame
    formula: str = "~ x + site"
    others: dict = field(default_factory=dict)
    unit: float = 1  # of x
    weights: str | None = None

    def fit(self, formula):
        frame = self.frame
        y = lc.Censored.right(frame.y, frame.event) if "event" in frame else "y"
        predictors = {self.parameter: formula} | self.others
        return lc.fit(self.model, y, data=frame, predictors=predictors, freq_weights=self.weights)

    def answers(self):
        fit, slope = self.fit(self.formula), f"{self.parameter}.x"
        assert np.isfinite(fit.loglik), fit.message
        predictions = pd.Series(fit.predict(self.frame), self.frame.index)
        return {
            "loglik": fit.loglik,
            "test of the slope": fit.test(**{slope: 0}).statistic,
            "test of the sites": lc.lr_test(self.fit("~ x"), fit).statistic,
            "predictions": predictions.groupby(level=0).first(),
            "interval": np.sort(np.multiply(fit.confint(slope)[slope], self.unit)),
        }

    def having(self, **columns):
        return replace(self, frame=self.frame.assign(**columns))


def lives(rng, predictor, empty):
    time, end = np.exp(predictor) * rng.weibull(2, len(predictor)), np.where(empty, 0.1, 2.5)
    return {"y": np.minimum(time, end), "event": (time < end) & ~empty}


def counts(spread, kept=1.0):
    def draw(rng, predictor, empty):
        mean = np.exp(1 + predictor + rng.normal(0, spread, len(predictor)))
        return {"y": rng.poisson(mean) * rng.binomial(1, kept, len(mean)) * ~empty}

    return draw


def measurements(noise):
    return lambda rng, predictor, empty: {"y": predictor + noise(rng, len(predictor))}


def outcomes(rng, predictor, empty):
    return {"y": rng.binomial(1, special.expit(predictor)) * ~empty}


MODELS = {  # the model, its parameter with predictors, its data, and the same family as a user writes it
    "logistic": (lc.Binomial(trials=1), "p", outcomes, bernoulli()),
    "poisson": (lc.Poisson(), "mu", counts(0), own_models.poisson()),
    "negative-binomial": (lc.NegativeBinomial(), "mu", counts(0.7), negative_binomial()),
    "nearly-poisson": (lc.NegativeBinomial(), "mu", counts(0), negative_binomial()),
    "zero-inflated": (lc.ZeroInflated(lc.Poisson()), "mu", counts(0, 0.8), lc.ZeroInflated(own_models.poisson())),
    "censored-weibull": (lc.Weibull(), "scale", lives, weibull()),
    "normal": (lc.Normal(), "mu", measurements(lambda rng, n: rng.normal(size=n)), own_models.normal()),
    "student-t": (lc.StudentT(), "mu", measurements(lambda rng, n: rng.standard_t(4, n)), None),
    "gev": (own_models.gev(), "mu", measurements(lambda rng, n: rng.gumbel(size=n)), None),
}
WITH_LIMITS = [name for name in MODELS if name not in ("normal", "student-t", "gev")]


def draw(name, has_empty_site, rng):
    model, parameter, response, _ = MODELS[name]
    n = rng.integers(18, 40) if name in WITH_LIMITS else rng.integers(40, 60)
    x, site = rng.integers(0, 20, n), rng.permutation(n) % 3
    predictor = rng.normal(0, 0.05) * (x - 10) + rng.normal(0, 0.4, 3)[site]
    columns = response(rng, predictor, (site == rng.integers(3)) & has_empty_site)
    return Study(model, parameter, pd.DataFrame(columns | {"x": x, "site": np.array(list("abc"))[site]}))


def rewritings(name, study, rng):
    frame, model = study.frame, study.model
    yield "calendar years", study.having(x=frame.x + 2005)
    yield "seconds since 1970", replace(study.having(x=(frame.x + 35) * 31_557_600), unit=31_557_600)
    yield "a large unit, reversed", replace(study.having(x=frame.x * -1e-6), unit=-1e-6)
    yield "another reference level", study.having(site=pd.Categorical(frame.site, list("cab")))
    yield "sum coding", replace(study, formula="~ x + C(site, contr.sum)")
    yield "a mean for each level", replace(study, formula="~ 0 + site + x")
    yield "shuffled rows", replace(study, frame=frame.iloc[rng.permutation(len(frame))])
    yield "half weights", replace(study, frame=pd.concat([frame, frame]).assign(w=0.5), weights="w")
    if others := [each.name for each in model.specification.parameters if each.name != study.parameter]:
        yield "intercepts", replace(study, others=dict.fromkeys(others, "~ 1"))
    if twin := MODELS[name][-1]:
        yield "a user's family", replace(study, model=twin)


@pytest.mark.parametrize(
    ("name", "has_empty_site"), [(name, False) for name in MODELS] + [(name, True) for name in WITH_LIMITS]
)
def test_answers_do_not_depend_on_the_writing(name, has_empty_site, pytestconfig):
    faults = []
    for index in range(max(pytestconfig.getoption("fuzz_sets") // 20_000, 1)):
        rng = np.random.default_rng([pytestconfig.getoption("fuzz_seed"), index, has_empty_site, *name.encode()])
        study = draw(name, has_empty_site, rng)
        expected = study.answers()
        for change, rewritten in rewritings(name, study, rng):
            try:
                for what, answer in rewritten.answers().items():
                    assert_allclose(
                        answer, expected[what], *TOLERANCES[what], equal_nan=what == "predictions", err_msg=what
                    )
            except AssertionError as error:
                faults.append(f"set {index}, with {change}: {error}\n{study.frame.to_dict('list')}")
    assert not faults, "\n".join(faults)
