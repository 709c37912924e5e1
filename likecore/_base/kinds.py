"""Sorts the samples of a batch into kinds, so that what is slow to decide is decided once for each."""

from collections.abc import Iterable

import numpy as np

from likecore._base.types import Array, Indices


def kinds_of(positions: Indices, traits: Iterable[Array]) -> list[Indices]:
    """Splits these samples by their traits, in order within each kind. A trait has a first axis over all samples."""
    if not positions.size:
        return []
    columns = [column for trait in traits for column in trait[positions].reshape(len(positions), -1).T]
    telling = [column for column in columns if (column != column[0]).any()]
    if not telling:
        return [positions]
    order = np.lexsort(telling)
    changes = np.any([column[order[1:]] != column[order[:-1]] for column in telling], axis=0)
    return np.split(positions[order], np.flatnonzero(changes) + 1)
