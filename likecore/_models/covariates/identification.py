"""Which coefficients a fit moves, and whether the rows can tell them apart."""

from collections.abc import Mapping
from itertools import compress

from likecore._base.types import Doubles, Mask
from likecore._models.categorical import has_free_cuts
from likecore._models.covariates.rank import require_full_rank
from likecore._models.covariates.regression import (
    family_of,
    varying_parts,
)
from likecore._models.model import Model, values_of


def are_estimated(model: Model, name: str) -> list[bool]:
    """For each coefficient of a parameter, whether a fit moves it. Free cuts move the intercept that they stand for."""
    is_free = [values_of(model)[each] is None for each in varying_parts(model)[name].coefficients(name)]
    return [True, *is_free[1:]] if has_free_cuts(family_of(model)) else is_free


def require_identified(model: Model, columns: Mapping[str, Doubles], rows: Mask | slice) -> None:
    """Refuses free coefficients whose columns are collinear over these rows."""
    for name, part in varying_parts(model).items():
        is_free = are_estimated(model, name)
        free = list(compress(part.coefficients(name), is_free))
        design = part.design(name, columns).only(is_free)
        if free and all(each.ndim == 1 for each in design.arrays):  # or else each sample has its own
            terms = part.terms.fitted.terms() if part.terms and part.terms.fitted else []
            require_full_rank(free, design.over(rows), list(compress(terms, is_free)))
