"""All that decides a sweep's numbers, apart from the values in its grid."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

from likecore._base.parallel import Stop, run_in_order
from likecore._data.formulas.stacks import callers_values
from likecore._engine.drawing.sources import GROUPED_STREAM_VERSION, STREAM_VERSION
from likecore._models.covariates.regression import varying_parts
from likecore._models.identity import Description, describe, digest
from likecore._models.model import Model, constants_of
from likecore._studies.plan.design_options import DesignOptions, plain_values
from likecore._studies.plan.designs import Design, read_design
from likecore._studies.plan.drawn_designs import period_of
from likecore._studies.plan.fits import Analysis
from likecore._studies.plan.grids import GridValues, in_scenario
from likecore._studies.plan.options import ModelOrFunction, Options
from likecore._studies.plan.scenarios import Generation, Scenario, may_be_grouped
from likecore._studies.replicates.jobs import Job, plan


@dataclass(frozen=True)
class Protocol:
    """It has a `design` that all scenarios and replicates share, or a `recipe` for one that varies, or neither."""

    generation: Generation
    options: Options
    seed: int
    design: Design | None = None
    recipe: DesignOptions | None = None

    @classmethod
    def of(cls, generator: ModelOrFunction, options: Options, given: DesignOptions, seed: int, row: GridValues) -> Self:
        """`row` is the grid's first."""
        factors = given.factors(row)
        generation = Generation(generator, factors | options.factors(row), len(options.fit) > len(options.analyses))
        protocol = cls(generation, options, seed)
        reads_columns = any(each is not None for each in (given.predictors, given.data, given.offset, given.exposure))
        reads_columns |= given.censoring is not None or given.events is not None
        for each in protocol.analyses:
            reads_columns |= bool(each.predictors) or any(isinstance(v, str) for v in constants_of(each.model).values())
        with in_scenario(0):
            varies = bool(factors) or given.is_drawn or callable(given.censoring)
            varies = varies or (reads_columns and generation.returns_columns(row))
        if varies:
            return replace(protocol, recipe=given)
        return replace(protocol, design=read_design(protocol.analyses, given.at(row)))

    @property
    def generator(self) -> ModelOrFunction:
        return self.generation.generator

    @property
    def analyses(self) -> list[Analysis]:
        """All that take the design, of which a model that generates the data is the first."""
        own = [Analysis(self.generator)] if isinstance(self.generator, Model) else []
        return own + self.options.analyses

    def sizes(self, values: GridValues) -> tuple[int, int]:
        """What a scenario's n must be a multiple of, and at least."""
        if self.recipe is None:
            step, events = (1, None) if self.design is None else (self.design.rows, self.design.events)
        else:
            options = self.recipe.at(values)
            step, events = period_of(options, self.analyses), options.events
        return step, events or 1

    def scenarios(self, rows: Iterable[GridValues], first: int = 0) -> list[Scenario]:
        """Checks every one, so that no fault waits until work has been done. Messages count them from `first`."""
        scenarios = []
        for index, values in enumerate(rows, first):
            with in_scenario(index):
                if self.recipe is None:
                    scenario = self.generation.with_design(values, self.design)
                else:
                    scenario = self.generation.with_options(values, self.recipe, self.analyses)
            null_factors = {name: values[name] for name in self.options.factors(values)}
            scenarios.append(replace(scenario, null_factors=null_factors) if null_factors else scenario)
        return scenarios

    def jobs(self, scenarios: list[Scenario], first: int = 0) -> list[Job]:
        def planned(index: int, scenario: Scenario, stop: Stop) -> Job:
            with in_scenario(index):
                return plan(scenario, self.options.at(scenario.values), self.seed, stop)

        jobs: list[Job] = []
        run_in_order((partial(planned, *each) for each in enumerate(scenarios, first)), 1, jobs.append)
        return jobs

    def settings(self) -> dict[str, Description]:
        """The seed is text, since many readers of JSON would round it."""
        may_group = self.recipe is not None or may_be_grouped(self.generator, self.design)
        version = GROUPED_STREAM_VERSION if may_group else STREAM_VERSION
        values = {"stream_version": version, "seed": str(self.seed), "model": self.generator}
        settings = {name: describe(value) for name, value in values.items()} | self.options.settings()
        if self.recipe is not None:
            own = [plain_values(each.predictors) for each in self.analyses]
            return settings | {"design": digest([self.recipe.description(), describe(own)])}
        return settings if self.design is None else settings | {"design": self.design.fingerprint()}

    def formula_values(self, scenario: Scenario) -> dict[str, object]:
        """What a recipe's formulas took from the code around them. A shared design is known by its columns."""
        models = scenario.design.models.values() if self.recipe and scenario.design else ()
        terms = [part.terms for model in models for part in varying_parts(model).values() if part.terms]
        taken = {f"the formula {each.formula!r}": callers_values(each.fitted) for each in terms if each.fitted}
        return {label: values for label, values in taken.items() if values}
