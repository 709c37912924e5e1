"""Calls a user's function on traced values."""

import numbers
import traceback
from collections.abc import Callable
from typing import TypeVar

import numpy as np

from likecore._tracing.graph import Graph, Node
from likecore._tracing.traced import unsupported

_Result = TypeVar("_Result")

_LIBRARIES = ("likecore", "numpy", "scipy")


def trace(function: Callable[..., _Result], /, *args: object, **kwargs: object) -> _Result:
    """Names the line where code that knows nothing of traced values fails on one."""
    try:
        return function(*args, **kwargs)
    except (TypeError, AttributeError, ValueError) as error:
        frames = list(traceback.walk_tb(error.__traceback__))[1:]
        packages = [frame.f_globals.get("__name__", "").partition(".")[0] for frame, _ in frames]
        users = [index for index, package in enumerate(packages) if package not in _LIBRARIES]
        if not users or (isinstance(error, ValueError) and "scipy" not in packages[users[-1] :]):
            raise
        caller, *called = traceback.StackSummary.extract(iter(frames[users[-1] :]))
        # What fails deep inside SciPy is nothing that its caller could rewrite.
        reason = unsupported(f"SciPy's {called[0].name}") if "scipy" in packages[users[-1] :] else error
        place = f"`{caller.line}`" if caller.line else caller.name
        raise TypeError(f"{reason} (tracing {place})") from error


def as_node(graph: Graph, value: object, what: str) -> Node:
    if isinstance(value, np.ndarray) and value.size == 1:
        value = value.item()
    if isinstance(value, Node | numbers.Real):
        return graph.node(value if isinstance(value, Node) else float(value))
    if isinstance(value, np.ndarray):
        raise TypeError(f"{what} must be one number, not an array; declare per-observation constants with known=")
    raise TypeError(f"{what} must be one number, not {type(value).__name__}")
