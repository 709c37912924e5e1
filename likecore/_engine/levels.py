"""Reads a response of labels as the numbers that the core takes, and gives a multinomial its levels."""

from collections.abc import Mapping
from contextlib import suppress

import numpy as np

from likecore._base.types import Data, Mask, Numbers
from likecore._data.alignment import is_data_array, keep_axes
from likecore._data.censored import Censored
from likecore._data.frames import as_categorical, count_rows
from likecore._data.frequency import FrequencyTable
from likecore._data.inputs import are_names, as_doubles, as_numbers, column, column_names
from likecore._data.labels import require_distinct, require_no_blank
from likecore._data.levels import Coded, Levels, as_levels, code_labels, labels_at
from likecore._engine.arguments import Arguments
from likecore._engine.samples import Samples
from likecore._models.categorical import Categorical, levels_of, with_levels
from likecore._models.cells import labels_of_cells
from likecore._models.model import Model


def read_labels(model: Model, given: Arguments, *, in_batch: bool = False) -> tuple[Model, Arguments]:
    """Both as they are, unless the response is labels."""
    if not isinstance(model, Categorical):
        return model, given
    x, is_ordered = given.x, not model.specification.support.ndim
    name = "rows" if in_batch else given.called
    if isinstance(x, str):
        name = f"column {x!r}"
        x = column(x, given.data, name)
    if isinstance(x, Censored):
        raise ValueError(f"the values of {model!r} are levels, which cannot be censored")
    if isinstance(x, FrequencyTable) and is_ordered:
        if given.freq_weights is not None or x.open_ended:
            raise ValueError(f"a table for {model!r} can have neither freq_weights nor an open class")
        given, x = given._replace(freq_weights=x.counts), np.broadcast_to(x.values, x.counts.shape)
    samples = _by_sample(x) if in_batch else None
    parts = [x] if samples is None else list(samples.values())
    if not (is_ordered or _are_labels(model, given, parts, 1 + (in_batch and samples is None))):
        return model, given
    coded = [code_labels(each, name) for each in parts]
    ignored = _weightless(given, coded[0]) if samples is None else False
    if model.levels is None:
        model = with_levels(model, _found_levels(coded, ignored, name))
    read = [_as_observed(model, each, name, ignored, part) for each, part in zip(coded, parts, strict=True)]
    if samples is not None:
        read = [dict(zip(samples, read, strict=True)) if not isinstance(x, list | tuple) else read]
    return model, given._replace(x=read[0], taken=[given.x, *(given.taken or ())], called=name)


def with_cells_named(model: Model, samples: Samples, x: Data) -> Model:
    """A multinomial with covariates names its coefficients by the columns of counts, or else by their positions."""
    if not isinstance(model, Categorical) or model.levels is not None:
        return model
    first = x[0] if isinstance(x, list | tuple) and x and samples.x.ndim > 2 else x
    names, cells = x if are_names(x) else labels_of_cells(first), samples.event_shape[0]
    return with_levels(model, as_levels(names if len(names) == cells else range(cells)))


def without_idle_levels(model: Model, plain: Samples, used: Mask) -> tuple[Model, Samples] | None:
    """For levels that were found in the labels, if some are only in rows that do not count."""
    is_kept = np.asarray(plain.x[used].any(axis=0))
    if is_kept.all() or not used.any():
        return None
    assert isinstance(model, Categorical)
    levels = tuple(level for level, kept in zip(model.levels or (), is_kept, strict=True) if kept)
    return with_levels(model, levels), plain._replace(x=plain.x.compress(is_kept, axis=1), event_shape=(len(levels),))


def is_recoded(model: Model, truth: Model | None) -> bool:
    """Whether the core would take other numbers for `model` than it draws from `truth`."""
    own, theirs = levels_of(model), None if truth is None else levels_of(truth)
    if truth is None or own is None or theirs is None:
        return own != theirs
    return own != theirs or model.specification.support.ndim != truth.specification.support.ndim


