"""Frozen SciPy distributions for families that SciPy lacks. They answer with likecore's methods."""

from typing import Any

from scipy import stats

from likecore._base.types import Value

_SHARED = "cdf", "sf", "logcdf", "logsf", "ppf", "isf"


class _Adapter:
    """SciPy computes each public method through a private one of the same name, which here is the source's."""

    densities: tuple[str, str]

    def __init__(self, *args: object, source: Any, **options: object) -> None:
        self.source = source  # a Univariate, whose module imports this one
        for name in (*self.densities, *_SHARED):
            setattr(self, f"_{name}", getattr(source, name))
        super().__init__(*args, **options)

    def _updated_ctor_param(self) -> dict[str, object]:
        """SciPy copies a distribution through these when it freezes it."""
        return {**super()._updated_ctor_param(), "source": self.source}  # type: ignore[misc]

    def _stats(self) -> tuple[Value, Value, None, None]:
        return self.source.mean(), self.source.var(), None, None


class Counts(_Adapter, stats.rv_discrete):  # type: ignore[misc]
    densities = "pmf", "logpmf"

    def __new__(cls, *args: object, **options: object) -> "Counts":
        return object.__new__(cls)


class Reals(_Adapter, stats.rv_continuous):  # type: ignore[misc]
    densities = "pdf", "logpdf"
