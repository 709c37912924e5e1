"""The kinds of model and data that are tried."""

from tests.families.fuzz.composed import laws, samples
from tests.families.fuzz.composed.laws import chance, positive, without_zero, zero_inflated
from tests.families.fuzz.composed.samples import Kind

ONE = "1 x", "1 arm"
SOME = *ONE, "1 site", "1 x arm"
ANY = *SOME, "1 x site", "1 x arm x:arm"
NO_INTERCEPT = "x", "sites", "sites x", "x arm"
WEIGHTS, EXPOSURE, OFFSET = ["freq_weights"], ["exposure"], ["offset"]

KINDS = {
    # Regressions
    "logistic": Kind(laws.BERNOULLI, (8, 120), {"p": ANY}),
    "logistic-tiny": Kind(laws.BERNOULLI, (3, 8), {"p": SOME}),
    "logistic-rare": Kind(laws.BERNOULLI.where(p=chance(0.003, 0.05)), (40, 400), {"p": ANY}),
    "logistic-weights": Kind(laws.BERNOULLI, (6, 40), {"p": ANY}, options=WEIGHTS),
    "binomial-no-intercept": Kind(laws.BINOMIAL, (4, 30), {"p": NO_INTERCEPT}, options=OFFSET),
    "beta-binomial": Kind(laws.BETA_BINOMIAL, (8, 60), {"p": SOME, "rho": ("", "", "1 arm")}),
    "poisson-tiny": Kind(laws.POISSON.where(mu=positive(0.2, 4)), (3, 8), {"mu": SOME}, options=OFFSET),
    "poisson-rare": Kind(laws.POISSON.where(mu=positive(0.01, 0.2)), (15, 200), {"mu": ANY}, options=EXPOSURE),
    "poisson-no-intercept": Kind(laws.POISSON, (4, 40), {"mu": NO_INTERCEPT}, options=WEIGHTS),
    "negative-binomial": Kind(laws.NEGATIVE_BINOMIAL, (5, 80), {"mu": ("", *SOME)}, options=EXPOSURE),
    "negative-binomial-weights": Kind(laws.NEGATIVE_BINOMIAL, (6, 40), {"mu": SOME}, options=WEIGHTS),
    "dispersion": Kind(laws.NEGATIVE_BINOMIAL, (12, 80), {"mu": ONE, "dispersion": ("1", "1 arm", "sites")}),
    "location-scale": Kind(laws.NORMAL, (12, 80), {"mu": SOME, "sigma": ONE}),
    "student-t": Kind(laws.STUDENT_T, (12, 80), {"mu": SOME}),
    "student-t3": Kind(laws.STUDENT_T3, (6, 40), {"mu": ONE}, options=OFFSET),
    "gamma": Kind(laws.GAMMA, (8, 60), {"scale": SOME, "shape": ("", "1 arm")}, options=EXPOSURE),
    # Censoring
    "few-failures": Kind(laws.EXPONENTIAL, (4, 60), {"scale": ("", *SOME)}, samples.with_few_failures, WEIGHTS),
    "right-censored": Kind(laws.WEIBULL, (6, 80), {"scale": SOME}, samples.until_the_study_ends),
    "censored-shape": Kind(laws.WEIBULL, (16, 80), {"scale": ONE, "shape": ["1 arm"]}, samples.until_the_study_ends),
    "delayed-entry": Kind(laws.WEIBULL, (8, 80), {"scale": ("", *ONE)}, samples.after_a_delay),
    "detection-limit": Kind(laws.LOG_NORMAL, (6, 60), {"mu": SOME}, samples.above_a_detection_limit, WEIGHTS),
    "inspections": Kind(laws.GAMMA, (12, 60), {"scale": ("", *ONE)}, samples.at_inspections),
    "current-status": Kind(laws.EXPONENTIAL, (6, 80), {"scale": SOME}, samples.at_one_visit),
    # Wrappers
    "zero-inflated": Kind(zero_inflated(laws.POISSON), (12, 100), {"mu": ONE, "zero": ("", "1 arm")}, options=EXPOSURE),
    "zero-inflated-slope": Kind(zero_inflated(laws.POISSON), (25, 100), {"zero": ["1 x"]}),
    "zero-inflated-dispersed": Kind(zero_inflated(laws.NEGATIVE_BINOMIAL), (20, 100), {"mu": ("", *ONE)}),
    "hurdle": Kind(zero_inflated(without_zero(laws.POISSON)), (10, 80), {"mu": ONE, "zero": ONE}),
    "truncated-poisson": Kind(without_zero(laws.POISSON), (4, 60), {"mu": SOME}, options=WEIGHTS),
    "truncated-dispersed": Kind(without_zero(laws.NEGATIVE_BINOMIAL), (10, 80), {"mu": ("", *ONE)}),
    "truncated-normal": Kind(laws.TRUNCATED_NORMAL, (10, 80), {"mu": ("", *ONE)}),
    # Mixtures
    "poisson-mixture": Kind(laws.POISSON_MIXTURE, (5, 60), options=WEIGHTS),
    "binomial-mixture": Kind(laws.BINOMIAL_MIXTURE, (6, 80)),
    "exponential-mixture": Kind(laws.EXPONENTIAL_MIXTURE, (8, 100)),
    "normal-mixture": Kind(laws.NORMAL_MIXTURE, (20, 120)),
    # Users' families
    "gev": Kind(laws.GEV, (20, 80), {"mu": ("", *ONE), "sigma": ("", "", "1 arm")}),
    "generalised-pareto": Kind(laws.GENERALISED_PARETO, (20, 80), {"sigma": ("", *ONE)}),
    "log-logistic": Kind(laws.LOG_LOGISTIC, (8, 60), {"scale": SOME}, samples.until_the_study_ends),
    "inverse-gaussian": Kind(laws.INVERSE_GAUSSIAN, (6, 60), {"mu": SOME}, options=WEIGHTS),
    "probit": Kind(laws.PROBIT, (5, 80), {"eta": SOME}, options=OFFSET),
}
