"""Fit a study to real data, forecast what it has not seen, and check both."""
