"""The regions in which log-densities, log tails and quantiles are measured, and the bound on each, in epsilons."""

from tests.families.accuracy.drawing import Region

# A region's default of 100 allows a dozen roundings of terms that are ten times the result.
LARGE_LOGS = 1000  # the logarithm of a double reaches 700, and its rounding survives if the other terms cancel it
FAR = (5, 1000)
UNITS = (1e-250, 1e250)
MODERATE = (0.01, 100)
CENTRED = {"abs(mu) / sigma": (0.01, 10), "sigma": MODERATE}

REGIONS = [
    Region("Poisson", "ordinary", {"mu": (0.1, 1000)}),
    Region("Poisson", "huge mean", {"mu": (1e4, 1e15)}),
    Region("Poisson", "tiny mean", {"mu": (1e-300, 1e-3)}),
    Region("Poisson", "far tails", {"mu": (1, 1e9)}, FAR),
    Region("Binomial", "ordinary", {"trials": (2, 1000), "p": (0.02, 0.98)}),
    Region("Binomial", "huge trials", {"trials": (1e4, 1e15), "p": (0.02, 0.98)}),
    Region("Binomial", "tiny p", {"trials": (10, 1e12), "p": (1e-30, 1e-6)}),
    Region("Binomial", "p near 1", {"trials": (10, 1e12), "1 - p": (1e-15, 1e-3)}),
    Region("Binomial", "far tails", {"trials": (100, 1e9), "p": (0.02, 0.98)}, FAR),
    Region("NegativeBinomial", "ordinary", {"mu": (0.1, 1000), "dispersion": (0.01, 10)}),
    Region("NegativeBinomial", "huge mean", {"mu": (1e4, 1e12), "dispersion": (1e-6, 1)}),
    Region("NegativeBinomial", "near the Poisson", {"mu": (1, 1e4), "dispersion": (1e-20, 1e-5)}),
    Region("NegativeBinomial", "huge dispersion", {"mu": (0.1, 1000), "dispersion": (100, 1e8)}),
    Region("NegativeBinomial", "far tails", {"mu": (1, 1e6), "dispersion": (1e-4, 10)}, FAR),
    Region("BetaBinomial", "ordinary", {"trials": (2, 200), "p": (0.02, 0.98), "rho": (0.01, 0.9)}),
    Region("BetaBinomial", "many trials", {"trials": (1000, 1e4), "p": (0.02, 0.98), "rho": (1e-4, 0.9)}),
    Region(
        "BetaBinomial",
        "huge trials",
        {"trials": (1e4, 1e15), "p": (0.02, 0.98), "rho": (1e-9, 0.1)},
        has_exact_tails=False,  # the reference sums every term
    ),
    Region("BetaBinomial", "near the binomial", {"trials": (2, 200), "p": (0.02, 0.98), "rho": (1e-20, 1e-5)}),
    Region("BetaBinomial", "rho near 1", {"trials": (2, 200), "p": (0.02, 0.98), "1 - rho": (1e-12, 0.01)}),
    Region("BetaBinomial", "far tails", {"trials": (200, 1000), "p": (1e-4, 0.5), "rho": (1e-5, 0.01)}, (5, 100)),
    Region("Normal", "ordinary", CENTRED),
    Region("Normal", "far from 0", {"abs(mu) / sigma": (1e3, 1e14), "sigma": MODERATE}),
    Region("Normal", "extreme units", CENTRED | {"sigma": UNITS}, bound=LARGE_LOGS),
    Region("Normal", "far tails", CENTRED, FAR),
    Region("LogNormal", "ordinary", {"abs(mu)": (0.01, 5), "sigma": (0.1, 3)}),
    Region("LogNormal", "narrow", {"abs(mu)": (0.1, 20), "sigma": (1e-9, 1e-3)}),
    Region("LogNormal", "extreme units", {"abs(mu)": (20, 600), "sigma": (1, 10)}, bound=LARGE_LOGS),
    Region("LogNormal", "far tails", {"abs(mu)": (0.01, 5), "sigma": (0.1, 3)}, (5, 200), LARGE_LOGS),
    Region("Exponential", "ordinary", {"scale": MODERATE}),
    Region("Exponential", "extreme units", {"scale": UNITS}, bound=LARGE_LOGS),
    Region("Exponential", "far tails", {"scale": MODERATE}, FAR),
    Region("Gamma", "ordinary", {"shape": (0.1, 100), "scale": MODERATE}),
    Region("Gamma", "huge shape", {"shape": (1e3, 1e14), "scale": MODERATE}),
    Region("Gamma", "tiny shape", {"shape": (1e-12, 0.01), "scale": MODERATE}),
    Region("Gamma", "extreme units", {"shape": (0.1, 100), "scale": UNITS}, bound=LARGE_LOGS),
    Region("Gamma", "far tails", {"shape": (0.1, 1e6), "scale": MODERATE}, FAR),
    Region("Weibull", "ordinary", {"shape": (0.2, 20), "scale": MODERATE}),
    Region("Weibull", "huge shape", {"shape": (100, 1e12), "scale": MODERATE}),
    Region("Weibull", "tiny shape", {"shape": (1e-8, 0.1), "scale": MODERATE}),
    Region("Weibull", "extreme units", {"shape": (0.2, 20), "scale": UNITS}, bound=LARGE_LOGS),
    Region("Weibull", "far tails", {"shape": (0.2, 20), "scale": MODERATE}, FAR),
    Region("Beta", "ordinary", {"a": (0.2, 100), "b": (0.2, 100)}),
    Region("Beta", "huge shapes", {"a": (1e4, 1e12), "b": (1e4, 1e12)}),
    Region("Beta", "tiny shapes", {"a": (1e-10, 0.01), "b": (1e-10, 0.01)}),
    Region("Beta", "lopsided", {"a": (0.2, 100), "b": (1e3, 1e12)}),
    Region("Beta", "far tails", {"a": (1, 1e4), "b": (1, 1e4)}, (5, 200)),
    Region("StudentT", "ordinary", {"df": (1, 100)} | CENTRED),
    Region("StudentT", "huge df", {"df": (100, 1e6)} | CENTRED),
    Region("StudentT", "near the normal", {"df": (1e6, 1e18)} | CENTRED),
    Region("StudentT", "tiny df", {"df": (1e-6, 0.5)} | CENTRED),
    Region("StudentT", "far tails", {"df": (1, 1e6)} | CENTRED, FAR),
    Region("StudentT", "extreme tails", {"df": (0.5, 100)} | CENTRED, (1e3, 1e200)),
    Region("Multinomial", "ordinary", {"trials": (2, 1000), "max(p) / min(p)": (1, 100)}),
    Region("Multinomial", "huge trials", {"trials": (1e4, 1e15), "max(p) / min(p)": (1, 100)}),
    Region("Multinomial", "rare cells", {"trials": (10, 1e12), "max(p) / min(p)": (1e4, 1e14)}),
    Region("Multinomial", "far tails", {"trials": (100, 1e9), "max(p) / min(p)": (1, 100)}, FAR),
    Region("BivariateNormal", "ordinary", {"sigma1": MODERATE, "1 - abs(rho)": (0.1, 1)}),
    # Rounding a standardised variable is magnified by 1 / sqrt(1 - rho**2), which is below 1e4 here.
    Region("BivariateNormal", "rho near 1 or -1", {"sigma1": MODERATE, "1 - abs(rho)": (1e-8, 1e-3)}, bound=1e6),
    Region("BivariateNormal", "far tails", {"sigma1": MODERATE, "1 - abs(rho)": (0.1, 1)}, FAR),
    Region("MultivariateNormal", "ordinary", {"cond(cov)": (1, 100)}),
    # Rounding in the factorisation is magnified by the condition number.
    Region("MultivariateNormal", "ill-conditioned", {"cond(cov)": (1e4, 1e8)}, bound=1e8),
    Region("MultivariateNormal", "far tails", {"cond(cov)": (1, 100)}, FAR),
]
