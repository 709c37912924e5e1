"""What the tests know about a family. Each file in `registry` holds one such entry."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from scipy import special

import likecore as lc
from tests.families.accuracy.regions import Region
from tests.families.conformance.nodes import over_the_support
from tests.families.fuzz.cases import RandomData


@dataclass(eq=False, repr=False)
class Family:
    """Points are tuples of the constructor's arguments, in the order of `names`. Functions take them by name.

    A built-in family needs the first four fields, `regions`, `fit_regions`, `random_data` and, if it has one
    variable, `log_tails`. Only `model` uses likecore.
    """

    model: Callable
    log_density: Callable  # of x, in exact.mp
    twin: Callable  # the same distribution in SciPy
    typical: Sequence  # interior points, whose samples have an interior maximum
    log_tails: Callable | None = None  # the logarithms of P(X <= x) and P(X > x), in exact_tails.mp
    has_exact_tails: Callable = lambda **point: True  # false where log_tails would take too long
    name: str = ""  # by default the model's; it keys the seeds
    names: Sequence = ()  # by default those that log_density takes
    known: Sequence = ()  # names that are never estimated
    irregular: Sequence = ()  # parameters estimated at a kink or an end of the support; tests of smooth fits fix them
    simplexes: Sequence = ()  # parameters whose last axis sums to 1
    location: str = ""  # the parameter that follows an offset in the data
    scales: Sequence = ()  # parameters that carry the data's unit
    rates: Sequence = ()  # those that carry its inverse
    far_unit: float = 1e250  # the largest that a fit accepts

    # Conformance
    edges: Sequence = ()  # points on an edge where the score is finite
    degenerate: Sequence = ()  # edges where it is not
    extreme: Sequence = ()  # too wide to sum over, or within rounding of an edge
    huge: Sequence = ()  # pairs of a point and the continuous law that its counts approach
    mixtures: Sequence = ()  # typical points of a mixture, each ending with its weights
    extreme_mixtures: Sequence = ()
    nodes: Callable = over_the_support  # from a twin to the nodes and weights of an integral

    # Accuracy
    regions: Sequence[Region] = ()  # in which log-densities, log tails and quantiles are measured
    fit_regions: Sequence[Region] = ()
    derived: Mapping = field(default_factory=dict)  # as regions.DERIVED, for ranges that only this family has
    width: int | None = None  # the number of variables in those regions, if there are several
    place: Callable | None = None  # the x about z standard deviations from the centre; by default from the twin
    sample: Callable | None = None  # from a generator and a size to data for a fit; by default from the twin
    nearest_in_scipy: Callable | None = None  # where SciPy's arguments round: its law, and the parameters that moved
    scipy_fit: tuple | None = None  # its distribution, what its fit must hold fixed, and the result in our parameters

    random_data: RandomData | None = None

    def __post_init__(self):
        self.name = self.name or self.model.__name__
        self.names = self.names or list(inspect.signature(self.log_density).parameters)[1:]
        self.place = self.place or self.place_by_twin
        self.sample = self.sample or self.sample_by_twin
        self.regions = [replace(region, family=self) for region in self.regions]
        self.fit_regions = [replace(region, family=self) for region in self.fit_regions]
        if given := self.random_data:
            self.random_data = replace(
                given,
                name=self.name,
                model=given.model or self.model,
                in_mpmath=given.in_mpmath or self.log_density,
                in_doubles=given.in_doubles or self.log_density_by_twin,
            )

    def __repr__(self):
        return self.name

    @property
    def has_regular_parameters(self):
        return len(self.held) < len(self.names)

    @property
    def held(self):
        return *self.known, *self.irregular

    @cached_property
    def is_discrete(self):
        return hasattr(self.example().distribution, "logpmf")

    def example(self):
        return Case(self, self.typical[0])

    def twin_at(self, point):
        return self.twin(*(point[name] for name in self.names))

    def place_by_twin(self, z, **point):
        twin, mass = self.twin_at(point), max(special.ndtr(-abs(z)), 1e-300)
        return twin.isf(mass) if z > 0 else twin.ppf(mass)

    def sample_by_twin(self, rng, size, **point):
        return self.twin_at(point).rvs(size=size, random_state=rng)

    def log_density_by_twin(self, x, **point):
        return log_density_of(self.twin_at(point), x)


def log_density_of(distribution, x):
    return (getattr(distribution, "logpmf", None) or distribution.logpdf)(x)


class Case:
    """A family at one point."""

    def __init__(self, family, values):
        self.family = family
        self.point = dict(zip(family.names, values, strict=True))
        self.estimable = [name for name in self.point if name not in family.known]
        self.parameters = [name for name in self.point if name not in family.held]
        self.distribution = family.model(**self.point)

    def twin(self):
        return self.family.twin_at(self.point)

    def model(self, *fixed):
        return self.family.model(**{name: self.point[name] for name in (*self.family.held, *fixed)})

    def sample(self, size=150):
        return self.family.sample_by_twin(np.random.default_rng(7), size, **self.point)

    def log_density(self, x):
        return log_density_of(self.distribution, x)

    def expected_information(self):
        """Of one observation, whose value does not matter."""
        likelihood = lc.Likelihood(self.model(), [self.distribution.ppf(0.5)])
        return likelihood.expected_information(**{name: self.point[name] for name in self.parameters})

    def __repr__(self):
        return repr(self.distribution).replace(" ", "")
