"""Small data sets as people collect them, drawn in blocks that share a design."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from numpy import inf

import likecore as lc
from tests.families.fuzz.composed.laws import Law

COVARIATES = (
    lambda rng, n: rng.integers(1990, 2026, n),  # calendar years
    lambda rng, n: 2000 + np.arange(n),
    lambda rng, n: rng.integers(18, 90, n),  # ages
    lambda rng, n: rng.choice([0, 1, 2, 5, 10], n),  # doses
    lambda rng, n: rng.lognormal(10, 0.6, n).round(-2),  # incomes
    lambda rng, n: rng.normal(size=n).round(2),
)


@dataclass(frozen=True)
class Sample:
    """An exact value has `lower == upper`. In a block, the last four fields have an axis more, for the samples."""

    law: Law
    designs: dict  # for the parameters that have predictors
    known: dict
    options: dict  # any of `freq_weights`, and of the first parameter's `exposure` and `offset`
    lower: np.ndarray
    upper: np.ndarray
    entry: np.ndarray | None
    truth: np.ndarray  # each parameter's predictor in each row

    def __getitem__(self, index):
        entry = None if self.entry is None else self.entry[index]
        return replace(self, lower=self.lower[index], upper=self.upper[index], entry=entry, truth=self.truth[index])

    @property
    def is_censored(self):
        return self.entry is not None or (self.lower != self.upper).any()

    @property
    def coefficients(self):
        """Each name in a fit, with its parameter and its column."""
        found = {}
        for name in self.law.parameters:
            if name in self.designs:
                found |= {f"{name}.{k}": (name, column) for k, column in enumerate(self.designs[name].T)}
            else:
                found[name] = name, np.ones(self.lower.shape[-1])
        return found

    def fit(self, fit):
        data = lc.Censored(self.lower, self.upper, entry=self.entry) if self.is_censored else self.lower
        options = self.options | {"predictors": self.designs or None}
        if "offset" in options:
            options["offset"] = {next(iter(self.law.parameters)): options["offset"]}
        with warnings.catch_warnings(action="ignore", category=lc.FitWarning):
            return fit(self.law.model(**self.known), data, **options)

    def __str__(self):
        columns = {"lower": self.lower, "upper": self.upper} if self.is_censored else {"y": self.lower}
        columns |= {"entry": self.entry} | self.known | self.options
        columns |= {name: column for name, (parameter, column) in self.coefficients.items() if np.ptp(column)}
        return ", ".join(f"{name}={values.tolist()}" for name, values in columns.items() if values is not None)


def to_five_digits(values):
    return np.char.mod("%.5g", values).astype(float)


def exactly(rng, y):
    return y, y, None


def times_like(rng, y, low, high):
    """About one of each sample's quantiles: the same for all its rows, or not."""
    centre = np.quantile(y, rng.uniform(low, high), axis=1, keepdims=True)
    return to_five_digits(centre * rng.lognormal(0, rng.choice([0.01, 0.5]), y.shape))


def until_the_study_ends(rng, y, low=0.4, high=0.95):
    end = times_like(rng, y, low, high)
    return np.minimum(y, end), np.where(y <= end, y, inf), None


def with_few_failures(rng, y):
    end = times_like(rng, y, 0, 0.2) * 0.75
    return np.minimum(y, end), np.where(y <= end, y, inf), None


def after_a_delay(rng, y):
    lower, upper, _ = until_the_study_ends(rng, y)
    return lower, upper, to_five_digits(lower * rng.uniform(-0.3, 0.9, y.shape).clip(0))


def above_a_detection_limit(rng, y):
    limit = times_like(rng, y, 0.1, 0.6)
    return np.where(y < limit, -inf, y), np.maximum(y, limit), None


def at_inspections(rng, y):
    gap, visits = times_like(rng, y, 0.1, 0.5)[:, :1], rng.integers(3, 9)
    passed = np.minimum(np.floor(y / gap), visits)
    return np.where(passed > 0, passed * gap, -inf), np.where(passed < visits, (passed + 1) * gap, inf), None


def at_one_visit(rng, y):
    visit = to_five_digits(np.median(y, axis=1, keepdims=True) * rng.lognormal(0, 1, y.shape))
    return np.where(y <= visit, -inf, visit), np.where(y <= visit, visit, inf), None


def columns_of(rng, n):
    """By term: a covariate `x`, two arms, a factor of three levels, and the same with a column for each level."""
    x, arm, level = COVARIATES[rng.integers(len(COVARIATES))](rng, n), rng.permutation(n) % 2, rng.permutation(n) % 3
    levels = np.eye(3)[level]
    return {"1": np.ones(n), "x": x, "arm": arm, "x:arm": x * arm, "site": levels[:, 1:], "sites": levels}


def frequencies(rng, n):
    return [rng.integers(1, 4, n), rng.integers(1, 200, n), rng.uniform(0.5, 2, n).round(1)][rng.integers(3)]


@dataclass(frozen=True)
class Kind:
    law: Law
    sizes: tuple  # the least and the greatest
    terms: dict = field(default_factory=dict)  # by parameter, the designs to choose from; "" is no predictors
    observe: Callable = exactly
    options: Sequence = ()

    def draw_designs(self, rng, n):
        while True:
            columns, chosen = columns_of(rng, n), {name: rng.choice(each) for name, each in self.terms.items()}
            designs = {
                name: np.column_stack([columns[term] for term in terms.split()]).astype(float)
                for name, terms in chosen.items()
                if terms
            }
            if all(np.linalg.matrix_rank(design) == design.shape[1] for design in designs.values()):
                return designs

    def draw_options(self, rng, n):
        options = {
            "freq_weights": frequencies(rng, n),
            "exposure": to_five_digits(rng.lognormal(0, 1, n)),
            "offset": rng.normal(0, 0.5, n).round(2),
        }
        return {name: options[name] for name in self.options}

    def draw(self, rng, sets):
        n = round(np.exp(rng.uniform(*np.log(self.sizes))))
        designs, options, known = self.draw_designs(rng, n), self.draw_options(rng, n), self.law.known(rng, n)
        truth = np.array(
            [draw_predictor(rng, each, designs.get(name), sets, n) for name, each in self.law.parameters.items()]
        )
        truth[0] += offset_in(options)
        y = to_five_digits(self.law.draw(rng, *truth, **known))
        return Sample(self.law, designs, known, options, *self.observe(rng, y), truth.swapaxes(0, 1))


def offset_in(options):
    return options.get("offset", 0) + np.log(options.get("exposure", 1))


def draw_predictor(rng, parameter, design, sets, n):
    level = rng.uniform(parameter.link(parameter.low), parameter.link(parameter.high), (sets, 1)) * np.ones(n)
    if design is None:
        return level
    basis = np.linalg.qr(design)[0]
    effects = rng.normal(size=(sets, basis.shape[1])) @ basis.T * np.sqrt(n / basis.shape[1])
    wanted = level + 0.6 * parameter.step * (effects - effects.mean(axis=1, keepdims=True))
    return wanted @ basis @ basis.T
