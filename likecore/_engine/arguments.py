"""The data arguments of a fit, and the check that their pandas labels agree with pairing them by position."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

from likecore._base.types import Data, Frame
from likecore._data.alignment import are_bare, axes_of, flattened, require_aligned, require_one_order, row_indexes
from likecore._data.censored import Censored
from likecore._data.frequency import FrequencyTable
from likecore._models.model import Model, constants_of

if TYPE_CHECKING:
    import pandas as pd


class Arguments(NamedTuple):
    """As the user gave them."""

    x: Data
    data: Frame
    freq_weights: Data
    predictors: Data  # with `links`, by parameter once `with_response` has seen them
    offset: Data
    exposure: Data
    nan_policy: str
    by: Data = None
    links: Data = None
    taken: Sequence[Data] | None = None  # the columns that x was made from
    called: str = "x"  # in errors, unless it is a column's name


def pair_rows(model: Model, given: Arguments) -> "dict[str, pd.Index]":
    """For one sample, or a long frame. Gives the labels of its rows."""
    if are_bare(given) and not model.specification.constant_names:  # the rest would slow a small fit by a quarter
        return {}
    columns = {given.called: _labelled(given.x), **_shaped_like_x(model, given), "by": given.by}
    indexes = row_indexes({**columns, "data": given.data, "predictors": given.predictors})
    require_one_order(indexes)
    return indexes


def pair_samples(model: Model, given: Arguments) -> "dict[str, pd.Index]":
    """For a batch, whose design has a row for each column of the samples. Gives the labels of those."""
    x, weights = given.x, given.freq_weights
    if model.specification.support.ndim and axes_of(x):  # its columns are the cells of one observation
        return pair_rows(model, given)
    columns = {"rows": _labelled(x), **_shaped_like_x(model, given)}
    columns |= flattened({"offset": given.offset})
    require_aligned(columns)
    indexes = {name: axes[-1] for name, each in columns.items() if (axes := axes_of(each))}
    indexes |= row_indexes({"data": given.data, "predictors": given.predictors})
    require_one_order(indexes)
    if indexes or weights is not None:
        x = dict(iter(x)) if hasattr(x, "ngroups") else x  # a pandas groupby
        own_weights = _by_key(weights, x)
        for key, sample in _by_key(x, x).items():
            own = row_indexes({f"rows[{key!r}]": _labelled(sample), f"freq_weights[{key!r}]": own_weights.get(key)})
            require_one_order(indexes | own if own else {})
    return indexes


def _shaped_like_x(model: Model, given: Arguments) -> dict[str, Data]:
    return {
        "freq_weights": given.freq_weights,
        "offset": given.offset,
        "exposure": given.exposure,
        **constants_of(model),
    }


def _labelled(x: Data) -> Data:
    """Our own containers keep their labels with one of their arrays."""
    if isinstance(x, Censored):
        return x.lower if axes_of(x.lower) else x.upper
    return x.counts if isinstance(x, FrequencyTable) else x


def _by_key(parts: Data, samples: Data) -> Mapping[object, Data]:
    """Of a list or a mapping with an entry for each of the samples."""
    if isinstance(parts, list | tuple):
        return dict(zip(samples if isinstance(samples, Mapping) else range(len(parts)), parts, strict=False))
    return parts if isinstance(parts, Mapping) else {}
