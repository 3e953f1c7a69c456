"""The worlds that agents live in. Importing this registers them."""

from workbench.worlds import feed

__all__ = ["feed"]
