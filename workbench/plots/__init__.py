"""HoloViews figures, shared by notebooks and reports."""

from workbench.plots.effects import effect
from workbench.plots.forecasts import forecast, prior_predictive, sbc
from workbench.plots.measures import measure, opinions
from workbench.plots.texts import narratives

__all__ = ["effect", "forecast", "measure", "narratives", "opinions", "prior_predictive", "sbc"]
