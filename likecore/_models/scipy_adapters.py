"""Frozen SciPy distributions for families that SciPy lacks. They answer with likecore's methods."""

from typing import Any

from scipy import stats

from likecore._base.types import Doubles, Value


class _Adapter:
    def __init__(self, *args: object, source: Any, **options: object) -> None:
        self.source = source  # a Univariate, whose module imports this one
        super().__init__(*args, **options)

    def _updated_ctor_param(self) -> dict[str, object]:
        """SciPy copies a distribution through these when it freezes it."""
        return {**super()._updated_ctor_param(), "source": self.source}  # type: ignore[misc]

    def _cdf(self, x: Doubles) -> Value:
        return self.source.cdf(x)

    def _sf(self, x: Doubles) -> Value:
        return self.source.sf(x)

    def _logcdf(self, x: Doubles) -> Value:
        return self.source.logcdf(x)

    def _logsf(self, x: Doubles) -> Value:
        return self.source.logsf(x)

    def _ppf(self, q: Doubles) -> Value:
        return self.source.ppf(q)

    def _isf(self, q: Doubles) -> Value:
        return self.source.isf(q)

    def _stats(self) -> tuple[Value, Value, None, None]:
        return self.source.mean(), self.source.var(), None, None


class Counts(_Adapter, stats.rv_discrete):  # type: ignore[misc]
    def __new__(cls, *args: object, **options: object) -> "Counts":
        return object.__new__(cls)

    def _pmf(self, x: Doubles) -> Value:
        return self.source.pmf(x)

    def _logpmf(self, x: Doubles) -> Value:
        return self.source.logpmf(x)


class Reals(_Adapter, stats.rv_continuous):  # type: ignore[misc]
    def _pdf(self, x: Value, *shapes: object) -> Any:
        return self.source.pdf(x)

    def _logpdf(self, x: Value, *shapes: object) -> Any:
        return self.source.logpdf(x)
