"""Gives a formula or a link that names no parameter to the one that ``"y ~ x"`` would explain."""

from collections.abc import Mapping, Sequence
from typing import TypeVar

from likecore._models.model import Model, require_model

_Given = TypeVar("_Given")


def explained(model: Model) -> tuple[str, ...]:
    """The parameters that get the formula: one, or one for each variable or component."""
    specification = model.specification
    names = specification.leading_parameters or tuple(specification.domains)
    has_several = specification.support.ndim or specification.has_mixture
    if len(names) == 1 or (specification.leading_parameters and has_several):
        return tuple(name for name in names if name in model.free) or names
    raise ValueError(
        f"no single parameter of {model!r} is its mean, location or scale, so say which of {', '.join(names)} has the "
        f"formula, as in fit(model, 'y', predictors={{{names[-1]!r}: '~ x'}})"
    )


def spelt_out(
    given: Mapping[str, _Given] | str | None, models: Sequence[Model], option: str
) -> Mapping[str, _Given] | None:
    """`predictors` or `links` by parameter, for all the models that share it."""
    if not isinstance(given, str):
        return given
    if not models:
        raise ValueError(f"{option} apply to models, and this sweep has only functions of your own")
    names = dict.fromkeys(name for model in models for name in explained(require_model(model)))
    for model in models:
        for name in names.keys() & set(model.free) - set(explained(model)):
            raise ValueError(f"{name} has another role in {model!r} than in the rest, so give {option} by parameter")
    return dict.fromkeys(names, given)  # type: ignore[arg-type]
