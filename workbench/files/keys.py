"""The one key under which anything is stored for reuse: a digest of all that made it."""

import dataclasses
import hashlib
import json
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from pydantic import BaseModel


def key_of(*parts: object) -> str:
    """A SHA-256 of the parts' whole contents, in their order. It is the same in every process.

    An object that rests on more than its fields, such as a study on its model and code, says so in `made_of()`.

    Examples
    --------
    >>> key_of("shares", np.array([0.2, 0.8])) == key_of("shares", np.array([0.8, 0.2]))
    False
    """
    return hashlib.sha256(json.dumps(parts, default=_contents).encode()).hexdigest()


def _contents(thing: Any) -> Any:
    """One level down, for whatever JSON cannot write itself."""
    if hasattr(type(thing), "made_of"):
        return thing.made_of()
    if isinstance(thing, np.ndarray | np.generic):
        if thing.dtype.kind in "OUT":
            return [thing.shape, list(map(str, thing.ravel()))]
        return [thing.shape, str(thing.dtype), hashlib.sha256(thing.tobytes()).hexdigest()]
    if isinstance(thing, xr.DataArray):
        return thing.to_dataset(name="values")
    if isinstance(thing, xr.Dataset):
        variables = {str(name): [each.dims, each.values] for name, each in thing.variables.items()}
        return [sorted(variables.items()), sorted(thing.attrs.items())]
    if isinstance(thing, pd.DataFrame):
        return [thing.columns.to_numpy(), pd.util.hash_pandas_object(thing).to_numpy()]
    if isinstance(thing, BaseModel):
        return thing.model_dump_json()
    if dataclasses.is_dataclass(thing):
        values = [getattr(thing, field.name) for field in dataclasses.fields(thing)]
        return [list(value.items()) if isinstance(value, Mapping) else value for value in values]
    raise TypeError(f"A {type(thing).__name__} cannot be part of a key. Give it a method made_of().")
