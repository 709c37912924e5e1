"""Which parameters a penalty's determinant has, and which models can take one."""

from dataclasses import replace
from typing import Literal, TypeAlias

import numpy as np

from _likecore.criteria.cox_reid import CoxReid
from _likecore.criteria.firth import Firth
from _likecore.criteria.penalized import penalize
from likecore._base.checks import require_choice
from likecore._base.types import Mask
from likecore._models.covariates.regression import family_of, link_of, varying_parts
from likecore._models.layout import Layout, require_size
from likecore._models.model import Model

Penalty: TypeAlias = Literal["firth", "cox-reid"]

PENALTIES = {"firth": "Firth's penalty", "cox-reid": "Cox and Reid's penalty"}
FIRTH_ON_EDGE = (
    "Firth's penalty is infinite on an edge, so any data would reject this null value; test it without the penalty"
)
_MOST_DIFFERENCED = 40  # parameters, whose every pair costs a determinant


def penalized(model: Model, layout: Layout, penalty: str) -> Layout:
    require_choice(penalty, PENALTIES, "penalty")
    title, family = PENALTIES[penalty], layout.family
    if lacking := family.lacks_information():
        raise ValueError(f"{title} needs the expected information, which {lacking} lacks")
    if model.specification.has_mixture:
        raise ValueError(f"{title} is not for mixtures, whose information is singular where components meet")
    for name in varying_parts(model):
        if (link := link_of(model, name)).has_walls:
            raise ValueError(f"{title} needs a link that covers the range of {name}, which the {link.name} does not")
    is_free = np.isnan(layout.given)
    if ends := [name for name in _ends_of_support(model) if name in family_of(model).free]:
        raise ValueError(f"{title} needs the expected information, and {ends[0]}, an end of the support, has none")
    if penalty == "firth":
        is_chosen, differenced = is_free, 0 if varying_parts(model) else layout.dimension
    else:
        is_chosen = is_free & _of_the_mean(model, layout)
        differenced = int(np.count_nonzero(is_free & ~is_chosen))
    require_size(differenced, f"with {title}, the part of {model!r} that it acts on", _MOST_DIFFERENCED)
    kind = Firth if penalty == "firth" else CoxReid
    return replace(layout, family=penalize(family, kind, is_free.tolist(), is_chosen.tolist()))


def under_penalty(penalty: str | None, joint: str = ", ") -> str:
    """What a title ends in."""
    return "" if penalty is None else f"{joint}under {PENALTIES[penalty]}"


def mean_parameters(model: Model) -> list[str]:
    """The parameters or coefficients that Cox and Reid's penalty profiles out."""
    parts = varying_parts(model)
    leading = family_of(model).specification.leading_parameters
    names = []
    for name in leading:
        coefficients = parts[name].coefficients(name) if name in parts else []
        names += coefficients or [name]
    return names


def _of_the_mean(model: Model, layout: Layout) -> Mask:
    is_mean = np.zeros(len(layout.given), dtype=bool)
    for name in mean_parameters(model):
        is_mean[layout.slots[name]] = True
    if not is_mean.any() or any(is_mean[group].any() for group in layout.groups):
        raise ValueError(f"{PENALTIES['cox-reid']} adjusts for a mean, location or scale, which {model!r} lacks")
    return is_mean


def _ends_of_support(model: Model) -> tuple[str, ...]:
    support = family_of(model).specification.support
    return support.lower + support.upper
