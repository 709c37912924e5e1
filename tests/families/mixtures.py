"""The entry of a mixture, from that of its components."""

from functools import lru_cache

import numpy as np

import likecore as lc
from tests.families.entry import Family
from tests.support import exact_tails as tails
from tests.support.exact import log, mp


def components(point):
    """Each weight of a mixture, with that component's own arguments."""
    for c, weight in enumerate(point["weights"]):
        yield (
            weight,
            {name: value if name == "trials" else value[c] for name, value in point.items() if name != "weights"},
        )


def hashable(value):
    return tuple(map(hashable, value)) if isinstance(value, list) else value


def mixed_density(log_density):
    @lru_cache(4096)  # a finite difference leaves most components as they were
    def density(*arguments):
        return mp.exp(log_density(*arguments))

    return lambda x, **point: log(
        mp.fsum(weight * density(*hashable([x, *own.values()])) for weight, own in components(point))
    )


def mixed_tails(log_tails):
    def mixed(x, **point):
        parts = [[weight * tails.mp.exp(tail) for tail in log_tails(x, **own)] for weight, own in components(point)]
        return tails.from_masses(*map(tails.mp.fsum, zip(*parts, strict=True)))

    return mixed


class MixedTwin:
    def __init__(self, twin, point):
        self.weights = point["weights"]
        self.parts = [twin(*own.values()) for _, own in components(point)]

    def rvs(self, size, random_state):
        drawn = np.array([part.rvs(size=size, random_state=random_state) for part in self.parts])
        return drawn[random_state.choice(len(drawn), size, p=self.weights), np.arange(size)]


def mixture_of(part):
    """All its points have as many components as the first."""
    names, size = [*part.names, "weights"], len(part.mixtures[0][-1])
    return Family(
        lambda **values: lc.Mixture([part.model()] * size).fix(**values),
        mixed_density(part.log_density),
        lambda *values: MixedTwin(part.twin, dict(zip(names, values, strict=True))),
        typical=part.mixtures,
        extreme=part.extreme_mixtures,
        log_tails=part.log_tails and mixed_tails(part.log_tails),
        has_exact_tails=lambda **point: all(part.has_exact_tails(**own) for _, own in components(point)),
        name=f"Mixture-{part.name}",
        names=names,
        known=part.known,
        simplexes=[*part.simplexes, "weights"],
    )
