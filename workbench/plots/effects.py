"""What interventions changed."""

from typing import Any

from workbench.experiments.effect import Effect
from workbench.plots import style


def effect(result: Effect, metric: str = "group_gap") -> Any:
    """Treated less control over time, with its 95% interval."""
    course = result.over_time([metric]).isel(metric=0)
    layers = [
        style.band(course["time"], course["low"], course["high"], style.PALETTE[2]),
        style.line(course["time"], course["mean"], style.PALETTE[2]),
        style.rule(0),
    ]
    name = metric.replace("_", " ")
    return style.figure(
        layers,
        f"Effect on the {name}, with its 95% interval",
        style.time_label(result.control),
        "Treated less control",
    )
