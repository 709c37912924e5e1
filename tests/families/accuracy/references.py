"""The formulas in mpmath that each family is judged by."""

from tests.support import exact, exact_tails

LOG_DENSITY = {
    "Poisson": exact.poisson,
    "Binomial": exact.binomial,
    "NegativeBinomial": exact.negative_binomial,
    "BetaBinomial": exact.beta_binomial,
    "Normal": exact.normal,
    "LogNormal": exact.log_normal,
    "Exponential": exact.exponential,
    "Gamma": exact.gamma,
    "Weibull": exact.weibull,
    "Beta": exact.beta,
    "StudentT": exact.student_t,
    "Multinomial": exact.multinomial_row,
    "BivariateNormal": exact.bivariate_normal,
    "MultivariateNormal": exact.multivariate_normal,
}
LOG_TAILS = {
    "Poisson": exact_tails.poisson,
    "Binomial": exact_tails.binomial,
    "NegativeBinomial": exact_tails.negative_binomial,
    "BetaBinomial": exact_tails.beta_binomial,
    "Normal": exact_tails.normal,
    "LogNormal": exact_tails.log_normal,
    "Exponential": exact_tails.exponential,
    "Gamma": exact_tails.gamma,
    "Weibull": exact_tails.weibull,
    "Beta": exact_tails.beta_variable,
    "StudentT": exact_tails.student_t,
}
COUNTS = {"Poisson", "Binomial", "NegativeBinomial", "BetaBinomial", "Multinomial"}
