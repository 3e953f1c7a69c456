"""Societies of small language-model agents, and how far to trust them.

Examples
--------
>>> import workbench as wb
>>> run = wb.simulate(wb.study("echo-chamber", {"model.mind": "coded"}))
>>> run["opinion"].dims
('replicate', 'step', 'agent')
"""

import gc
import os
from typing import Any

import lazy_loader

# Both libraries report their use to their makers, unless this is set before they are imported.
os.environ.update(ORT_DISABLE_TELEMETRY="1", HF_HUB_DISABLE_TELEMETRY="1")

# The public names are listed in __init__.pyi. Each loads on first use, so that importing the package is instant.
_load, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)


def __getattr__(name: str) -> Any:
    # Imports make no garbage, yet looking for it would take a fifth of their time.
    was_collecting = gc.isenabled()
    gc.disable()
    try:
        return _load(name)
    finally:
        if was_collecting:
            gc.enable()
