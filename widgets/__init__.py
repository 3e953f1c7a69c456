"""The views, for notebooks and the dashboard. They hold no science."""

from widgets.auditor import Auditor
from widgets.calibrator import Calibrator
from widgets.course.checking import self_check
from widgets.explorer import Explorer
from widgets.intervention_lab import InterventionLab
from widgets.launcher import Launcher
from widgets.pollster import Pollster

__all__ = ["Auditor", "Calibrator", "Explorer", "InterventionLab", "Launcher", "Pollster", "self_check"]
