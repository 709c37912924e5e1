"""The erratic coverage of the Wald interval for a proportion (Brown, Cai and DasGupta, 2001).

Simulates it, compares it with exact enumeration, and saves wald_coverage.png in the current folder.
"""

import numpy as np
from scipy import stats

import likecore as lc

P = 0.2
TRIALS = np.arange(25, 101)


def simulate(p, trials, reps=20_000):
    """Each replicate is one binomial count."""
    return lc.sweep(lc.Binomial(), {"p": p, "trials": trials, "n": 1}, intervals=("wald", "score"), reps=reps, seed=1)


def exact_wald_coverage(p, trials):
    """The total probability of the counts whose 95% interval holds p. It does not use likecore."""
    counts = np.arange(trials + 1)
    estimates = counts / trials
    margins = stats.norm.ppf(0.975) * np.sqrt(estimates * (1 - estimates) / trials)
    return stats.binom.pmf(counts, trials, p)[abs(estimates - p) <= margins].sum()


def main():
    study = simulate(P, TRIALS)
    table = study.summary()[["trials", "coverage_wald", "coverage_wald_mcse", "coverage_score"]]
    table = table.assign(exact_wald=[exact_wald_coverage(P, trials) for trials in TRIALS])
    print(table.round(4).to_string(index=False))
    errors = (table["coverage_wald"] - table["exact_wald"]) / table["coverage_wald_mcse"]
    print(f"\nThe largest gap from the exact coverage is {errors.abs().max():.1f} Monte Carlo standard errors")

    ax = lc.plot.performance(study, ["coverage_wald", "coverage_score"], "trials")
    ax.plot(TRIALS, table["exact_wald"], "kx", markersize=4, zorder=3, label="exact, Wald")
    ax.legend(loc="lower right")
    ax.figure.savefig("wald_coverage.png")


if __name__ == "__main__":
    main()
