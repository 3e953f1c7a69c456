"""A table packed with zip or gzip."""

import gzip
import zipfile
import zlib
from pathlib import Path, PurePosixPath
from typing import IO

from workbench.errors import WorkbenchError
from workbench.words import counted

MAX_UNPACKED_BYTES = 1_000_000_000
_PIECE_BYTES = 1 << 22


def is_workbook(path: Path) -> bool:
    try:
        with zipfile.ZipFile(path) as archive:
            return "[Content_Types].xml" in archive.namelist()
    except zipfile.BadZipFile:
        return False


def unpacked(path: Path, folder: Path) -> Path:
    """The one file in an archive, written into `folder`. Any other file is returned as it is."""
    try:
        if zipfile.is_zipfile(path):
            return path if is_workbook(path) else _unzipped(path, folder)
        with gzip.open(path) as packed:
            try:
                packed.peek(1)
            except gzip.BadGzipFile:
                return path
            return _written(packed, folder / path.name.removesuffix(".gz"), path)  # type: ignore[arg-type]
    except (zipfile.BadZipFile, gzip.BadGzipFile, zlib.error, EOFError, RuntimeError) as error:
        raise WorkbenchError(
            f"{path.name} cannot be unpacked ({error}). Unpack it yourself, or copy it again."
        ) from None


def _unzipped(path: Path, folder: Path) -> Path:
    with zipfile.ZipFile(path) as archive:
        files = [file for file in archive.infolist() if not (file.is_dir() or _name(file).startswith("."))]
        if len(files) != 1:
            raise WorkbenchError(
                f"{path.name} is a zip archive of {counted(len(files), 'file')} ({', '.join(map(_name, files[:5]))}). "
                "Unpack it and name one, or if it is a spreadsheet, save it as xlsx or CSV."
            )
        _check_size(files[0].file_size, path)
        with archive.open(files[0]) as packed:
            return _written(packed, folder / _name(files[0]), path)


def _name(file: zipfile.ZipInfo) -> str:
    return PurePosixPath(file.filename).name


def _written(packed: IO[bytes], target: Path, archive: Path) -> Path:
    with target.open("wb") as file:
        while piece := packed.read(_PIECE_BYTES):
            file.write(piece)
            _check_size(file.tell(), archive)
    return target


def _check_size(size: int, archive: Path) -> None:
    if size > MAX_UNPACKED_BYTES:
        raise WorkbenchError(f"{archive.name} unpacks to over {MAX_UNPACKED_BYTES / 10**9:g} GB. Unpack it first.")
