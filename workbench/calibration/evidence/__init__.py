"""Whatever a society is fitted to: surveys, panels, experiments and observed figures."""
