"""Measures beyond `polarization` and `narratives`: networks, cascades, language, constraint and decisions."""

from workbench.metrics.cascades import cascades
from workbench.metrics.decisions import decisions
from workbench.metrics.feelings import constraint
from workbench.metrics.language import language, partisan_words
from workbench.metrics.network import network

__all__ = ["cascades", "constraint", "decisions", "language", "network", "partisan_words"]
