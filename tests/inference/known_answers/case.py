"""A small data set, with answers from outside likecore."""

from dataclasses import dataclass, field

from scipy import stats

CRITICAL = stats.chi2.ppf(0.95, 1)


@dataclass
class Case:
    model: object
    y: object
    options: dict  # of `fit`
    status: str
    loglik: float | None = None
    params: dict = field(default_factory=dict)
    se: dict = field(default_factory=dict)
    intervals: dict = field(default_factory=dict)  # an end that is None is not known
    method: str = "profile"  # of the intervals
    tests: list = field(default_factory=list)  # the method, a name, its null value and the statistic
    predictions: tuple | None = None  # new data, and their means


def given(data, **predictors):
    return {"data": data, "predictors": predictors}
