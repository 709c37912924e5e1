"""Links that can take a parameter out of its range. The predictors at which they would do so are their walls."""

import numpy as np

from likecore._models.covariates.regression import columns_of, link_of, predictor_of, varying_parts
from likecore._models.model import Model

_WALL_ROUNDING = 1e-9  # of the largest predictor


def walled_parameters(model: Model) -> list[str]:
    """Those whose link can leave their range."""
    return [name for name in varying_parts(model) if link_of(model, name).has_walls]


def require_within_walls(model: Model) -> None:
    """Refuses coefficients whose link takes one of the model's rows out of the parameter's range."""
    for name in walled_parameters(model):
        link, predictor = link_of(model, name), np.ravel(predictor_of(model, name, columns_of(model)))
        least, greatest = link.walls
        rounding = _WALL_ROUNDING * max(np.max(abs(predictor)), link.name == "log")
        is_beyond = (predictor < least - rounding) | (predictor > greatest + rounding)
        if is_beyond.any():
            row = int(np.argmax(is_beyond))
            value = link.image.from_link_scale(predictor[row])
            raise ValueError(
                f"the {link.name} link makes {name} {value:g} in the row at position {row}, but it must be "
                f"{link.domain.rule}; leave out that row, or use a link that covers the range"
            )
