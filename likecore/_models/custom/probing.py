"""Checks, at scattered points, the identities that a map of parameters must obey everywhere."""

from collections.abc import Sequence

import numpy as np

from _likecore.drivers import evaluate
from likecore._base.types import Doubles, Indices
from likecore._models.custom.declaration import SUM_TOLERANCE
from likecore._models.domains import Domain, scatter
from likecore._tracing.compiler import compile_tape
from likecore._tracing.graph import Graph, Node

_LOG_ODDS_SPREADS = np.repeat([3, 9], 32)  # ordinary points first, so that a message quotes one if it can


class Probe:
    def __init__(self, graph: Graph, domains: Sequence[Domain], groups: Sequence[Indices]) -> None:
        log_odds = np.random.default_rng(0).uniform(-1, 1, (len(domains), len(_LOG_ODDS_SPREADS))) * _LOG_ODDS_SPREADS
        self._graph, self._points = graph, scatter(domains, groups, 1 / (1 + np.exp(log_odds)))

    def require_sum_of_one(self, shares: Sequence[Node]) -> None:
        values = self._evaluate(shares)
        totals = values.sum(axis=0)
        wrong = totals[abs(totals - 1) > SUM_TOLERANCE * abs(values).sum(axis=0)]
        if wrong.size:
            raise ValueError(f"the probabilities must sum to 1 whatever the parameters, but can sum to {wrong[0]:.10g}")

    def require_symmetric(self, name: str, entry: Node, mirrored: Node) -> None:
        one, other = self._evaluate([entry, mirrored])
        if not np.allclose(one, other, atol=0, equal_nan=True):
            raise ValueError(f"{name} must be symmetric whatever the parameters")

    def _evaluate(self, nodes: Sequence[Node]) -> Doubles:
        tape = compile_tape(self._graph, nodes, len(nodes))
        values = evaluate.run_tape(tape, list(self._points), len(nodes), self._points.shape[1])
        return np.where(np.isfinite(values), values, np.nan)
