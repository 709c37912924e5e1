"""Tries to beat a fit with SciPy's optimisers, from several starts. mpmath is the judge."""

import numpy as np
from scipy import optimize

from tests.support.exact import mp, precise

JITTERS = 0, 1, 3  # of each start from the rough values
WORST = 1e300


def exact_loglik(case, columns, point):
    values = {name: precise(value) for name, value in point.items()}
    rows = zip(*map(precise, columns.values()), strict=True)
    return float(mp.fsum(case.in_mpmath(**dict(zip(columns, row, strict=True)), **values) for row in rows))


def climb(case, columns, fixed, coordinates, jitter, rng):
    """The end, or None if the climb was lost or ran up a spike."""
    ends = np.cumsum([each.size for each in coordinates.values()])

    def point_at(steps):
        return fixed | {
            name: each.move(each.value, steps[end - each.size : end])
            for (name, each), end in zip(coordinates.items(), ends, strict=True)
        }

    def loss(steps):
        try:
            value = -case.in_doubles(**columns, **point_at(steps)).sum()
        except np.linalg.LinAlgError:
            return WORST
        return value if abs(value) < WORST else WORST

    start = jitter * rng.standard_normal(ends[-1])
    if len(start) > 3:
        found = optimize.minimize(loss, start, method="L-BFGS-B", options={"maxfun": 600})
    else:
        simplex = start + np.eye(len(start) + 1, len(start), -1) / 2
        options = {"initial_simplex": simplex, "xatol": 1e-4, "fatol": 1e-8}
        found = optimize.minimize(loss, start, method="Nelder-Mead", options=options)
    if found.fun == WORST or case.is_spike(columns["x"], **point_at(found.x)):
        return None
    return point_at(found.x)


def rounding_of(case, columns, fixed, estimates):
    """How far the log-likelihood moves with the last bits of the estimates."""
    here, total = exact_loglik(case, columns, fixed | estimates), 0.0
    for name, value in estimates.items():
        for index in np.ndindex(np.shape(value)):
            nudged = np.array(value)
            nudged[index] *= 1 - 2**-51
            total += abs(exact_loglik(case, columns, fixed | estimates | {name: nudged}) - here)
    if "z" in columns:  # each row's own parameter is rounded too, which is as much as its value's last bit
        for row in zip(*columns.values(), strict=True):
            one = {name: np.array([value]) for name, value in zip(columns, row, strict=True)}
            moved = one | {"x": one["x"] * (1 - 2**-52 * (one["x"] % 1 != 0))}
            total += abs(exact_loglik(case, moved, fixed | estimates) - exact_loglik(case, one, fixed | estimates))
    return total


def neighbours(estimates, errors):
    """Close points inside every range. They serve where doubles are too noisy for a climb."""
    for name, value in estimates.items():
        if np.ndim(value) == 0 and errors.get(name, 0) > 0:
            step = min(errors[name], abs(value), abs(1 - abs(value))) / 100
            yield from (estimates | {name: value + side * step} for side in (-1, 1))


def challenge(case, columns, fixed, estimates, errors, loglik, rng):
    """What is wrong with a claimed maximum, or None."""
    rough = {name: each for name, each in case.coordinates(**columns).items() if name not in fixed}
    # An estimate is NaN where any value will do.
    estimates = {name: rough[name].value if np.isnan(value).any() else value for name, value in estimates.items()}

    def beyond_rounding(gap):
        margin = 1e-8 + 1e-11 * abs(loglik)
        return not gap <= margin and not gap <= margin + rounding_of(case, columns, fixed, estimates)

    actual = exact_loglik(case, columns, fixed | estimates)
    if beyond_rounding(abs(actual - loglik)):
        return f"the log-likelihood at {estimates} is {actual!r}, not {loglik!r}"
    ends = [climb(case, columns, fixed, rough, jitter, rng) for jitter in JITTERS]
    for start in [estimates, *case.more_starts(columns["x"])]:
        moved = {name: each._replace(value=start[name]) for name, each in rough.items()}
        ends.append(climb(case, columns, fixed, moved, 0, rng))
    for end in [*ends, *neighbours(fixed | estimates, errors)]:
        if end and beyond_rounding((height := exact_loglik(case, columns, end)) - loglik):
            return f"{end} has log-likelihood {height!r}, above {loglik!r} at {estimates}"
    return None
