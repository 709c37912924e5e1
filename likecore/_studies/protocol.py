"""All that decides a sweep's numbers, apart from its grid."""

from dataclasses import dataclass
from functools import partial

from likecore._base.parallel import Stop, run_in_order
from likecore._engine.sources import GROUPED_STREAM_VERSION, STREAM_VERSION
from likecore._models.identity import Description, describe
from likecore._studies.designs import Design
from likecore._studies.jobs import Job, plan
from likecore._studies.options import ModelOrFunction, Options
from likecore._studies.scenarios import Scenario, in_scenario, may_be_grouped


@dataclass(frozen=True)
class Protocol:
    generator: ModelOrFunction
    options: Options
    design: Design | None
    seed: int

    def jobs(self, scenarios: list[Scenario]) -> list[Job]:
        def planned(index: int, stop: Stop) -> Job:
            with in_scenario(index):
                return plan(scenarios[index], self.options, self.seed, stop)

        jobs: list[Job] = []
        run_in_order((partial(planned, index) for index in range(len(scenarios))), 1, jobs.append)
        return jobs

    def settings(self) -> dict[str, Description]:
        """The seed is text, since many readers of JSON would round it."""
        version = GROUPED_STREAM_VERSION if may_be_grouped(self.generator, self.design) else STREAM_VERSION
        values = {"stream_version": version, "seed": str(self.seed), "model": self.generator}
        settings = {name: describe(value) for name, value in (values | vars(self.options)).items()}
        return settings if self.design is None else settings | {"design": self.design.fingerprint()}
