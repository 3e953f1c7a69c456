"""Priors as plain data: a PyMC family's name and its parameters."""

import functools
import math
from collections.abc import Callable
from typing import Any, Self

from pydantic import model_serializer, model_validator

from workbench.errors import WorkbenchError, suggest
from workbench.section import Section

# PyMC's parameter names, and the same distribution in SciPy's terms.
FAMILIES: dict[str, tuple[tuple[str, ...], Callable[..., tuple[Any, ...]]]] = {
    "Normal": (("mu", "sigma"), lambda mu, sigma: ("norm", mu, sigma)),
    "HalfNormal": (("sigma",), lambda sigma: ("halfnorm", 0, sigma)),
    "LogNormal": (("mu", "sigma"), lambda mu, sigma: ("lognorm", sigma, 0, math.exp(mu))),
    "Uniform": (("lower", "upper"), lambda lower, upper: ("uniform", lower, upper - lower)),
    "Beta": (("alpha", "beta"), lambda alpha, beta: ("beta", alpha, beta)),
    "Gamma": (("alpha", "beta"), lambda alpha, beta: ("gamma", alpha, 0, 1 / beta)),
    "Exponential": (("lam",), lambda lam: ("expon", 0, 1 / lam)),
    "StudentT": (("nu", "mu", "sigma"), lambda nu, mu, sigma: ("t", nu, mu, sigma)),
    "TruncatedNormal": (
        ("mu", "sigma", "lower", "upper"),
        lambda mu, sigma, lower, upper: ("truncnorm", (lower - mu) / sigma, (upper - mu) / sigma, mu, sigma),
    ),
}
_POSITIVE = {"sigma", "alpha", "beta", "lam", "nu"}
_FAR = 40  # Standard deviations that stand in for an open end, since JSON has no infinity.


class Prior(Section):
    """Written as `{family: Normal, mu: 0, sigma: 1}`."""

    family: str
    parameters: dict[str, float]

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.family not in FAMILIES:
            raise ValueError(f"there is no prior family {self.family!r}. {suggest(self.family, FAMILIES)}")
        wanted, given = FAMILIES[self.family][0], self.parameters
        if set(given) != set(wanted):
            raise ValueError(f"{self.family} takes {' and '.join(wanted)}; got {', '.join(given) or 'nothing'}.")
        if any(given[name] <= 0 for name in _POSITIVE & set(given)):
            raise ValueError(f"{' and '.join(sorted(_POSITIVE & set(given)))} must be above 0.")
        if given.get("lower", 0) >= given.get("upper", math.inf):
            raise ValueError("lower must be below upper.")
        return self

    @model_serializer
    def _flat(self) -> dict[str, Any]:
        return {"family": self.family, **self.parameters}

    def __str__(self) -> str:
        return f"{self.family}({', '.join(f'{name}={value:g}' for name, value in self.parameters.items())})"

    def times(self, factor: float) -> "Prior":
        """The prior of the same quantity in other units."""
        given = self.parameters
        if self.family == "LogNormal":
            changed = {"mu": given["mu"] + math.log(factor)}
        elif self.family in ("Gamma", "Exponential"):
            changed = {name: value / factor for name, value in given.items() if name in ("beta", "lam")}
        elif self.family == "Beta":
            raise WorkbenchError(
                f"{self} runs from 0 to 1, and cannot be converted to another unit of time. Use a LogNormal or a Gamma."
            )
        else:
            changed = {name: value * factor for name, value in given.items() if name != "nu"}
        return Prior(family=self.family, parameters=given | changed)

    def scipy(self) -> Any:
        return _frozen(*FAMILIES[self.family][1](**self.parameters))


@functools.lru_cache(maxsize=256)
def _frozen(name: str, *arguments: float) -> Any:
    from scipy import stats

    return getattr(stats, name)(*arguments)


def as_prior(given: Any) -> Any:
    """Accept the flat YAML form, or a PyMC distribution such as `pm.Normal.dist(0, 1)`."""
    if getattr(given, "owner", None) is not None:
        given = _from_pymc(given)
    if isinstance(given, dict):
        parameters = {name: value for name, value in given.items() if name != "family"}
        return {"family": given.get("family"), "parameters": parameters}
    if not isinstance(given, Prior):
        raise ValueError("a prior is a PyMC distribution, or settings such as {family: Normal, mu: 0, sigma: 1}.")
    return given


def _from_pymc(variable: Any) -> dict[str, Any]:
    op = variable.owner.op
    name = str(getattr(op, "name", None) or op)
    family = {f.lower(): f for f in FAMILIES}.get({"t": "studentt"}.get(name, name).replace("_", "").lower())
    if family is None or variable.ndim:
        raise ValueError(f"a prior must be one number from one of these families: {', '.join(FAMILIES)}.")
    from pymc.pytensorf import rvs_in_graph

    parameters = op.dist_params(variable.owner)
    if rvs_in_graph(parameters):
        raise ValueError("a prior's parameters must be plain numbers, and not another distribution.")
    values = [float(parameter.eval()) for parameter in parameters]
    if family == "HalfNormal":
        values = values[1:]
    elif family in ("Gamma", "Exponential"):
        values[-1] = 1 / values[-1]  # PyMC holds the scale and is given the rate.
    elif family == "TruncatedNormal":
        mu, sigma, lower, upper = values
        values = [mu, sigma, max(lower, mu - _FAR * sigma), min(upper, mu + _FAR * sigma)]
    return {"family": family, **dict(zip(FAMILIES[family][0], values, strict=True))}
