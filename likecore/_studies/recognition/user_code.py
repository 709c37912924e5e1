"""The user's functions in a stored study, and their fingerprints."""

from collections.abc import Iterable, Mapping

from likecore._models.identity import describe
from likecore._studies.plan.design_options import DesignOptions
from likecore._studies.plan.fits import Analysis
from likecore._studies.plan.grids import GridValues
from likecore._studies.plan.options import ModelOrFunction, Options
from likecore._studies.recognition.fingerprints import fingerprint, holds_code


class UserCode:
    """Make it before any of the functions is called, since a call may change what they hold.

    They go by labels, which serve for messages and for the manifest. The `shared` ones are those of every scenario.
    """

    def __init__(self, generator: ModelOrFunction, options: Options, design: DesignOptions, rows: list[GridValues]):
        labelled: dict[str, object] = {"the generator": generator}
        for name, each in options.fit.items():
            labelled[f"the fit {name!r}"] = each.model if isinstance(each, Analysis) else each
        labelled |= {f"the estimand {name!r}": each for name, each in options.estimands.items()}
        self.shared = {label: each for label, each in (labelled | design.functions()).items() if holds_code(each)}
        self.functions = self.shared | grid_functions(rows)
        self.fingerprints = self.now()

    def add(self, shared: Mapping[str, object]) -> None:
        for label in [each for each in shared if each not in self.shared]:
            self.shared[label] = self.functions[label] = shared[label]
            self.fingerprints[label] = fingerprint(shared[label])

    def now(self) -> dict[str, str | None]:
        return {label: fingerprint(each) for label, each in self.functions.items()}


def grid_functions(rows: Iterable[GridValues]) -> dict[str, object]:
    firsts: dict[str, tuple[int, object]] = {}
    for index, row in enumerate(rows):
        for name, value in row.items():
            if holds_code(value):
                first, other = firsts.setdefault(f"the grid's {name} {describe(value)!r}", (index, value))
                if value != other and (fingerprint(value) or index) != fingerprint(other):
                    raise ValueError(
                        f"a store cannot tell scenarios {first} and {index} apart, since it lists a function by its "
                        "name; give the functions in the grid different names"
                    )
    return {label: value for label, (_, value) in firsts.items()}
