"""Multinomial models whose cells are functions of parameters."""

from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from likecore._data.inputs import suggestion
from likecore._models.custom.declaration import Declared, Definition, Function, Start, check_start, read_declared
from likecore._models.custom.mappings import define_mapped
from likecore._models.custom.reparameterized import Reparameterized
from likecore._models.families.multinomial import Multinomial


def categorical(*, params: Declared, start: Start = None) -> Callable[[Function], Definition]:
    """Turn a function from parameters to cell probabilities into a family of multinomial models.

    The function is traced, as for `family`. It returns a sequence, or a dict whose keys label the cells.
    Data are rows of counts; a dict, or a pandas object with those labels, is matched by label.

    Parameters
    ----------
    params : mapping
        As for `family`.
    start : mapping or callable, optional
        As for `family`.

    Returns
    -------
    decorator
        The decorated name makes models. They also take ``trials``, as `Multinomial` does.

    Examples
    --------
    >>> @lc.categorical(params={"a": lc.UNIT})
    ... def genotypes(a):
    ...     return {"AA": a * a, "Aa": 2 * a * (1 - a), "aa": (1 - a) ** 2}
    >>> round(lc.fit(genotypes(), {"aa": 30, "Aa": 50, "AA": 20}).params["a"], 6)
    0.45
    """

    start = check_start(start, read_declared(params)[0])

    def define(function: Function) -> Definition:
        labels: list[Any] = []

        def cells(**values: Any) -> Any:
            result = function(**values)
            if isinstance(result, Mapping):
                labels[:] = result
                result = list(result.values())
            if np.array(result, dtype=object).ndim != 1:
                raise ValueError("the function must return the probability of each cell, as a flat sequence or a dict")
            return result

        plain = define_mapped(Multinomial(), params, {"p": cells})
        return replace(
            plain,
            name=getattr(function, "__name__", "categorical"),
            kind=Labelled if labels else Reparameterized,
            identity=plain.identity + repr(labels).encode(),
            start=start,
            extras=plain.extras._replace(labels=tuple(labels)),
        )

    return define


class Labelled(Reparameterized):
    """Its cells have names, by which data are matched."""

    def _as_row(self, x: Any) -> Any:
        labels = self._extras.labels
        if isinstance(x, list | tuple) and x and all(isinstance(row, Mapping) for row in x):
            return np.stack([self._as_row(row) for row in x])
        given = _labels_of(x)
        if given is None:
            return x
        has_default_index = not isinstance(x, Mapping) and given == list(range(len(given)))
        if has_default_index and set(given) != set(labels):
            return x
        for label in given:
            if label not in labels:
                raise ValueError(f"{self._name} has no cell {label!r}; {suggestion(label, labels)}")
        absent = [label for label in labels if label not in given]
        if absent and not isinstance(x, Counter):
            raise ValueError(f"the data have no count for {', '.join(map(repr, absent))}; give 0 for an empty cell")
        return np.stack([np.asarray(x[label]) for label in labels], axis=-1)


def _labels_of(x: Any) -> list[Any] | None:
    """Of an Arrow table, a data frame, or a dict or series."""
    for attribute in ("column_names", "columns"):
        if hasattr(type(x), attribute):
            return list(getattr(x, attribute))
    return list(x.keys()) if hasattr(x, "keys") else None
