"""Sliders for each prior of a fit, under a plot of that prior and its posterior."""

from collections.abc import Callable, Mapping
from typing import Any

import panel as pn

from widgets.parts import text
from widgets.parts.form import eager
from workbench.calibration.fit import Fit
from workbench.engine.priors import Prior
from workbench.plots.forecasts import densities

_NAMES = {"mu": "centre", "sigma": "width", "lower": "low end", "upper": "high end"}


class PriorSliders:
    def __init__(self, fit: Fit, on_move: Callable[[], None]) -> None:
        self._first = fit.priors
        self._captions = {name: text.pane(height=128) for name in fit.priors}
        self.sliders: dict[tuple[str, str], Any] = {}
        self.cards: list[Any] = []
        for name, prior in fit.priors.items():
            for part, value in prior.parameters.items():
                start, end = _reach(prior, part)
                self.sliders[name, part] = slider = pn.widgets.FloatSlider(
                    label=f"{'Log' if prior.family == 'LogNormal' else 'Prior'} {_NAMES.get(part, part)}",
                    start=start,
                    end=end,
                    step=(end - start) / 60,
                    value=value,
                    format="0.0000" if end - start < 0.1 else "0[.]00",
                    width=145,
                )
                eager(slider).param.watch(lambda _: on_move(), "value")
            own = [self.sliders[name, part] for part in prior.parameters]
            self.cards.append(pn.Column(self._captions[name], *own, width=165))

    @property
    def moved(self) -> dict[str, dict[str, Any]]:
        priors = {
            name: {"family": prior.family}
            | {part: _rounded(self.sliders[name, part].value) for part in prior.parameters}
            for name, prior in self._first.items()
        }
        first = {
            name: {k: v if k == "family" else _rounded(v) for k, v in p.model_dump().items()}
            for name, p in self._first.items()
        }
        return {name: prior for name, prior in priors.items() if prior != first[name]}

    def move_to(self, priors: Mapping[str, Any]) -> None:
        for (name, part), slider in self.sliders.items():
            value = priors[name].get(part) if isinstance(priors.get(name), dict) else None
            if type(value) in (int, float) and slider.start - 1e-3 <= value <= slider.end + 1e-3:
                slider.value = value

    def show(self, fit: Fit) -> None:
        for name, row in fit.summary().iterrows():
            title = name.rpartition(".")[2].replace("_", " ").capitalize()
            digits = 3 if row["high"] - row["low"] < 0.1 else 2
            interval = f"{row['mean']:.{digits}f} ({row['low']:.{digits}f} to {row['high']:.{digits}f})"
            self._captions[name].object = str(
                text.tag("h3", title) + text.quiet(interval) + text.sketch(*densities(fit, name))
            )


def _rounded(value: float) -> float:
    return float(f"{value:.4g}") if abs(value) > 1e-9 else 0.0


def _reach(prior: Prior, part: str) -> tuple[float, float]:
    """About as far as a prior can move and still lie mostly within the bank."""
    given = prior.parameters
    if part == "mu":
        return given["mu"] - 2 * given["sigma"], given["mu"] + 2 * given["sigma"]
    if part in ("lower", "upper"):
        return given["lower"], given["upper"]
    return (given[part] * 0.1, given[part] * 1.6) if part == "sigma" else (given[part] * 0.5, given[part] * 3.5)
