"""How far each observation is from its fitted distribution."""

import math
from typing import Literal, get_args

import numpy as np

from likecore._base.checks import require_choice
from likecore._base.types import Doubles, Seed
from likecore._engine.messages import require_supremum
from likecore._engine.records import Records
from likecore._engine.samples import ENTRY
from likecore._inference.bootstrap.resampling import generator_from
from likecore._inference.checking.observations import Observations, used_rows
from likecore._inference.checking.saturation import greatest_gains
from likecore._inference.prediction.clusters import given_effects
from likecore._inference.prediction.levels import predict_level_distribution
from likecore._inference.prediction.means import predict_distribution
from likecore._models.categorical import by_position, levels_of
from likecore._models.covariates.fitted_rows import with_fitted_rows
from likecore._models.kinds import Composed
from likecore._models.model import values_of
from likecore._models.specification import Role

ResidualKind = Literal["quantile", "pearson", "deviance", "response"]


def residuals_of(records: Records, kind: str, rng: Seed) -> Doubles:
    """For one fit, over all the rows of its data. NaN for those that did not count."""
    require_choice(kind, get_args(ResidualKind), "kind")
    if rng is not None and kind != "quantile":
        raise ValueError(f"rng= is for kind='quantile': {kind} residuals are not random")
    require_supremum(records, "residuals")
    if kind in ("pearson", "response"):
        values = _from_the_mean(records, kind)
    else:
        rows = Observations.of(records, f"a {kind} residual")
        fitted = fitted_rows(records, rows.known)
        values = quantile_residuals(rows, fitted, rng) if kind == "quantile" else _deviance_residuals(rows, fitted)
    used = records.samples.used()
    residuals = np.full(used.shape + values.shape[1:], np.nan)
    residuals[used] = values
    return residuals


def fitted_rows(records: Records, known: dict[str, Doubles]) -> Composed:
    """The distribution of rows with these known columns, also in a limit, and given their clusters' effects."""
    predict = predict_level_distribution if levels_of(records.model) else predict_distribution
    model = with_fitted_rows(records.model_at(records.point), known)
    return by_position(predict(records, given_effects(records, model)))


def quantile_residuals(rows: Observations, fitted: Composed, rng: Seed) -> Doubles:
    """Dunn and Smyth's: the normal score of a probability drawn evenly from those that the row spans."""
    from scipy.special import ndtri_exp

    generator = generator_from(rng)
    below, above = rows.log_tails(fitted, rows.upper)
    if (spans := rows.lower < rows.upper).any():
        shares = generator.uniform(math.ulp(0), 1, len(spans))
        below, above = (
            np.where(spans, np.logaddexp(np.log1p(-shares) + at_lower, np.log(shares) + at_upper), at_upper)
            for at_lower, at_upper in zip(rows.log_tails(fitted, rows.lower), (below, above), strict=True)
        )
    return np.asarray(np.where(below < above, 1, -1) * ndtri_exp(np.minimum(below, above)))


def _from_the_mean(records: Records, kind: str) -> Doubles:
    sample = used_rows(records.samples)
    x = sample.x[:, 0] if sample.censored else sample.x
    if records.samples.has_open_class or (sample.censored and (x != sample.x[:, 1]).any()):
        raise ValueError(
            f"a {kind} residual needs an exact value, which a censored row or an open class lacks; "
            "use kind='quantile' or 'deviance'"
        )
    if ENTRY[0] in sample.known:
        raise ValueError("with delayed entry, a row's mean is not the model's; use kind='quantile' or 'deviance'")
    fitted = fitted_rows(records, sample.constants())
    mean, spread = fitted.mean(), fitted.std() if kind == "pearson" else 1
    if not (np.isfinite(mean).all() and np.isfinite(spread).all()):
        moment = "variance" if np.isfinite(mean).all() else "mean"
        raise ValueError(f"the fitted distribution has no finite {moment}, and so no {kind} residuals; use 'quantile'")
    gaps = x - mean
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.where(gaps == 0, 0.0, gaps / spread)


def _deviance_residuals(rows: Observations, fitted: Composed) -> Doubles:
    """Each row is given its own value of the mean, location or scale. The other parameters stay as fitted."""
    specification = fitted.specification
    names, roles = specification.leading_parameters, specification.roles
    if len(names) != 1 or {Role.WEIGHT, Role.INFLATION} & set(roles.values()):
        raise ValueError(
            f"a deviance residual needs one parameter that alone sets the mean, location or scale, "
            f"and {specification.name} has none; use kind='quantile' or 'pearson'"
        )
    (name,), ends = names, np.concatenate([rows.lower, rows.upper])
    domain = specification.domains[name]
    start = np.broadcast_to(domain.to_link_scale(values_of(fitted)[name]), rows.weights.shape)
    in_units_of_x = not domain.finite_ends and roles[name] is not Role.LOG_LOCATION
    step = (float(np.ptp(ends[np.isfinite(ends)])) or 1) if in_units_of_x else 1

    def loglik(predictor: Doubles) -> Doubles:
        return rows.loglik(fitted.fix(**{name: domain.from_link_scale(predictor)}))

    # A probability is at most 1, however slowly it gets there. A density has no such bound.
    ceilings = np.where(rows.lower < rows.upper, 0, np.inf)
    moves, gains = greatest_gains(loglik, start, step, ceilings, in_units_of_x)
    return np.asarray(np.sign(-moves if roles[name] is Role.RATE else moves) * np.sqrt(2 * gains) + 0.0)
