"""A fit as a result, and its forecasts."""
