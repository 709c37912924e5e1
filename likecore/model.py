"""What every model shares: named values, some given and some left to estimate."""

from collections.abc import Mapping
from typing import Any, ClassVar, Self

import numpy as np

from likecore import display
from likecore.domains import Domain
from likecore.frozen import Frozen, FrozenDict, read_only
from likecore.inputs import Ragged, are_counts, as_rows, require_all, suggestion


class Model(Frozen):
    """A family of distributions. A parameter that you give is fixed; one that you leave out is estimated.

    With every parameter given, a model is a distribution, and can be evaluated and sampled.
    Parameters are attributes, and are None while free.

    Examples
    --------
    >>> model = lc.Normal(sigma=1)
    >>> model.free, model.sigma
    (('mu',), 1.0)
    """

    _parameters: ClassVar[Mapping[str, Domain]]
    _constants: ClassVar[tuple[str, ...]] = ()
    _values: FrozenDict[Any]

    def __init__(self, **values: object) -> None:
        checked = {name: None if value is None else self._check(name, value) for name, value in values.items()}
        self.__dict__.update(checked, _values=FrozenDict(checked))

    @property
    def free(self) -> tuple[str, ...]:
        """The names of the parameters that a fit estimates."""
        return tuple([name for name in self._parameters if self._values[name] is None])

    def fix(self, **values: object) -> Self:
        """Copy the model with other values. None frees a parameter.

        Examples
        --------
        >>> lc.Normal(sigma=1).fix(mu=3)
        Normal(mu=3.0, sigma=1.0)
        """
        for name in values:
            self._require_name(name, self._values)
        return type(self)(**{**self._values, **values})

    def _check(self, name: str, value: Any) -> Any:
        return check_trials(value) if name in self._constants else self._parameters[name].check(value, name)

    def _require_name(self, name: object, names: Any, kind: str = "parameter") -> None:
        if name not in names:
            raise ValueError(f"{self!r} has no {kind} {name!r}; {suggestion(name, names)}")

    def _require_values(self, names: Any) -> None:
        absent = [name for name in names if self._values[name] is None]
        if absent:
            raise ValueError(f"{self!r} needs a value for {' and '.join(absent)}")
        for name in names:
            if isinstance(self._values[name], str | Ragged):
                raise ValueError(f"{name} must be a number or an array here, not {display.brief(self._values[name])}")

    def _key(self) -> tuple[object, ...]:
        return type(self), *map(_hashable, self._values.values())

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Model) and self._key() == other._key()

    def __hash__(self) -> int:
        return hash(self._key())

    def __repr__(self) -> str:
        given = (f"{name}={display.brief(value)}" for name, value in self._values.items() if value is not None)
        return f"{type(self).__name__}({', '.join(given)})"


def check_trials(trials: Any) -> Any:
    """A column name, an int, or float rows. Rows may have gaps, which a fit's `nan_policy` decides on."""
    if isinstance(trials, str | Ragged):
        return trials
    rows = as_rows(trials, "trials")
    values = rows.values if isinstance(rows, Ragged) else rows
    valid = are_counts(values) | (np.isnan(values) & (values.ndim > 0))
    require_all(valid, values, "trials", "a whole number from 0 to 2**53")
    if values.ndim == 0:
        return int(values)
    copied = read_only(values.astype(np.float64))
    return Ragged(copied, rows.offsets) if isinstance(rows, Ragged) else copied


def _hashable(value: object) -> object:
    if isinstance(value, Ragged):
        return value.values.tobytes(), value.offsets.tobytes()
    return (value.shape, value.tobytes()) if isinstance(value, np.ndarray) else value
