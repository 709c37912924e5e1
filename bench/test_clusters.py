"""A logistic regression with a random intercept, against lme4's glmer if R has it."""

import shutil
import subprocess
from functools import partial

import numpy as np
import pytest
from workloads import clustered_trials, fit_trials

SAMPLES, PEER_SAMPLES, CLUSTERS, EACH = 2000, 40, 20, 10
ROW, TARGET = "fit_many, logistic with a random intercept, 20 clusters of 10, against glmer", 300
# Its default, Laplace's approximation, is timed. Its quadrature gives the answers to check.
GLMER = """
suppressMessages(library(lme4))
table <- read.table(file("stdin"))
fit <- function(y, nodes) glmer(y ~ x + (1 | g), data.frame(g = table[[1]], x = table[[2]], y), binomial, nAGQ = nodes)
logliks <- sapply(table[3:7], function(y) logLik(fit(y, 25)))
seconds <- min(replicate(3, system.time(lapply(table[-(1:2)], fit, 1))[["user.self"]]))
cat(format(c(seconds, logliks), digits = 12))
"""


def test_random_intercept(measure, note_time):
    data, outcomes = clustered_trials(SAMPLES, CLUSTERS, EACH)
    fits = measure(ROW, "likecore", partial(fit_trials, data, outcomes), count=SAMPLES, target=TARGET, rounds=5)
    if not shutil.which("Rscript"):
        pytest.skip("the baseline needs R, with lme4")
    rows = np.column_stack([data["g"], data["x"], outcomes[:PEER_SAMPLES].T])
    text = "\n".join(" ".join(map(repr, row)) for row in rows.tolist())
    printed = subprocess.run(["Rscript", "-e", GLMER], input=text, capture_output=True, text=True, check=True).stdout
    seconds, *logliks = map(float, printed.split())
    note_time(ROW, "baseline", seconds / PEER_SAMPLES, target=TARGET)
    np.testing.assert_allclose(fits.loglik[: len(logliks)], logliks, 0, 1e-5)
