"""Fit a study to survey history, forecast the waves it has not seen, and check both."""