def as_drawn_for(model: Model, truth: Model | None, samples: Samples) -> Samples:
    """A sweep's samples, as the core takes them for `model`. An ordinal `truth` draws positions, and others labels."""
    if not is_recoded(model, truth):
        return samples
    own, theirs = levels_of(model), None if truth is None else levels_of(truth)
    if samples.event_shape:  # rows of counts
        if own is None or theirs is None:
            return samples
        if set(own) != set(theirs) or not model.specification.support.ndim:
            raise ValueError(f"{model!r} cannot be fitted to the rows of counts that {truth!r} draws")
        return samples._replace(x=samples.x.take([theirs.index(level) for level in own], axis=-1))
    labels = samples.x if theirs is None else labels_at(samples.x, theirs)
    if own is None:
        return samples._replace(x=as_numbers(labels, f"a sample for {model!r}"))
    positions = code_labels(labels, "the sample").positions(own, "the sample")
    if not model.specification.support.ndim:
        return samples._replace(x=positions)
    return samples._replace(x=_indicators(positions, len(own)), event_shape=(len(own),))


def _by_sample(x: Data) -> Mapping[object, Data] | None:
    """Of a batch that is no array."""
    if hasattr(x, "ngroups"):  # a pandas groupby
        return dict(iter(x))
    if isinstance(x, list | tuple):
        return dict(enumerate(x)) if x and not isinstance(x[0], str) else None
    return x if isinstance(x, Mapping) else None


def _are_labels(model: Categorical, given: Arguments, parts: list[Data], ndim: int) -> bool:
    """For a multinomial. A vector of numbers is one row of counts, unless it has covariates or such levels."""
    if not parts or any(isinstance(each, Mapping | FrequencyTable) for each in parts):
        return False
    x, data = parts[0], given.data
    if data is not None and are_names(x) and (len(x) != count_rows(data) or set(x) <= set(column_names(data))):
        return False
    has_numeric_levels = model.levels is not None and not all(isinstance(each, str) for each in model.levels)
    is_declared = hasattr(x, "dtype") and not isinstance(x, np.ndarray) and as_categorical(x) is not None
    expects_labels = bool(given.predictors) or given.offset is not None or has_numeric_levels or is_declared
    with suppress(ValueError):
        return as_numbers(x, "x").ndim == ndim and expects_labels
    with suppress(TypeError, ValueError):  # the ordinary reading names the fault
        coded = code_labels(x, "x")
        are_words = all(isinstance(each, str) for each in coded.labels) and not all(map(_is_number, coded.labels))
        return coded.codes.ndim == ndim and (expects_labels or are_words or model.levels is not None)
    return False


def _is_number(text: str) -> bool:
    return text.strip().replace(".", "", 1).isdigit()


def _weightless(given: Arguments, coded: Coded) -> Mask | bool:
    """The rows whose label may be anything."""
    with suppress(ValueError):  # the ordinary reading names the fault
        if given.freq_weights is not None:
            weights = as_doubles(column(given.freq_weights, given.data, "freq_weights"), "freq_weights")
            return np.broadcast_to(weights == 0, coded.codes.shape)
    return False


def _found_levels(parts: list[Coded], ignored: Mask | bool, name: str) -> Levels:
    labels = parts[0].labels
    if len(parts) > 1 and any(each.labels != labels for each in parts):
        labels = code_labels([label for each in parts for label in each.labels], name).labels
    elif np.any(ignored):
        labels = [labels[code] for code in np.unique(parts[0].codes[~np.asarray(ignored)]) if code >= 0]
    if not labels:
        raise ValueError(f"{name} has no label in any row that counts")
    require_distinct(labels, name)
    require_no_blank(labels, name)
    return as_levels(labels)


def _as_observed(model: Categorical, coded: Coded, name: str, ignored: Mask | bool, source: Data) -> Data:
    """With the labels that the rows of `source` have."""
    levels = model.levels or ()
    positions = coded.positions(levels, name, ignored)
    if not model.specification.support.ndim:
        coded.require_order(levels, name)
        return source.copy(data=positions) if is_data_array(source) else keep_axes(positions, source)
    counts = _indicators(positions, len(levels))
    return source.expand_dims({"level": list(levels)}, -1).copy(data=counts) if is_data_array(source) else counts


def _indicators(positions: Numbers, count: int) -> Numbers:
    """A row of counts for each. That of a missing position is NaN."""
    table = np.vstack([np.eye(count), np.full(count, np.nan)])
    return table.take(np.fmin(positions, count).astype(np.intp, copy=False), axis=0)
