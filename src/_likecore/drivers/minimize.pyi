from collections.abc import Callable
from typing import Any

from _likecore.base.arrays import Doubles

def minimize(
    method: str,
    callables: tuple[Any, Any, Any],
    args: tuple[Any, ...],
    start: Doubles,
    low: Doubles | None,
    high: Doubles | None,
    first_step: float,
    tolerance: float,
    most_iterations: int,
    callback: Callable[[Any, float], object] | None,
    trace: bool,
    hessian: bool,
    least_change: float,
) -> dict[str, Any]: ...
