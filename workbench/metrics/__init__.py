"""Measures of opinions, networks and texts: xarray in, xarray out."""
