"""Describes a study's settings in plain JSON, the same way in every process."""

import hashlib
import json
import math
import numbers
from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import TypeAlias

import numpy as np

from likecore._models.model import Model, key_of

Description: TypeAlias = "str | float | list[Description] | dict[str, Description] | None"


@dataclass(frozen=True)
class Undescribed:
    """A part of a model's key that tells it from others in this process, but would be different in the next."""

    value: Hashable


def describe(value: object) -> Description:
    """Equal numbers are described alike. A function is known by its name alone."""
    if value is None or isinstance(value, str | bool):
        return value
    if isinstance(value, numbers.Real):
        number = float(value)
        if not math.isfinite(number):
            return str(number)
        return int(number) if number.is_integer() else number
    if isinstance(value, bytes):
        return value.hex() if len(value) <= 16 else hashlib.blake2b(value, digest_size=16).hexdigest()
    if isinstance(value, Model):
        return describe(key_of(value))
    if isinstance(value, Mapping):
        return {str(name): describe(each) for name, each in value.items()}
    if isinstance(value, partial):
        return describe(value.func)
    if callable(value):
        return str(getattr(value, "__name__", type(value).__name__))
    if isinstance(value, np.ndarray | np.generic):
        return describe(value.tolist())
    if isinstance(value, list | tuple | range):
        return [describe(each) for each in value if not isinstance(each, Undescribed)]
    raise TypeError(f"a sweep can identify numbers, strings, models, functions and lists of them, but not {value!r}")


def digest(description: object) -> str:
    return hashlib.blake2b(json.dumps(description, sort_keys=True).encode(), digest_size=8).hexdigest()
