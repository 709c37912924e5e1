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
    for name in varying_parts(model):
        if (link := link_of(model, name)).has_walls:
            predictor, (least, greatest) = predictor_of(model, name, columns_of(model)), link.walls
            rounding = _WALL_ROUNDING * max(np.max(abs(predictor)), link.name == "log")
            if (beyond := np.ravel((predictor < least - rounding) | (predictor > greatest + rounding))).any():
                value = link.image.from_link_scale(np.ravel(predictor)[row := int(np.argmax(beyond))])
                raise ValueError(
                    f"the {link.name} link makes {name} {value:g} in the row at position {row}, but it must be "
                    f"{link.domain.rule}; leave out that row, or use a link that covers the range"
                )
