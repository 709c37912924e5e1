"""Calls a user's function on traced values."""

import numbers
import traceback
from collections.abc import Callable
from typing import Any

import numpy as np

from likecore.tracing.graph import Graph, Node
from likecore.tracing.traced import Traced


def trace(function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    """Names the line where code that knows nothing of traced values fails on one."""
    try:
        return function(*args, **kwargs)
    except (TypeError, AttributeError) as error:
        frames = traceback.extract_tb(error.__traceback__)
        if len(frames) < 2:
            raise
        place = f"`{frames[1].line}`" if frames[1].line else frames[1].name
        called = f", which calls {frames[2].name}" if len(frames) > 2 and "likecore" not in frames[2].filename else ""
        raise TypeError(f"{error} (tracing {place}{called})") from error


def as_node(graph: Graph, value: Any, what: str) -> Node:
    if isinstance(value, np.ndarray) and value.size == 1:
        value = value.item()
    if isinstance(value, Traced | numbers.Real):
        return graph.node(value)
    if isinstance(value, np.ndarray):
        raise TypeError(f"{what} must be one number, not an array; declare per-observation constants with known=")
    raise TypeError(f"{what} must be one number, not {type(value).__name__}")
