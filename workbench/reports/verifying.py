"""Run a saved result again, and say whether it comes out the same."""

import os
from collections.abc import Iterator
from contextlib import nullcontext
from pathlib import Path

from workbench.engine.result import Verdict, result_of
from workbench.errors import WorkbenchError
from workbench.experiments.simulate import checked
from workbench.language import packs
from workbench.language.sources import Sources
from workbench.reports.storage import load


def verify(path: str | os.PathLike[str], pack: str | os.PathLike[str] | None = None) -> bool:
    """Run a saved result again, in this process, and print whether it comes out the same.

    Parameters
    ----------
    path
        A file from `wb.save`. If its study uses your own code, run that first.
    pack
        An answer pack, which then alone answers for the model.

    Returns
    -------
    bool
        Whether all of it is the same.

    Examples
    --------
    >>> import workbench as wb
    >>> wb.save(wb.simulate(wb.study("commons", {"simulator.steps": 5})), "run.nc")
    >>> wb.export.verify("run.nc")
    run: identical, bit for bit.
    True
    """
    found = list(verdicts(Path(path), Path(pack) if pack else None))
    print(*(verdict.text for verdict in found), sep="\n")
    return all(verdict.same for verdict in found)


def verdicts(path: Path, pack: Path | None = None) -> Iterator[Verdict]:
    """With a pack, it alone answers for the model."""
    if path.suffix == packs.SUFFIX:
        raise WorkbenchError(f"Name the saved run first, as in `workbench verify run.nc --pack {path.name}`.")
    result = result_of(load(path))
    try:
        for study in result.studies:
            checked(study)
    except WorkbenchError as error:
        raise WorkbenchError(
            f"{path} cannot be run here. {error} A file holds no code, so for your own, define it in Python and call "
            "wb.export.verify."
        ) from None
    with Sources.now().only(packs.read_pack(pack)).used() if pack else nullcontext():
        try:
            found = list(result.verdicts())
        except packs.OutsideThePack:
            if pack is None:
                raise
            raise WorkbenchError(
                f"{pack} lacks an answer that this run needs. Make its own with `workbench pack {path.name}`."
            ) from None
    yield from found
