"""The options that say how a sweep's samples are laid out and observed, as the user gave them."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from likecore._base.checks import require_whole, suggestion
from likecore._base.types import Array, Data, Frame
from likecore._data.formulas.groupings import split_grouping
from likecore._data.frames import as_series
from likecore._data.inputs import column_names, frame_columns
from likecore._models.covariates.building import by_parameter
from likecore._models.covariates.links import Links
from likecore._models.identity import Description, describe
from likecore._models.model import Maker, Model, require_model
from likecore._studies.plan.grids import GridValues, names_taken, with_values

_COUNTS = "events", "cluster_size"
_MAY_VARY = "exposure", "censoring", *_COUNTS


@dataclass(frozen=True)
class DesignOptions:
    predictors: Mapping[str, Data] | None = None
    links: Links = None
    data: Frame = None
    offset: Data = None
    exposure: Data = None
    censoring: Data = None
    events: Data = None
    cluster_size: Data = None
    per_cluster: Sequence[str] = ()
    from_grid: frozenset[str] = frozenset()  # the names that `at` has looked up

    def __post_init__(self) -> None:
        for each in (self.exposure, self.censoring, *self._columns().values()):
            if isinstance(each, type | Maker):
                require_model(each)
            if hasattr(each, "rvs") and not isinstance(each, Model):
                raise TypeError(
                    f"a sweep draws only likecore's distributions, such as lc.Normal(0, 1), not {type(each).__name__}; "
                    "for any other, give data= a function"
                )
        if isinstance(self.per_cluster, str):
            object.__setattr__(self, "per_cluster", (self.per_cluster,))
        if self.per_cluster and self.cluster_size is None:
            raise ValueError("per_cluster names the columns that a cluster's rows share, so it needs cluster_size=")

    @property
    def is_drawn(self) -> bool:
        """Whether each replicate has covariates, an exposure or clusters of its own."""
        has_distribution = any(isinstance(each, Model) for each in (self.exposure, *self._columns().values()))
        has_clusters = self.cluster_size is not None or bool(grouping_names(self.predictors))
        return has_distribution or callable(self.data) or has_clusters

    def factors(self, names: Collection[str]) -> set[str]:
        """Those of the grid's `names` that it reads."""
        read = set(self._named(names).values())
        for function, skipped in ((self.data, 2), (self.censoring, 0)):
            read.update(names_taken(function, skipped, names) if callable(function) else ())
        return read

    def at(self, values: GridValues) -> Self:
        """For one scenario. A function in `data` then takes only a generator and a number of replicates."""
        named = self._named(values)
        own = {option: values[name] for option, name in named.items()}
        if callable(self.censoring):
            own["censoring"] = with_values(self.censoring, 0, values, "the function in censoring=")()
        if callable(self.data):
            own["data"] = with_values(self.data, 2, values, "the function in data=")
        for option in _COUNTS:
            if (count := own.get(option, getattr(self, option))) is not None:
                own[option] = require_whole(count, option, 1)
        return replace(self, **own, from_grid=frozenset(named.values()))

    def functions(self) -> dict[str, object]:
        """What may hold a user's code, by a label for messages."""
        columns = {f"the column {name!r}": each for name, each in self._columns().items()}
        return {"the design": self.data, "the exposure": self.exposure, "the censoring": self.censoring} | columns

    def description(self) -> Description:
        options = {name: each for name, each in vars(self).items() if name != "from_grid"}
        return describe({name: plain_values(each) for name, each in options.items() if each is not None})

    def _columns(self) -> Mapping[str, Data]:
        return self.data if isinstance(self.data, Mapping) else {}

    def _named(self, names: Collection[str]) -> dict[str, str]:
        """The options that name a column of the grid. A column of `data` comes first."""
        columns = [] if self.data is None or callable(self.data) else column_names(self.data)
        texts = {option: each for option in _MAY_VARY if isinstance(each := getattr(self, option), str)}
        for option, name in texts.items():
            if option in _COUNTS and name not in names:
                raise ValueError(f"{option} is {name!r}, which is no column of the grid; {suggestion(name, names)}")
        return {k: name for k, name in texts.items() if name in names and (k in _COUNTS or name not in columns)}


def grouping_names(predictors: Mapping[str, Data] | None) -> list[str]:
    """The columns that random intercepts name."""
    formulas = [each for each in by_parameter(predictors).values() if isinstance(each, str)]
    return [name for formula in formulas for name in split_grouping(formula)[1] or ()]


def plain_values(value: Data) -> object:
    """In a form that `describe` takes, whichever library holds them."""
    if isinstance(value, Mapping) or frame_columns(value) is not None or _is_structured(value):
        return {str(name): plain_values(value[name]) for name in column_names(value)}
    if isinstance(value, Model | str) or callable(value) or np.ndim(value) == 0:
        return value
    if np.ndim(value) > 1:
        return _plain_array(np.asarray(value))
    column = as_series(value, "a column")
    values = _plain_array(np.asarray(column))
    # Numbers that are categories make other terms, and the order of the levels chooses the reference.
    return [values, _plain_array(np.asarray(column.cat.categories))] if column.dtype.name == "category" else values


def _plain_array(values: Array) -> Array:
    return values.astype(np.float64 if values.dtype.kind in "biuf" else str)


def _is_structured(value: Data) -> bool:
    return isinstance(value, np.ndarray) and value.dtype.names is not None
