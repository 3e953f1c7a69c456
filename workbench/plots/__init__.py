"""HoloViews figures, shared by notebooks and reports."""

from workbench.plots.effects import arms, effect, intervals
from workbench.plots.forecasts import forecast, prior_predictive, sbc
from workbench.plots.measures import cascades, measure, opinions, sweep
from workbench.plots.texts import narratives, partisan_words

__all__ = [
    "arms",
    "cascades",
    "effect",
    "forecast",
    "intervals",
    "measure",
    "narratives",
    "opinions",
    "partisan_words",
    "prior_predictive",
    "sbc",
    "sweep",
]
