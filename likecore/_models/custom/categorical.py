"""Multinomial models whose cells are functions of parameters."""

from collections.abc import Callable, Mapping
from dataclasses import replace

import numpy as np

from likecore._base.types import Data, Label, UserFunction, Value
from likecore._models.custom.declaration import Definition, check_start, read_declared
from likecore._models.custom.mappings import define_mapped
from likecore._models.custom.reparameterized import Labelled, Reparameterized
from likecore._models.families.multinomial import Multinomial
from likecore._models.model import Declared
from likecore._models.specification import Identity, Start


def categorical(*, params: Declared, start: Start = None) -> Callable[[UserFunction], Definition]:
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

    def define(function: UserFunction) -> Definition:
        labels: list[Label] = []

        def cells(**values: Value) -> Data:
            result = function(**values)
            if isinstance(result, Mapping):
                labels[:] = result
                result = list(result.values())
            if np.array(result, dtype=object).ndim != 1:
                raise ValueError("the function must return the probability of each cell, as a flat sequence or a dict")
            return result

        plain = define_mapped(Multinomial(), params, None, {"p": cells})
        assert plain.specification.identity is not None
        digest, distinction = plain.specification.identity
        specification = replace(
            plain.specification,
            name=getattr(function, "__name__", "categorical"),
            support=plain.specification.support._replace(labels=tuple(labels)),
            start=start,
            identity=Identity(digest + repr(labels).encode(), distinction),
        )
        return replace(plain, specification=specification, kind=Labelled if labels else Reparameterized)

    return define
