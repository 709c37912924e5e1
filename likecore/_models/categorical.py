"""What the models of a response with levels share, and what a regression asks of them."""

from collections.abc import Mapping
from typing import TypeVar, cast

from likecore._base.types import Data, Doubles
from likecore._data.levels import Levels
from likecore._models.distribution import Distribution
from likecore._models.model import Model, values_of
from likecore._models.specification import Role

_Model = TypeVar("_Model", bound=Model)


class Categorical(Distribution):
    """Its observations may be given as labels. The core sees a level's position, or a count for each level."""

    @property
    def levels(self) -> Levels | None:
        """The labels, in order. None for a multinomial that was given none."""
        return self.specification.support.labels or None

    def _with_levels(self, levels: Levels) -> "Categorical":
        raise NotImplementedError

    def _open_names(self) -> tuple[str, ...]:
        """Those that may be given predictors or an offset."""
        return self.free

    def _row_family(self, links: Mapping[str, str]) -> Distribution:
        """The same family with the user's `links`, in parameters that can be given coefficients."""
        return self

    def _spread(self, designs: Mapping[str, Data]) -> dict[str, Data]:
        """By the parameters of the family of a regression's rows."""
        return dict(designs)

    def _inner_link(self) -> str:
        return "logit"

    def _as_shown(self) -> Distribution:
        """In the parameters that users give."""
        return self

    def _by_position(self) -> Distribution:
        """The distribution of what the core sees."""
        return self

    def _probabilities(self) -> Doubles:
        """With the levels on the last axis."""
        raise NotImplementedError


def levels_of(model: Model) -> Levels | None:
    """Of a model or a regression whose response has levels."""
    return (model.specification.support.labels or None) if model.specification.has_levels else None


def with_levels(model: Categorical, levels: Levels) -> Categorical:
    return model._with_levels(levels)


def open_names(model: Model) -> tuple[str, ...]:
    """The parameters that may be given predictors or an offset."""
    return model._open_names() if isinstance(model, Categorical) else model.free


def row_family(model: Categorical, links: Mapping[str, str]) -> Distribution:
    return model._row_family(links)


def inner_link(family: Model) -> str | None:
    """The link that a model of levels has in its kernel."""
    return family._inner_link() if isinstance(family, Categorical) else None


def spread_designs(family: Model, designs: Mapping[str, Data]) -> dict[str, Data]:
    return family._spread(designs) if isinstance(family, Categorical) else dict(designs)


def as_shown(model: _Model) -> _Model:
    return cast(_Model, model._as_shown()) if isinstance(model, Categorical) else model


def by_position(model: _Model) -> _Model:
    return cast(_Model, model._by_position()) if isinstance(model, Categorical) else model


def probabilities_of(model: Model) -> Doubles:
    return cast(Categorical, model)._probabilities()


def cuts_of(family: Model) -> str | None:
    """The name of the parameter that stands in for the intercept of the location."""
    return next((each.name for each in family.specification.parameters if each.role is Role.CUTS), None)


def has_free_cuts(family: Model) -> bool:
    return (name := cuts_of(family)) is not None and values_of(family)[name] is None
