"""Studies that use most of what a sweep can do, and that another process can import."""

import numpy as np

import likecore as lc


def design(rng, reps, n, spread):
    return {"arm": rng.integers(2, size=(reps, n)), "age": rng.normal(0, spread, (reps, n))}


def dropout(scale_of_dropout):
    return lc.Exponential(scale_of_dropout)


def fussy(d):
    if (d["age"][:, 0] > 2).any():
        raise ValueError("too old")
    return {"scale.arm": np.log((d["y"].lower * d["arm"]).sum(axis=1) / (d["y"].lower * (1 - d["arm"])).sum(axis=1))}


def featured(**options):
    grid = {"scale.Intercept": 0, "scale.arm": 0.3, "scale.age": 0.2, "spread": 1, "scale_of_dropout": 5}
    fits = {"full": lc.Exponential(), "crude": lc.Analysis(lc.Exponential(), predictors={"scale": "arm"}), "own": fussy}
    defaults = {
        "grid": grid | {"margin": [0, 0.1], "n": 600},
        "predictors": {"scale": "~ arm + age"},
        "data": design,
        "censoring": dropout,
        "events": 400,
        "fit": fits,
        "null": {"scale.arm": "margin"},
        "tests": ("wald",),
        "until": {"rejection_wald_mcse": 0.02},
        "reps": 1500,
        "seed": 1,
        "keep": True,
    }
    return lc.sweep(lc.Exponential(), **defaults | options)


def first_row(d):
    if (d["age"][:, 0] > 2).any():
        raise ValueError("too old")
    return {"mu.arm": d["y"][:, 0]}


def clustered(**options):
    crude = lc.Analysis(lc.Poisson(), predictors={"mu": "arm"}, robust="site")
    defaults = {
        "grid": {"mu.Intercept": 0, "mu.arm": 0.3, "mu.age": 0.2, "mu.sd(site)": 0.3, "size": [5, 10], "n": 100},
        "predictors": {"mu": "~ arm + age + (1 | site)"},
        "data": {"arm": [0, 1], "age": lc.Normal(0, 1)},
        "cluster_size": "size",
        "per_cluster": ["arm"],
        "fit": {"mixed": lc.Poisson(), "crude": crude, "own": first_row},
        "null": {"mu.arm": 0},
        "tests": ("wald",),
        "alternative": "greater",
        "reps": 200,
        "seed": 1,
        "keep": True,
    }
    return lc.sweep(lc.Poisson(), **defaults | options)


def assert_identical(study, expected):
    assert study.summary().equals(expected.summary())
    assert study.compare("crude", "own").equals(expected.compare("crude", "own"))
    assert study.errors().equals(expected.errors())
    assert study.replicates().equals(expected.replicates())
