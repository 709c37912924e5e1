"""Frozen SciPy distributions for families that SciPy lacks. They answer with likecore's methods."""

from typing import Any

from scipy import stats


class _Adapter:
    def __init__(self, *args: Any, source: Any, **options: Any) -> None:
        self.source = source
        super().__init__(*args, **options)

    def _updated_ctor_param(self) -> dict[str, Any]:
        """SciPy copies a distribution through these when it freezes it."""
        return {**super()._updated_ctor_param(), "source": self.source}  # type: ignore[misc]

    def _cdf(self, x: Any) -> Any:
        return self.source.cdf(x)

    def _sf(self, x: Any) -> Any:
        return self.source.sf(x)

    def _logcdf(self, x: Any) -> Any:
        return self.source.logcdf(x)

    def _logsf(self, x: Any) -> Any:
        return self.source.logsf(x)

    def _ppf(self, q: Any) -> Any:
        return self.source.ppf(q)

    def _isf(self, q: Any) -> Any:
        return self.source.isf(q)

    def _stats(self) -> tuple[Any, ...]:
        return self.source.mean(), self.source.var(), None, None


class Counts(_Adapter, stats.rv_discrete):  # type: ignore[misc]
    def __new__(cls, *args: Any, **options: Any) -> "Counts":
        return object.__new__(cls)

    def _pmf(self, x: Any) -> Any:
        return self.source.pmf(x)

    def _logpmf(self, x: Any) -> Any:
        return self.source.logpmf(x)


class Reals(_Adapter, stats.rv_continuous):  # type: ignore[misc]
    def _pdf(self, x: Any, *shapes: Any) -> Any:
        return self.source.pdf(x)

    def _logpdf(self, x: Any, *shapes: Any) -> Any:
        return self.source.logpdf(x)
