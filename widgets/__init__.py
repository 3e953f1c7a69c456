"""Notebook controls for the workbench. They hold no science."""

from widgets.launcher import Launcher

__all__ = ["Launcher"]
