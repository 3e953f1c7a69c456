"""Named groups of xarray datasets in one versioned netCDF-4 file."""

import io
import os
from collections.abc import Mapping
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from workbench.errors import WorkbenchError
from workbench.files import migrations
from workbench.files.atomic import replacing
from workbench.files.migrations import ROOT

_PARTS = ("codes", "lengths", "bytes")
_COMPRESS_ABOVE = 1000


def write_groups(groups: Mapping[str, xr.Dataset], path: str | os.PathLike[str]) -> None:
    with replacing(path) as temporary:
        temporary.write_bytes(as_netcdf(groups))


def as_netcdf(groups: Mapping[str, xr.Dataset]) -> memoryview:
    """Each dataset as a group of its name. The one named `ROOT` is the file's top level."""
    # Built in memory, since HDF5 crashes the process if the disk fills under it.
    content = io.BytesIO()
    for name, dataset in {ROOT: xr.Dataset(), **groups}.items():
        packed = _pack_text(dataset.drop_encoding())
        if name == ROOT:
            packed.attrs["format_version"] = migrations.RESULTS
        encoding = {
            key: {"fletcher32": True} | ({"zlib": True, "complevel": 1} if variable.size > _COMPRESS_ABOVE else {})
            for key, variable in packed.variables.items()
            if variable.dtype.kind in "biuf" and variable.ndim and variable.size
        }
        # With a Dask client open, `to_netcdf` would ask the cluster for a lock on this buffer.
        store = xr.backends.H5NetCDFStore.open(content, "w" if name == ROOT else "a", group=name, lock=False)
        with closing(store):
            packed.dump_to_store(store, encoding=encoding)
    return content.getbuffer()


def read_groups(path: str | os.PathLike[str]) -> dict[str, xr.Dataset]:
    """Read every group into memory and close the file."""
    path = Path(path).expanduser()
    if not path.is_file():
        raise WorkbenchError(f"There is no file at {path}. Check the path.")
    opened: dict[str, xr.Dataset] = {}
    try:
        opened = xr.open_groups(path, engine="h5netcdf")
        _check_version(opened[ROOT], path)
        groups = {name.lstrip("/") or ROOT: _unpack_text(each.load()).drop_encoding() for name, each in opened.items()}
        return migrations.results(groups)
    except WorkbenchError:
        raise
    except (OSError, ValueError, KeyError, IndexError, RuntimeError) as error:
        raise WorkbenchError(
            f"{path} is damaged or is not a workbench file ({error}). Copy it again or rerun its study."
        ) from error
    finally:
        for dataset in opened.values():
            dataset.close()


def _check_version(root: xr.Dataset, path: Path) -> None:
    if "format_version" not in root.attrs:
        raise WorkbenchError(f"{path} was not saved by the workbench. Open it with xarray.open_dataset.")
    migrations.check_version(root.attrs["format_version"], migrations.RESULTS, path)


def _pack_text(dataset: xr.Dataset) -> xr.Dataset:
    """Store text as UTF-8 bytes: netCDF strings load at the width of the longest, and cannot hold NUL."""
    packed: dict[Any, Any] = {}
    for name in dataset.data_vars:
        variable = dataset.variables[name]
        if variable.dtype.kind not in "OUT" or name == "group":
            packed[name] = variable
            continue
        distinct: dict[object, int] = {}
        codes = [distinct.setdefault(text, len(distinct)) for text in variable.values.ravel()]
        encoded = [b"" if pd.isna(t) else str(t).encode("utf-8", "surrogatepass") for t in distinct]
        packed[f"{name}_codes"] = variable.dims, np.array(codes, np.int32).reshape(variable.shape), variable.attrs
        packed[f"{name}_lengths"] = f"{name}_entry", np.array([len(e) for e in encoded], np.int32)
        packed[f"{name}_bytes"] = f"{name}_byte", np.frombuffer(b"".join(encoded), np.uint8)
    return xr.Dataset(packed, dataset.coords, dataset.attrs)


def _unpack_text(dataset: xr.Dataset) -> xr.Dataset:
    names = [str(key).removesuffix("_bytes") for key in dataset.data_vars if str(key).endswith("_bytes")]
    variables: dict[Any, Any] = {key: dataset.variables[key] for key in dataset.data_vars}
    renamed = {}
    for name in names:
        keys = [f"{name}_{part}" for part in _PARTS]
        if not all(key in dataset for key in keys):
            continue
        codes, lengths, raw = (variables[key] for key in keys)
        blob, ends = raw.values.tobytes(), np.cumsum(lengths.values)
        distinct = np.array(
            [blob[a:b].decode("utf-8", "surrogatepass") for a, b in zip(ends - lengths.values, ends, strict=True)],
            dtype=object,
        )
        # In the place of its codes, so that tables keep the order of their columns.
        variables[keys[0]], renamed[keys[0]] = (codes.dims, distinct[codes.values], codes.attrs), name
        del variables[keys[1]], variables[keys[2]]
    return xr.Dataset({renamed.get(key, key): each for key, each in variables.items()}, dataset.coords, dataset.attrs)
